//! Rows: what they hold and what they refuse.

use dtype::ndarray::{Array0, Array1, Array2, Array3, ArrayD, ArrayView2, CowArray, Ix1, arr0, array};
use dtype::{
    Bytes, Complex, Datetime, Decimal, ErrorKind, F8E4M3, F8E5M2, Timedelta, Unischema, UnischemaOwned,
    Value, bf16, f16, unit,
};
use dtype_codec::{Limits, decode, decode_value, decode_with, encode, encode_value};

use crate::handmade::{archive, deflated_archive, member_names, npy_file, refused};
use crate::npy::encoded as npy;

pub(crate) fn encoded<T: Unischema>(row: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(row, &mut bytes).unwrap();
    bytes
}

/// Compares values, whose equality is that of their bits.
#[track_caller]
fn round_trip<T: UnischemaOwned>(row: &T) {
    assert_eq!(decode::<T>(&encoded(row)).unwrap().to_row(), row.to_row());
}

#[derive(Unischema, Clone, Debug, Default, PartialEq)]
struct Camera {
    fx: Option<f32>,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Weather {
    Clear,
    Rain,
}

/// Every field is optional, so that a lost member would pass unnoticed.
#[derive(Unischema)]
pub(crate) struct Everything {
    flag: Option<bool>,
    id: Option<i64>,
    nan: Option<f32>,
    half: Option<[f16; 1]>,
    brain: Option<bf16>,
    e4m3: Option<F8E4M3>,
    e5m2: Option<F8E5M2>,
    wave: Option<Complex<f64>>,
    at: Option<Datetime<unit::Nanos>>,
    took: Option<Timedelta<unit::Millis>>,
    price: Option<Decimal<6, 2>>,
    note: Option<String>,
    key: Option<Bytes>,
    no_key: Option<Bytes>,
    weather: Option<Weather>,
    forecast: Option<Vec<Weather>>,
    tags: Option<Vec<String>>,
    points: Option<Array2<u16>>,
    #[unischema(codec = npz)]
    mask: Option<Vec<u8>>,
    #[cfg(feature = "image")]
    #[unischema(codec = png)]
    photo: Option<Array3<u8>>,
    camera: Option<Camera>,
    blind: Option<Camera>,
    none: Option<Camera>,
    rig: Option<Vec<Option<Camera>>>,
    ragged: Option<Vec<Vec<i8>>>,
    empty: Option<Vec<Camera>>,
}

pub(crate) fn everything() -> Everything {
    Everything {
        flag: Some(true),
        id: Some(9_007_199_254_740_993),
        nan: Some(f32::from_bits(0xffa0_1234)),
        half: Some([f16::from_f32(0.1)]),
        brain: Some(bf16::from_f32(-2.)),
        e4m3: Some(F8E4M3::from_bits(0x7f)),
        e5m2: Some(F8E5M2::from_bits(3)),
        wave: Some(Complex::new(0.1, 1e300)),
        at: Some(Datetime::NAT),
        took: Some(Timedelta::new(-5)),
        price: Some("12.5".parse().unwrap()),
        note: Some("é\0😀".into()),
        key: Some([1, 0].into()),
        no_key: Some(Bytes::default()),
        weather: Some(Weather::Rain),
        forecast: Some(vec![Weather::Rain, Weather::Clear]),
        tags: Some(vec!["a".into(), String::new()]),
        points: Some(array![[1, 2], [3, 4]].reversed_axes()),
        mask: Some(vec![1; 50]),
        #[cfg(feature = "image")]
        photo: Some(Array3::from_elem((1, 2, 3), 7)),
        camera: Some(Camera { fx: Some(1.5) }),
        blind: Some(Camera::default()),
        none: None,
        rig: Some(vec![Some(Camera::default()), None, Some(Camera { fx: Some(2.) }), None]),
        ragged: Some(vec![vec![], vec![1, 2]]),
        empty: Some(Vec::new()),
    }
}

#[test]
fn every_field_type_round_trips_bit_for_bit() {
    round_trip(&everything());
    round_trip(&Camera::default());
}

#[test]
fn members_are_named_after_their_fields() {
    let bytes = encoded(&everything());
    let names = member_names(&bytes);
    assert_eq!(
        names[11..17],
        ["note.npy", "key.bin", "no_key.bin", "weather.npy", "forecast.npy", "tags.npy"]
    );
    let nested: Vec<_> = names.into_iter().filter(|name| name.contains('/')).collect();
    assert_eq!(
        nested.join(" "),
        "camera/fx.npy blind/__struct__.npy rig/__list__.npy rig/0/__struct__.npy rig/2/fx.npy \
         ragged/__list__.npy ragged/0.npy ragged/1.npy empty/__list__.npy"
    );
}

#[test]
fn a_flipped_bit_gives_an_error_or_the_same_row() {
    let row = everything();
    let (mut bytes, expected) = (encoded(&row), row.to_row());
    for bit in 0..bytes.len() * 8 {
        bytes[bit / 8] ^= 1 << (bit % 8);
        if let Ok(found) = decode_value(Everything::SCHEMA, &bytes, &Limits::default()) {
            assert_eq!(found, expected, "bit {bit}");
        }
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn a_cut_or_lengthened_row_is_an_error() {
    let bytes = encoded(&everything());
    for at in 1..bytes.len() {
        refused(decode::<Everything>(&bytes[..at]), ErrorKind::Format, "");
        refused(decode::<Everything>(&bytes[at..]), ErrorKind::Format, "");
    }
    let empty = encoded(&Camera::default());
    for (before, after, words) in
        [(&bytes[..], &bytes[..], "joined"), (&bytes, &empty, "joined"), (&bytes, b"\n", "follow")]
    {
        refused(decode::<Everything>(&[before, after].concat()), ErrorKind::Format, words);
    }
    refused(decode::<Camera>(&[]), ErrorKind::Format, "no bytes");
    refused(decode::<Camera>(&npy(&1)), ErrorKind::Format, "found an .npy file");
}

#[test]
fn a_row_is_the_same_wherever_it_is_appended() {
    let mut bytes = vec![1, 2, 3];
    encode(&everything(), &mut bytes).unwrap();
    assert_eq!(bytes[3..], encoded(&everything()));
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Shaped {
    #[unischema(shape = [0, 3])]
    nothing: Array2<f32>,
    #[unischema(shape = [_, _, 3])]
    image: Array3<u8>,
    any: Array2<i32>,
    point: Array0<f64>,
    notes: Vec<String>,
}

#[test]
fn wildcards_keep_each_shape_and_fixed_axes_refuse_others() {
    let good = Shaped {
        nothing: Array2::zeros((0, 3)),
        image: Array3::zeros((2, 4, 3)),
        any: Array2::zeros((0, 5)),
        point: arr0(7.),
        notes: Vec::new(),
    };
    round_trip(&good);
    round_trip(&Shaped { image: Array3::zeros((5, 1, 3)), any: Array2::zeros((0, 9)), ..good.clone() });
    let mut out = vec![9];
    for (row, kind, words) in [
        (
            Shaped { nothing: Array2::zeros((2, 3)), ..good.clone() },
            ErrorKind::Shape,
            "`nothing`: expected float32[0, 3], found float32[2, 3]",
        ),
        (
            Shaped { image: Array3::zeros((2, 4, 4)), ..good.clone() },
            ErrorKind::Shape,
            "`image`: expected uint8[_, _, 3], found uint8[2, 4, 4]",
        ),
        (Shaped { notes: vec!["a".into(), "b\0".into()], ..good.clone() }, ErrorKind::Value, "`notes[1]`"),
    ] {
        refused(encode(&row, &mut out), kind, words);
    }
    let Value::Struct(mut values) = good.to_row() else { unreachable!() };
    values[1] = Array2::<u8>::zeros((2, 4)).into();
    refused(
        encode_value(Shaped::SCHEMA, &Value::Struct(values), &mut out),
        ErrorKind::Shape,
        "found uint8[2, 4]",
    );
    assert_eq!(out, [9]);
}

#[test]
fn close_doubles_stay_distinct() {
    #[derive(Unischema)]
    struct Poses {
        #[unischema(shape = [_])]
        x: ArrayD<f64>,
    }
    round_trip(&Poses { x: Array1::from_iter((0..200).map(|step| 4e6 + 0.01 * f64::from(step))).into_dyn() });
}

#[derive(Unischema, Debug, PartialEq)]
struct Cloud {
    #[unischema(shape = [n, 2])]
    points: Array2<u8>,
    #[unischema(shape = [n], default = vec![5])]
    classes: Vec<u8>,
}

#[test]
fn members_match_by_name_and_defaults_are_checked() {
    let (one, two, classes) = (npy(&[[1u8, 2]]), npy(&[[1u8, 2]; 2]), npy(&[3u8]));
    let cloud = |class| Cloud { points: array![[1, 2]], classes: vec![class] };
    let shuffled =
        [("classes.npy", &classes[..]), ("pickle.npy", b"?"), ("folder/", b""), ("points.npy", &one)];
    assert_eq!(decode::<Cloud>(&archive(&shuffled)).unwrap(), cloud(3));
    assert_eq!(decode::<Cloud>(&deflated_archive(&shuffled)).unwrap(), cloud(3));
    assert_eq!(decode::<Cloud>(&archive(&[("points.npy", &one)])).unwrap(), cloud(5));

    for (members, kind, words) in [
        (&[("points.npy", &two[..])][..], ErrorKind::Shape, "`classes`: expected axis n to be 2"),
        (
            &[("points.npy", &two), ("classes.npy", &classes)],
            ErrorKind::Shape,
            "`classes`: expected axis n to be 2",
        ),
        (
            &[("classes.npy", &classes)],
            ErrorKind::Missing,
            "`points`: expected uint8[n, 2], found no such field",
        ),
        (&[("points.npy", &one), ("points.npy", &one)], ErrorKind::Format, "two members"),
        (&[("points.bin", &one)], ErrorKind::DType, "found bytes"),
        (&[("points/a.npy", &one)], ErrorKind::DType, "found a struct"),
    ] {
        refused(decode::<Cloud>(&archive(members)), kind, words);
    }
}

#[test]
fn a_list_must_hold_what_its_mask_says() {
    #[derive(Unischema)]
    struct Pair {
        a: [Vec<u8>; 2],
    }
    let item = npy(&[1u8]);
    let decode = |mask: &[bool], names: &[&str]| {
        let mask = npy(&mask);
        let members = names.iter().map(|&name| (name, &item[..])).chain([("a/__list__.npy", &mask[..])]);
        decode::<Pair>(&archive(&members.collect::<Vec<_>>()))
    };
    assert_eq!(decode(&[true; 2], &["a/1.npy", "a/0.npy"]).unwrap().a, [[1], [1]]);
    refused(decode(&[true; 2], &["a/0.npy"]), ErrorKind::Missing, "`a[1]`");
    refused(decode(&[true, false], &["a/0.npy"]), ErrorKind::Null, "`a[1]`");
    refused(decode(&[true], &["a/0.npy"]), ErrorKind::Shape, "found a list of 1");
    refused(decode(&[true; 2], &["a/0.npy", "a/1.npy", "a/2.npy"]), ErrorKind::Format, "none of its items");
}

#[test]
fn views_borrow_from_the_row() {
    #[derive(Unischema)]
    struct Borrowed<'a> {
        odd: &'a [u8],
        points: ArrayView2<'a, Complex<f64>>,
        #[unischema(codec = npz)]
        packed: CowArray<'a, f32, Ix1>,
    }
    let (points, packed) = (array![[Complex::new(1., 2.)]], array![3.]);
    let bytes = encoded(&Borrowed { odd: &[1, 2, 3], points: points.view(), packed: packed.view().into() });
    let row: Borrowed = decode(&bytes).unwrap();
    assert!(bytes.as_ptr_range().contains(&row.points.as_ptr().cast()));
    assert_eq!((row.odd, row.points, row.packed.view()), (&[1, 2, 3][..], points.view(), packed.view()));
}

#[test]
fn long_lists_round_trip_in_proportionate_room() {
    #[derive(Unischema)]
    struct Long {
        items: Vec<Option<u32>>,
        texts: Vec<String>,
    }
    // More members than a ZIP without ZIP64 counts.
    round_trip(&Long { items: (0..66_000).map(Some).collect(), texts: Vec::new() });

    let mut texts = vec![String::new(); 1000];
    texts[7] = "x".repeat(100_000);
    let lopsided = Long { items: vec![None; 1_200_000], texts };
    assert!(encoded(&lopsided).len() < 2_000_000);
    round_trip(&lopsided);
}

#[test]
fn deflated_members_are_checked_before_they_are_inflated() {
    #[derive(Unischema)]
    struct Packed {
        #[unischema(codec = npz)]
        a: Vec<u32>,
        #[unischema(codec = npz)]
        b: Vec<u32>,
    }
    let row = Packed { a: (0..50_000).collect(), b: vec![0; 50_000] };
    round_trip(&row);
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 300_000;
    refused(decode_with::<Packed>(&encoded(&row), &limits), ErrorKind::Limit, "`b`: ");

    let wrong = deflated_archive(&[("a.npy", &npy_file("'<f4'", "(100000,)", &[0; 400_000]))]);
    refused(
        decode_with::<Packed>(&wrong, &limits),
        ErrorKind::DType,
        "`a`: expected uint32[_], found float32[100000]",
    );

    let mut boastful = deflated_archive(&[("a.npy", &npy(&[1u32]))]);
    let size_at = boastful.len() - 22 - "a.npy".len() - 22;
    boastful[size_at..][..4].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    refused(decode::<Packed>(&boastful), ErrorKind::Format, "4000000000 bytes");
}

#[test]
#[ignore = "needs 9 GB of memory"]
fn a_member_of_far_over_2_gib_gets_zip64_sizes_and_offsets() {
    #[derive(Unischema)]
    struct Huge<'a> {
        parts: &'a [u64],
        after: u8,
    }
    let parts = Vec::from_iter(0..(1 << 29) + 1);
    let bytes = encoded(&Huge { parts: &parts, after: 7 });
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 33;
    let row: Huge = dtype_codec::decode_with(&bytes, &limits).unwrap();
    assert!(row.parts == parts && row.after == 7);
    // The sizes in the local header point to its ZIP64 field, which follows the name.
    assert_eq!(bytes[18..26], [0xff; 8]);
    assert_eq!(bytes[30 + "parts.npy".len()..][..4], [1, 0, 16, 0]);
}
