//! The error type's size and wording.

use std::error::Error as _;

use dtype_core::{Error, ErrorKind, Result};

const _: () = assert!(size_of::<Result<()>>() == size_of::<usize>());

#[test]
fn an_error_gains_its_place_on_the_way_out() {
    let error = Error::new(ErrorKind::Shape, "expected float32[4, 2], found float32[3, 2]");
    let error = error
        .in_field("corners")
        .at_index(2)
        .in_field("boxes")
        .in_row(812)
        .in_file("drive/a.parquet")
        .in_file("drive");
    assert_eq!(
        error.to_string(),
        "drive/a.parquet, row 812, `boxes[2].corners`: expected float32[4, 2], found float32[3, 2]"
    );
    assert_eq!((error.file(), error.row()), (Some("drive/a.parquet"), Some(812)));
    assert_eq!(error.path().fields().collect::<Vec<_>>(), ["boxes", "corners"]);
    assert_eq!(format!("{error:?}"), format!("{error} (Shape)"));
}

#[test]
fn errors_found_together_share_their_place() {
    let missing = |name| Error::new(ErrorKind::Missing, "absent").in_field(name);
    let error = Error::all(["a", "b"].map(missing)).unwrap_err().in_file("f");
    assert_eq!(error.to_string(), "f, `a`: absent\nf, `b`: absent");
    assert!(Error::all([]).is_ok());
}

#[test]
fn text_from_a_file_cannot_steer_a_terminal() {
    let error = Error::new(ErrorKind::Value, "é\u{1b}[2J\n").in_field("\u{202e}x");
    assert_eq!(error.to_string(), r"`\u{202e}x`: é\u{1b}[2J\n");
    assert_eq!(error.message(), "é\u{1b}[2J\n");
}

#[test]
fn an_io_error_is_kept_but_printed_once() {
    let error = Error::from(std::io::Error::from(std::io::ErrorKind::NotFound));
    assert_eq!(
        (error.kind(), error.io_error().map(std::io::Error::kind)),
        (ErrorKind::Io, Some(std::io::ErrorKind::NotFound))
    );
    assert!(error.source().is_none());
}
