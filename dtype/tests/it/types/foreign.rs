//! The types of other crates.

use dtype::{Datetime, unit};
use image::{GrayImage, ImageBuffer, Rgb, RgbImage};
use nalgebra::{DMatrix, DVector, Matrix2x3, Matrix2xX, MatrixXx2, Point2, Vector2};

use super::*;

#[test]
fn times_and_uuids() {
    let (instant, civil) = ("1969-07-20T20:17:40.000000001Z", "1969-07-20T20:17:40.000000001");
    let quoted = |text| format!("\"{text}\"");
    assert_stored(instant.parse::<jiff::Timestamp>().unwrap(), "datetime64[ns] in UTC", &quoted(instant));
    assert_stored(
        instant.parse::<chrono::DateTime<chrono::Utc>>().unwrap(),
        "datetime64[ns] in UTC",
        &quoted(instant),
    );
    assert_stored(civil.parse::<jiff::civil::DateTime>().unwrap(), "datetime64[ns]", &quoted(civil));
    assert_stored(civil.parse::<chrono::NaiveDateTime>().unwrap(), "datetime64[ns]", &quoted(civil));
    assert_stored(jiff::civil::date(1600, 2, 29), "datetime64[D]", &quoted("1600-02-29"));
    assert_stored("1600-02-29".parse::<chrono::NaiveDate>().unwrap(), "datetime64[D]", &quoted("1600-02-29"));
    assert_stored(jiff::SignedDuration::from_millis(-1500), "timedelta64[ns]", "-1500000000");
    assert_stored(chrono::TimeDelta::milliseconds(-1500), "timedelta64[ns]", "-1500000000");
    assert_stored(uuid::Uuid::from_u128(10), "str", &quoted("00000000-0000-0000-0000-00000000000a"));

    assert_unwritable(&One { x: jiff::Timestamp::MAX }, "x", "out of its range");
    assert_unwritable(
        &One { x: "2016-12-31T23:59:60".parse::<chrono::NaiveDateTime>().unwrap() },
        "x",
        "leap second",
    );
    assert_unreadable::<One<jiff::civil::Date>>(
        &One { x: Datetime::<unit::Days>::new(1 << 30) },
        "x",
        "a `Date` can hold",
    );
    assert_unreadable::<One<chrono::NaiveDateTime>>(
        &One { x: Datetime::<unit::Nanos>::NAT },
        "x",
        "found NaT",
    );
    assert_unreadable::<One<uuid::Uuid>>(&One { x: "7" }, "x", "expected a UUID");
}

#[test]
fn matrices_are_stored_row_by_row() {
    let (matrix, text) = (Matrix2x3::new(1u8, 2, 3, 4, 5, 6), "[[1,2,3],[4,5,6]]");
    assert_stored(matrix, "uint8[2, 3]", text);
    assert_stored(vec![matrix], "uint8[_, 2, 3]", &format!("[{text}]"));
    assert_stored(DMatrix::from_column_slice(2, 3, matrix.as_slice()), "uint8[_, _]", text);
    assert_stored(Matrix2xX::from_column_slice(matrix.as_slice()), "uint8[2, _]", text);
    assert_stored(MatrixXx2::from_row_slice(&[1u8, 2, 3, 4]), "uint8[_, 2]", "[[1,2],[3,4]]");
    assert_stored(DVector::from_vec(vec![1u8, 2]), "uint8[_]", "[1,2]");
    assert_stored(vec![Point2::new(1u8, 2), Point2::new(3, 4)], "uint8[_, 2]", "[[1,2],[3,4]]");
    assert_stored(Vector2::new(1u8, 2), "uint8[2]", "[1,2]");
    assert!(encoded(&One { x: matrix }).unwrap().windows(6).any(|bytes| bytes == [1, 2, 3, 4, 5, 6]));
}

#[test]
fn image_buffers_are_height_by_width() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Photo {
        #[unischema(codec = png)]
        x: ImageBuffer<Rgb<u16>, Vec<u16>>,
    }
    assert_stored(GrayImage::from_raw(2, 1, vec![1, 2]).unwrap(), "uint8[_, _]", "[[1,2]]");
    assert_stored(
        RgbImage::from_raw(1, 2, vec![1, 2, 3, 4, 5, 6]).unwrap(),
        "uint8[_, _, 3]",
        "[[[1,2,3]],[[4,5,6]]]",
    );
    assert_round_trip(
        &Photo { x: ImageBuffer::from_pixel(2, 1, Rgb([300, 0, 1])) },
        r#"{"x":[[[300,0,1],[300,0,1]]]}"#,
    );
}
