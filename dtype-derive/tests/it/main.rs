//! The derive, as users of `dtype` have it.

mod compile_errors;
mod field_types;
mod generics;
mod hygiene;
mod labels;
mod newtypes;
mod records;

use std::fmt::Debug;

use dtype::{FieldType, Unischema, UnischemaOwned};

/// Each field as it prints.
fn fields<T: Unischema>() -> Vec<String> {
    T::SCHEMA.fields().iter().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_round_trip<T: UnischemaOwned + PartialEq + Debug>(row: &T) {
    T::SCHEMA.check(&row.to_row()).unwrap();
    assert_eq!(&<T as FieldType<'_>>::from_value(row.to_row()).unwrap(), row);
    assert_eq!(&<T as FieldType<'_>>::from_value(row.to_row().into_owned()).unwrap(), row);
}
