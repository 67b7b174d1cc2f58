//! The traits that tie Rust types to schemas and values.

mod arrays;
mod direct;
mod field_ref;
mod generic;
pub(crate) mod glue;
mod optional;
mod sequences;
mod text;

use ndarray::Dimension;

pub(crate) use arrays::view_to_tensor;
pub use field_ref::FieldRef;

use self::glue::{CArray, Items};
use crate::schema::TypeInfo;
use crate::value::{Data, dimension};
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

    #[doc(hidden)]
    fn write_fields(&self, fields: &mut impl glue::FieldSink);
}

/// A row that borrows nothing, and so can be read from any source. Every such row has this trait.
pub trait UnischemaOwned: Unischema + for<'a> FieldType<'a> {}

impl<T: Unischema + for<'a> FieldType<'a>> UnischemaOwned for T {}

/// All of a row's violations of its own schema; none if it fits. Encoding stops at the first.
pub fn validate<T: Unischema>(row: &T) -> Vec<Error> {
    T::SCHEMA.validate(&row.to_row())
}

/// A type that a field can have, and that can be made from data that lives for `'a`.
///
/// `#[derive(Unischema)]` implements it for structs, one-field tuple structs and fieldless enums.
/// It cannot be implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a field",
    label = "unsupported type",
    note = "use a number of fixed width (`u64`, not `usize`), `bool`, `String`, `Bytes`, an array, `Vec` or `Option` of those, or a type with `#[derive(Unischema)]`",
    note = "to leave the field out, mark it `#[unischema(skip)]`"
)]
pub trait FieldType<'a>: Sized {
    #[doc(hidden)]
    const INFO: &'static TypeInfo;

    /// A value that borrows from `self` where it can.
    fn to_value(&self) -> Value<'_>;

    /// The Rust form of a value.
    ///
    /// # Errors
    /// Fails if the type cannot hold it. Attributes such as `shape` are for the schema to check.
    fn from_value(value: Value<'a>) -> Result<Self>;

    /// The next field of a struct value. As a method it needs no bound of its own, which would
    /// report an unsupported type a second time.
    #[doc(hidden)]
    #[inline]
    fn read_field(fields: &mut impl glue::FieldSource<'a>) -> Result<Self> {
        fields.read()
    }

    #[doc(hidden)]
    #[inline]
    fn write_field(&self, fields: &mut impl glue::FieldSink) {
        fields.value(&self.to_value());
    }

    /// A struct from all of its fields. No other type has it.
    #[doc(hidden)]
    fn read_fields(_fields: &mut impl glue::FieldSource<'a>) -> Result<Self> {
        unreachable!("a struct has this method")
    }

    /// The elements of `items`, if they lie in memory as a tensor's do.
    #[doc(hidden)]
    fn slice_bytes(_items: &[Self]) -> Option<&[u8]> {
        None
    }

    /// Copies the elements of a stackable value into `bytes`, which has exactly their size.
    #[doc(hidden)]
    #[inline]
    fn write_elements(&self, bytes: &mut [u8]) {
        let elements = Self::slice_bytes(std::slice::from_ref(self));
        bytes.copy_from_slice(elements.expect("a stackable type has this method or `slice_bytes`"));
    }

    /// The inverse of `write_elements`.
    #[doc(hidden)]
    fn read_elements(_bytes: &[u8]) -> Self {
        unreachable!("a stackable type of fixed size has this method")
    }

    /// `count` values from a tensor that holds exactly their elements, in the order stored.
    #[doc(hidden)]
    fn from_elements(tensor: Tensor<'a>, _count: usize) -> Result<Vec<Self>> {
        match tensor.into_data() {
            Data::Texts(texts) => texts.into_iter().map(Value::Text).map(Self::from_value).collect(),
            Data::Blobs(blobs) => blobs.into_iter().map(Value::Bytes).map(Self::from_value).collect(),
            _ => unreachable!("a stackable type of fixed size has this method"),
        }
    }

    // The rest serves `.npy` files, which hold containers of structs too.

    /// `None` unless this is an array of plain numbers that is not in Fortran order.
    #[doc(hidden)]
    #[inline]
    fn c_array(&self) -> Option<CArray<'_>> {
        None
    }

    /// Fills `bytes` with a container's items in C order, if it can do so without making values.
    #[doc(hidden)]
    fn write_packed(&self, _bytes: &mut [u8]) -> bool {
        false
    }

    /// The inverse of `write_packed`, for valid elements that fill `shape`.
    #[doc(hidden)]
    fn read_packed(_shape: &[usize], _bytes: &[u8]) -> Option<Self> {
        None
    }

    /// A container's shape and its items one at a time in C order, for structured `.npy` files.
    #[doc(hidden)]
    fn items(&self) -> Option<Items<'_>> {
        None
    }

    /// The inverse of `items`. A type that is no container takes the one item of rank 0.
    #[doc(hidden)]
    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self> {
        dimension::<ndarray::Ix0>(shape)?;
        Self::from_value(items.next().transpose()?.unwrap_or_default())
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
