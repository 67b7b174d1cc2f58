//! `.npy` files of plain elements.

use dtype::ndarray::{
    Array, Array1, Array2, Array3, ArrayD, ArrayView2, CowArray, Ix2, ShapeBuilder, arr0, array, s,
};
use dtype::{Bytes, Complex, Datetime, Decimal, ErrorKind, F8E4M3, F8E5M2, FieldType, bf16, f16, unit};
use dtype_codec::{Limits, npy};

use crate::handmade::{npy_file, npy_with, refused};

pub(crate) fn encoded<'a, T: FieldType<'a>>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::encode(value, &mut bytes).unwrap();
    bytes
}

#[track_caller]
pub(crate) fn round_trip<T: for<'a> FieldType<'a> + PartialEq + std::fmt::Debug>(value: T) {
    assert_eq!(npy::decode::<T>(&encoded(&value)).unwrap(), value);
}

#[test]
fn header_is_numpys() {
    let text = format!("{:117}", "{'descr': '<u2', 'fortran_order': False, 'shape': (1, 2), }");
    assert_eq!(encoded(&array![[1u16, 256]]), npy_with(&text, &[1, 0, 0, 1]));
}

#[test]
fn values_of_every_form_round_trip() {
    round_trip(vec![0.1, 1e300]);
    round_trip([f16::from_f32(0.1)]);
    round_trip([[1i32, 2], [3, 4]]);
    round_trip(vec![[true, false]]);
    round_trip(Complex::new(1f64, -2.));
    round_trip(arr0(7f32));
    round_trip(arr0(7f32).into_dyn());
    round_trip(Array2::<u8>::zeros((0, 5)));
    round_trip(vec![Datetime::<unit::Times<10, unit::Millis>>::NAT]);
    round_trip(["-1.50".parse::<Decimal<38, 2>>().unwrap(), Decimal::new(10i128.pow(38) - 1).unwrap()]);
    round_trip(String::new());
    round_trip(vec!["a\0b".to_owned(), String::new(), "é😀".to_owned()]);
    round_trip(Vec::<String>::new());
    round_trip(array![["a".to_owned(), "bc".to_owned()], ["d".to_owned(), "e".to_owned()]].reversed_axes());
    round_trip(vec![Bytes::from(*b"\0a"), Bytes::default()]);
    round_trip(vec![vec![1u8, 2], vec![3, 4]]);
    round_trip(vec![array![[1u8, 2], [3, 4]].reversed_axes().into_dyn()]);
    round_trip(Some(vec![Some(1u8)]));
}

#[test]
fn any_memory_order_keeps_its_values() {
    let cube = Array::from_iter(0..120i16).into_shape_with_order((4, 5, 6)).unwrap();
    for view in [
        cube.t(),
        cube.view().permuted_axes([1, 0, 2]),
        cube.slice(s![1.., ..;2, ..;-1]),
        cube.slice(s![.., 1..3, ..]),
    ] {
        assert_eq!(npy::decode::<Array3<i16>>(&encoded(&view)).unwrap(), view);
    }
    let fortran = encoded(&Array2::from_shape_vec((2, 3).f(), vec![1u8, 4, 2, 5, 3, 6]).unwrap());
    assert!(fortran.ends_with(&[1, 4, 2, 5, 3, 6]));
    assert_eq!(npy::decode::<Vec<[u8; 3]>>(&fortran).unwrap(), [[1, 2, 3], [4, 5, 6]]);
    assert_eq!(npy::decode::<Vec<Vec<u8>>>(&fortran).unwrap(), [[1, 2, 3], [4, 5, 6]]);
}

#[test]
fn views_borrow_and_cow_copies_only_when_it_must() {
    let matrix = array![[1f32, 2.], [3., 4.]];
    let bytes = encoded(&matrix);
    assert_eq!(npy::decode::<ArrayView2<f32>>(&bytes).unwrap().as_ptr().cast(), &raw const bytes[128]);
    assert!(npy::decode::<CowArray<f32, Ix2>>(&bytes).unwrap().is_view());

    let shifted = [&[0], &bytes[..]].concat();
    refused(npy::decode::<ArrayView2<f32>>(&shifted[1..]), ErrorKind::Unsupported, "not aligned");
    assert_eq!(npy::decode::<CowArray<f32, Ix2>>(&shifted[1..]).unwrap(), matrix);
}

