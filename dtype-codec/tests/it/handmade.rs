//! Files built byte by byte, as other writers or damage would leave them.

use dtype::{ErrorKind, Result};

/// An `.npy` file of version 1 with this header text.
pub(crate) fn npy_with(header: &str, data: &[u8]) -> Vec<u8> {
    let len = u16::try_from(header.len() + 1).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\0", &len[..], header.as_bytes(), b"\n", data].concat()
}

pub(crate) fn npy_file(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_with(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"), data)
}

/// A ZIP archive of stored members, with no alignment.
pub(crate) fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    archive_of(members, false)
}

pub(crate) fn deflated_archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    archive_of(members, true)
}

fn archive_of(members: &[(&str, &[u8])], deflate: bool) -> Vec<u8> {
    let long = |number: usize| u32::try_from(number).unwrap().to_le_bytes();
    let short = |number: usize| u16::try_from(number).unwrap().to_le_bytes();
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for &(name, content) in members {
        let data = if deflate { miniz_oxide::deflate::compress_to_vec(content, 1) } else { content.to_vec() };
        let shared = [
            &[20, 0, 0, 0, if deflate { 8 } else { 0 }, 0, 0, 0, 0x21, 0][..],
            &crc32fast::hash(content).to_le_bytes(),
            &long(data.len()),
            &long(content.len()),
            &short(name.len()),
            &[0, 0],
        ]
        .concat();
        directory.extend(
            [&b"PK\x01\x02\x14\0"[..], &shared, &[0; 10], &long(body.len()), name.as_bytes()].concat(),
        );
        body.extend([&b"PK\x03\x04"[..], &shared, name.as_bytes(), &data].concat());
    }
    let count = short(members.len());
    [
        &body[..],
        &directory,
        b"PK\x05\x06\0\0\0\0",
        &count,
        &count,
        &long(directory.len()),
        &long(body.len()),
        &[0, 0],
    ]
    .concat()
}

/// The names in an archive's directory.
pub(crate) fn member_names(archive: &[u8]) -> Vec<&str> {
    let starts = (0..archive.len()).filter(|&at| archive[at..].starts_with(b"PK\x01\x02"));
    starts.map(|at| str::from_utf8(&archive[at + 46..][..usize::from(archive[at + 28])]).unwrap()).collect()
}

/// Asserts an error of this kind whose text holds `words`.
#[track_caller]
pub(crate) fn refused<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert!(
        error.kind() == kind && error.to_string().contains(words),
        "expected {kind:?} with {words:?}, found {error:?}"
    );
}
