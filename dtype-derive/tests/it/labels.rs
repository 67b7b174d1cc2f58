//! Enums without fields.

use dtype::{ErrorKind, FieldType, Value};
use dtype_derive::Unischema;

use crate::{assert_round_trip, fields};

#[derive(Unischema, Debug, PartialEq)]
enum Weather {
    Clear = 7,
    #[unischema(rename = "light rain")]
    Drizzle = 3,
}

#[test]
fn a_label_is_its_position_and_not_its_discriminant() {
    assert_eq!((Weather::Clear.to_value(), Weather::Drizzle.to_value()), (Value::Label(0), Value::Label(1)));
    assert_eq!(Weather::from_value(Value::Label(1)).unwrap(), Weather::Drizzle);
    let error = Weather::from_value(Value::Label(2)).unwrap_err();
    assert_eq!(error.to_string(), "expected label (Clear, light rain), found label number 2");
    assert_eq!(Weather::from_value(1i64.into()).unwrap_err().kind(), ErrorKind::DType);
}

#[test]
fn labels_go_in_options_and_lists() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        days: [Option<Weather>; 2],
    }
    assert_eq!(fields::<Row>(), ["days: list[2] of optional label (Clear, light rain)"]);
    assert_round_trip(&Row { days: [None, Some(Weather::Drizzle)] });
}