#[test]
fn other_writers_headers_are_read() {
    for (header, data) in [
        ("{'descr': '>u2', 'fortran_order': False, 'shape': (2,), }", [0, 1, 0, 2]),
        ("{u'descr': u'<u2', u'fortran_order': False, u'shape': (2L,), }", [1, 0, 2, 0]),
        (r#"{"shape":(2,),"fortran_order":True,"descr":"=u2"}"#, [1, 0, 2, 0]),
        ("{ 'descr' : 'uint16' ,\n 'fortran_order' : False , 'shape' : ( 2 , ) }", [1, 0, 2, 0]),
    ] {
        assert_eq!(npy::decode::<Vec<u16>>(&npy_with(header, &data)).unwrap(), [1, 2], "{header}");
    }
    assert_eq!(npy::decode::<Vec<String>>(&npy_file("'<U0'", "(2,)", &[])).unwrap(), ["", ""]);
    assert_eq!(npy::decode::<Vec<String>>(&npy_file("'<f8'", "(0,)", &[])).unwrap(), [""; 0]);
    assert_eq!(npy::decode::<Bytes>(&npy_file("'|V3'", "()", &[1, 0, 0])).unwrap().0, [1, 0, 0]);
}

#[test]
fn opaque_elements_are_never_guessed() {
    let values = [0.5, -2.0].map(bf16::from_f32);
    round_trip(values);
    let opaque = npy_file("'<V2'", "(2,)", bytemuck::cast_slice(&values));
    assert_eq!(npy::decode::<[bf16; 2]>(&opaque).unwrap(), values);
    refused(npy::decode::<[f16; 2]>(&opaque), ErrorKind::DType, "expected float16[2], found V2[2]");
    refused(npy::decode_value(&opaque, &Limits::default()), ErrorKind::Unsupported, "V2");

    assert_eq!(npy::decode::<F8E4M3>(&npy_file("'<V1'", "()", &[9])).unwrap().to_bits(), 9);
    assert_eq!(npy::decode::<F8E5M2>(&npy_file("'<f1'", "()", &[9])).unwrap().to_bits(), 9);
    refused(npy::decode::<F8E4M3>(&npy_file("'<f1'", "()", &[9])), ErrorKind::DType, "found float8_e5m2");
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    use ErrorKind::{Format, Limit, Unsupported, Value};
    let nested = format!("{}'|u1'{}", "[('a', ".repeat(5000), ")]".repeat(5000));
    for (file, kind, words) in [
        (npy_file("'<f4'", "(1099511627776,)", &[0; 8]), Format, "expected 4398046511104 bytes"),
        (npy_file("'<f4'", "(4294967296, 4294967296)", &[]), Limit, "too large"),
        (npy_file("'<c16'", "(4611686018427387904,)", &[]), Limit, "too large"),
        (npy_file("'<f4'", "(99999999999999999999,)", &[]), Format, "size of an axis"),
        (npy_file("'<f4'", "(-1,)", &[]), Format, "size of an axis"),
        (npy_file("'|u1'", &format!("({})", "1,".repeat(65)), &[0]), Limit, "64 axes"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(), Format, "header of 4294967307 bytes"),
        (b"\x93NUMPY\x04\0\0\0\0\0".to_vec(), Unsupported, "found 4.0"),
        (b"\x93NUMPY\x01\0\0\0".to_vec(), Format, "expected `{`"),
        (b"version https://git-lfs".to_vec(), Format, "start with \"version"),
        (b"PK\x03\x04".to_vec(), Format, "found an .npz"),
        (Vec::new(), Format, "only 0 bytes"),
        (npy_file("'|u1'", "(1,)", &[1, 2]), Format, "more follows"),
        (npy_file("'|O'", "(1,)", &[0; 8]), Unsupported, "pickle"),
        (npy_file("[('a', '|O')]", "(1,)", &[0; 8]), Unsupported, "`a`: "),
        (npy_file("'<f16'", "()", &[0; 16]), Unsupported, "long double"),
        (npy_file("'<q9'", "()", &[]), Unsupported, "\"<q9\""),
        (npy_file("'|b1'", "(2,)", &[1, 2]), Value, "found 2 at element 1"),
        (npy_file("'|b1'", "()", &[2]), Value, "found 2"),
        (npy_file("'<U1'", "()", &[0, 0xd8, 0, 0]), Value, "0xd800"),
        (npy_file("'<U0'", "(1000000000,)", &[]), Limit, "next to no bytes"),
        (npy_file("[]", "(1000000000,)", &[]), Limit, "next to no bytes"),
        (npy_file("[('a', '|u1')]", "(1000000000, 0)", &[]), Limit, "next to no bytes"),
        (npy_file("[('a', [], (1000000000,))]", "()", &[]), Limit, "next to no bytes"),
        (npy_file("[('a', '|u1'), ('a', '|u1')]", "()", &[0; 2]), Format, "two fields"),
        (npy_file(&nested, "()", &[0]), Limit, "nest more than"),
        (npy_with("{'descr': '|u1', 'shape': ()}", &[0]), Format, "found fewer"),
        (npy_with("{'descr': '|u1', 'descr': '|i1'}", &[0]), Format, "once each"),
    ] {
        refused(npy::decode_value(&file, &Limits::default()), kind, words);
    }
    refused(
        npy::decode::<Vec<Vec<u8>>>(&npy_file("'|u1'", "(1000000000, 0)", &[])),
        Limit,
        "next to no bytes",
    );
}

#[test]
fn the_header_alone_gives_the_field_within_its_limit() {
    let bytes = encoded(&Array2::<f32>::zeros((3, 2)));
    let mut limits = Limits::default();
    assert_eq!(npy::infer_field(&bytes[..128], &limits).unwrap().to_string(), "array: float32[3, 2]");
    limits.max_metadata_bytes = 127;
    refused(npy::decode_with::<Array2<f32>>(&bytes, &limits), ErrorKind::Limit, "max_metadata_bytes");
}

#[test]
fn what_an_array_cannot_hold_leaves_the_buffer_alone() {
    let mut out = vec![9];
    refused(
        npy::encode(&vec![vec![5], vec![6, 7, 8]], &mut out),
        ErrorKind::Shape,
        "`[1]`: expected the shape [1]",
    );
    refused(npy::encode(&vec![Some(1), None], &mut out), ErrorKind::Null, "`[1]`");
    refused(npy::encode(&"a\0", &mut out), ErrorKind::Value, "ends in NUL");
    refused(npy::encode(&vec![Bytes::from([0])], &mut out), ErrorKind::Value, "ends in NUL");
    assert_eq!(out, [9]);
}

#[test]
fn files_load_whatever_their_size_and_byte_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for len in [3, 100_000] {
        let numbers = Array1::from_iter(0..len).into_dyn();
        npy::save(&path, &numbers).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), encoded(&numbers));
        assert_eq!(npy::load::<ArrayD<u32>>(&path).unwrap(), numbers);

        let big_endian =
            npy_file("'>u4'", &format!("({len},)"), &Vec::from_iter((0..len).flat_map(u32::to_be_bytes)));
        std::fs::write(&path, &big_endian).unwrap();
        assert_eq!(npy::load::<ArrayD<u32>>(&path).unwrap(), numbers);
        assert_eq!(npy::decode::<ArrayD<u32>>(&big_endian).unwrap(), numbers);

        std::fs::write(&path, &big_endian[..big_endian.len() - 1]).unwrap();
        refused(npy::load::<ArrayD<u32>>(&path), ErrorKind::Format, "a.npy: expected");
    }
    refused(npy::load::<u8>(folder.path().join("none.npy")), ErrorKind::Io, "none.npy: ");
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    npy::save(&path, &"old").unwrap();
    refused(npy::save(&path, &"new\0"), ErrorKind::Value, "a.npy: ");
    refused(npy::save(folder.path(), &1), ErrorKind::Io, "");
    refused(npy::save(folder.path().join("no/b.npy"), &1), ErrorKind::Io, "b.npy: ");
    assert_eq!(npy::load::<String>(&path).unwrap(), "old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn save_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [link, file, plain] = ["link.npy", "file.npy", "plain"].map(|name| folder.path().join(name));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    symlink("file.npy", &link).unwrap();
    npy::save(&link, &1u8).unwrap();
    std::fs::write(&plain, "").unwrap();
    assert_eq!(mode(&file), mode(&plain));

    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    npy::save(&link, &2u8).unwrap();
    assert!(link.is_symlink());
    assert_eq!((npy::load::<u8>(&file).unwrap(), mode(&file)), (2, 0o640));
}

