//! The standard library's types.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dtype::ndarray::array;
use dtype::{Timedelta, npy, unit};

use super::*;

#[test]
fn numbers_and_texts() {
    assert_stored(usize::MAX, "uint64", &usize::MAX.to_string());
    assert_stored([-1isize, 2], "int64[2]", "[-1,2]");
    assert_stored(vec![[1usize, 2], [3, 4]], "uint64[_, 2]", "[[1,2],[3,4]]");
    assert_stored(array![[1usize, 2], [3, 4]].reversed_axes(), "uint64[_, _]", "[[1,3],[2,4]]");
    assert_stored(NonZero::new(-3i8), "optional int8", "-3");
    assert_stored('é', "str", r#""é""#);
    assert_stored(['a', 'b'], "str[2]", r#"["a","b"]"#);
    assert_stored(vec![PathBuf::from("a/b.png")], "list[_] of str", r#"["a/b.png"]"#);
    assert_unreadable::<One<Vec<NonZero<u8>>>>(&One { x: vec![1u8, 0] }, "x[1]", "other than 0");
    assert_unreadable::<One<char>>(&One { x: "ab" }, "x", "one character, found 2");
}

#[cfg(unix)]
#[test]
fn a_path_that_is_no_unicode_is_refused() {
    use std::os::unix::ffi::OsStrExt;
    assert_unwritable(&One { x: PathBuf::from(std::ffi::OsStr::from_bytes(b"\xff")) }, "x", "in Unicode");
}

#[test]
fn pointers_and_sequences() {
    assert_stored(Box::new([1f32; 2]), "float32[2]", "[1.0,1.0]");
    assert_stored(vec![Arc::new(7u8)], "uint8[_]", "[7]");
    assert_stored(Arc::<str>::from("a"), "str", r#""a""#);
    assert_stored(Box::<[i16]>::from([1, 2]), "int16[_]", "[1,2]");
    assert_stored(Cow::<[String]>::from(vec!["a".into()]), "list[_] of str", r#"["a"]"#);
    let shared = One { x: (Rc::<[u8]>::from([1]), Rc::<str>::from("a"), Rc::new(true)) };
    assert_eq!(dtype::decode::<One<_>>(&encoded(&shared).unwrap()), Ok(shared));

    let mut wrapped = VecDeque::from([[2u8, 3], [4, 5]]);
    wrapped.push_front([0, 1]);
    assert!(!wrapped.as_slices().1.is_empty());
    assert_stored(wrapped, "uint8[_, 2]", "[[0,1],[2,3],[4,5]]");
}

#[test]
fn tuples_and_markers() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Pair(u8, #[unischema(rename = "name")] String);
    #[derive(Unischema, Debug, PartialEq)]
    struct Id<T>(PhantomData<T>, u32);
    #[derive(Unischema, Debug, PartialEq)]
    struct Tagged<T> {
        id: Id<T>,
        marker: PhantomData<fn() -> T>,
    }
    assert_stored(
        (1u8, ("a".to_owned(), None::<f32>)),
        "struct Tuple",
        r#"{"_0":1,"_1":{"_0":"a","_1":null}}"#,
    );
    assert_stored(vec![Pair(1, "a".into())], "list[_] of struct Pair", r#"[{"_0":1,"name":"a"}]"#);
    assert_round_trip(
        &Tagged::<std::net::IpAddr> { id: Id(PhantomData, 7), marker: PhantomData },
        r#"{"id":7}"#,
    );
}

#[test]
fn maps_are_in_the_order_of_their_keys_and_have_each_once() {
    let entries = (-200i16..200).map(|key| ((key / 7, key.to_string()), key));
    let (hashed, sorted) = (HashMap::<_, _>::from_iter(entries.clone()), BTreeMap::from_iter(entries));
    assert_eq!(printed(&One { x: hashed }), printed(&One { x: sorted }));
    let gains = HashMap::from([("b".to_owned(), vec![1u8]), ("a".to_owned(), vec![])]);
    assert_stored(gains, "list[_] of struct Entry", r#"[{"key":"a","value":[]},{"key":"b","value":[1]}]"#);

    #[derive(Unischema)]
    struct Entry {
        key: u8,
        value: bool,
    }
    let twice = One { x: Vec::from([1, 2, 1].map(|key| Entry { key, value: true })) };
    assert_unreadable::<One<BTreeMap<u8, bool>>>(&twice, "x[2].key", "same key");
    assert_unreadable::<One<HashMap<u8, bool>>>(&twice, "x[2].key", "same key");
}

#[test]
fn times_are_nanoseconds_and_never_wrap() {
    let (epoch, long) = (SystemTime::UNIX_EPOCH, Duration::from_secs(300 * 365 * 86_400));
    assert_stored(
        epoch - Duration::from_nanos(100),
        "datetime64[ns] in UTC",
        r#""1969-12-31T23:59:59.999999900Z""#,
    );
    assert_stored(vec![Duration::new(1, 5)], "timedelta64[ns][_]", "[1000000005]");
    assert_unwritable(&One { x: epoch + long }, "x", "out of its range");
    assert_unwritable(&One { x: [Duration::ZERO, long] }, "x[1]", "out of its range");
    assert_unreadable::<One<Duration>>(
        &One { x: Timedelta::<unit::Nanos>::new(-1) },
        "x",
        "a `Duration` can hold",
    );
    assert_unreadable::<One<Duration>>(&One { x: Timedelta::<unit::Nanos>::NAT }, "x", "found NaT");
    assert_says(npy::encode(&vec![long], &mut Vec::new()).err(), "[0]", "out of its range");
}

#[test]
fn a_value_that_its_type_refuses_is_named_by_its_row_in_the_file() {
    let folder = dataset_of(&Vec::from_iter((0..50).map(|row| One { x: u8::from(row != 37) }))).unwrap();
    let rows = Dataset::open(&folder).unwrap().read::<One<NonZero<u8>>>().unwrap();
    let errors = [rows.shuffle(3).rows().find_map(Result::err), rows.take([2, 37]).err()];
    assert_eq!(errors.map(|error| error.unwrap().row()), [Some(37); 2]);
}

#[test]
fn converted_types_are_arrays_and_parts_of_structured_arrays() {
    let (rows, mut bytes) = (vec![One { x: (1usize, 'a') }, One { x: (2, 'b') }], Vec::new());
    npy::encode(&rows, &mut bytes).unwrap();
    assert_eq!(npy::decode(&bytes), Ok(rows));
}
