//! The traits that tie Rust types to schemas and values.

pub(crate) mod adapter;
mod arrays;
mod converted;
mod field_ref;
mod foreign;
pub(crate) mod generated;
mod maps;
mod optional;
pub(crate) mod packed;
mod pointers;
mod sequences;
mod text;
mod tuples;

pub use adapter::Adapter;
pub(crate) use arrays::view_to_tensor;
pub use field_ref::FieldRef;
use ndarray::Dimension;

use crate::typed::{Record, Sink, Source, TypeInfo};
use crate::{Error, Result, Schema, Tensor, Value};

/// A struct that is a row. Derive it; the derive's documentation lists types and attributes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row",
    note = "a row is a struct with named fields and `#[derive(Unischema)]`"
)]
pub trait Unischema: Sized {
    /// The struct's fields, known at compile time.
    const SCHEMA: &'static Schema;

    /// One type for all of a struct's lifetimes, so that a writer takes rows that borrow briefly.
    #[doc(hidden)]
    type Family;

    /// The row as a value that borrows from it.
    fn to_row(&self) -> Value<'_>;

    /// Gives each stored field in turn to a codec's [`Sink`].
    fn write_fields(&self, fields: &mut impl Sink);
}

/// A row that borrows nothing, and so can be read from any source. Every such row has this trait.
pub trait UnischemaOwned: Unischema + for<'a> Record<'a> {}

impl<T: Unischema + for<'a> Record<'a>> UnischemaOwned for T {}

/// All of a row's violations of its own schema; none if it fits. Encoding stops at the first.
pub fn validate<T: Unischema>(row: &T) -> Vec<Error> {
    T::SCHEMA.validate(&row.to_row())
}

/// A type that a field can have, and that can be made from data that lives for `'a`.
///
/// `#[derive(Unischema)]` implements it for structs and enums. Implementing it by hand is not supported; store any
/// other type through an [`Adapter`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a field",
    label = "unsupported type",
    note = "derive `Unischema` for a type of your own, and store any other through an `Adapter` with `#[unischema(with = …)]`",
    note = "to leave the field out, mark it `#[unischema(skip)]`"
)]
pub trait FieldType<'a>: Sized {
    /// What the type says of a field that has it.
    const INFO: &'static TypeInfo;

    /// A value that borrows from `self` where it can.
    fn to_value(&self) -> Value<'_>;

    /// The Rust form of a value.
    ///
    /// # Errors
    /// Fails if the type cannot hold it. Attributes such as `shape` are for the schema to check.
    fn from_value(value: Value<'a>) -> Result<Self>;

    /// Gives the value to a codec's [`Sink`], by the method that suits its type.
    #[inline]
    fn write_to(&self, sink: &mut impl Sink) {
        sink.value(&self.to_value());
    }

    /// Takes a value from a codec's [`Source`], by the method that suits its type.
    #[inline]
    fn read_from(source: &mut impl Source<'a>) -> Result<Self> {
        source.read()
    }

    /// The bytes of `items`, if they lie in memory as a tensor's elements do.
    fn slice_bytes(_items: &[Self]) -> Option<&[u8]> {
        None
    }

    /// `count` values from a tensor that holds exactly their elements. Numbers take over its memory.
    #[doc(hidden)]
    fn from_elements(tensor: Tensor<'a>, count: usize) -> Result<Vec<Self>> {
        sequences::unstack(tensor, count)
    }
}

/// How a field's type appears as a column of a batch. The derive implements it.
pub trait ColumnType {
    /// The element type: `f32` for `Vec<[f32; 3]>`, `i64` for a label, a struct for itself.
    type Elem;
    /// The axes of one value, lists included.
    type Dim: Dimension;
    /// The items of a list; for any other type, itself.
    type Item;
}