#[test]
fn an_array_large_enough_for_threads_is_read_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    let numbers = Vec::from_iter(0..251u8).repeat(140_001);
    npy::save(&path, &numbers).unwrap();
    assert!(npy::load::<Vec<u8>>(&path).unwrap() == numbers);
    assert!(npy::decode::<Vec<u8>>(&encoded(&numbers)).unwrap() == numbers);
}

#[test]
fn typed_arrays_and_tensors_have_the_same_header() {
    let longest = [0, 10, 10, 10, 10, 10usize.pow(14)];
    for shape in [&[][..], &[0], &[10], &[9, 100], &longest, &[1; 7]] {
        let array = ArrayD::<u8>::zeros(shape);
        let mut bytes = Vec::new();
        npy::encode_tensor(&dtype::Tensor::from_view(array.view()), &mut bytes).unwrap();
        assert_eq!(encoded(&array), bytes, "{shape:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn save_reaches_a_file_that_has_no_name() {
    use std::os::fd::AsRawFd;

    let file = tempfile::tempfile().unwrap();
    let path = format!("/dev/fd/{}", file.as_raw_fd());
    npy::save(&path, &vec![7u8; 100]).unwrap();
    npy::save(&path, &array![1u8, 2]).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), encoded(&array![1u8, 2]));
}

#[test]
fn saving_a_broadcast_past_the_memory_is_an_error() {
    let (folder, zero) = (tempfile::tempdir().unwrap(), arr0(0f32));
    let error = npy::save(folder.path().join("a.npy"), &zero.broadcast((1 << 25, 1 << 25)).unwrap());
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Limit);
}
