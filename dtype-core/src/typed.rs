//! The typed fast path: Rust values to and from a codec with no [`Value`] in between.
//!
//! A codec implements [`Sink`] or [`Source`], and overrides the methods for the types that it can handle
//! faster. All others go through a `Value`. An override checks nothing, so a sink may use one only where
//! [`rules::needs_element_check`](crate::rules::needs_element_check) is false.

use ndarray::{ArrayView, Dimension};

pub use crate::field_type::packed::{pack, unpack_all};
pub use crate::schema::{Attributes, Item, TypeInfo};
use crate::{Element, Error, ErrorKind, FieldType, Result, Unischema, Value};

/// Takes Rust values one at a time, such as the fields of a row.
pub trait Sink {
    /// Takes any value. It has not been checked.
    fn value(&mut self, value: &Value<'_>);

    /// Takes a scalar.
    #[inline]
    fn element<T: Element>(&mut self, element: T) {
        self.value(&element.into());
    }

    /// Takes a `str`.
    #[inline]
    fn text(&mut self, text: &str) {
        self.value(&text.into());
    }

    /// Takes the `None` of an `Option`.
    #[inline]
    fn null(&mut self) {
        self.value(&Value::Null);
    }

    /// Takes a derived struct.
    #[inline]
    fn record<T: Unischema>(&mut self, record: &T) {
        self.value(&record.to_row());
    }

    /// Takes a `Vec`, array, slice or ndarray, with a view of its items.
    #[inline]
    fn items<'a, C: FieldType<'a>, T: FieldType<'a>, D: Dimension>(
        &mut self,
        container: &C,
        _: ArrayView<'_, T, D>,
    ) {
        self.value(&container.to_value());
    }
}

/// Gives checked Rust values one at a time, such as the fields of a row.
pub trait Source<'a> {
    /// Gives the next value by way of `convert`.
    fn read_with<T>(&mut self, convert: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T>;

    /// Gives the next value by way of [`FieldType::from_value`].
    #[inline]
    fn read<T: FieldType<'a>>(&mut self) -> Result<T> {
        self.read_with(T::from_value)
    }

    /// Skips the next value if it is null, and says whether it was.
    #[inline]
    fn skip_null(&mut self) -> bool {
        false
    }

    /// Gives a scalar.
    #[inline]
    fn element<T: Element>(&mut self) -> Result<T> {
        self.read()
    }

    /// Gives a `str`.
    #[inline]
    fn string(&mut self) -> Result<String> {
        self.read()
    }

    /// Gives a derived struct.
    #[inline]
    fn record<T: Record<'a>>(&mut self) -> Result<T> {
        self.read()
    }

    /// Gives an array of fixed length.
    #[inline]
    fn array<T: FieldType<'a>, const N: usize>(&mut self) -> Result<[T; N]> {
        self.read()
    }

    /// Gives a `Vec` or an owned ndarray. The argument makes one from a shape and its items in C order.
    #[inline]
    fn items<C: FieldType<'a>, T: FieldType<'a>>(
        &mut self,
        _: fn(&[usize], Vec<T>) -> Result<C>,
    ) -> Result<C> {
        self.read()
    }
}

/// A derived struct that can be made from data that lives for `'a`. The derive implements it.
pub trait Record<'a>: FieldType<'a> {
    /// Reads each stored field in turn.
    fn read_fields(fields: &mut impl Source<'a>) -> Result<Self>;
}

/// The error for a value that the Rust type described by `info` cannot hold.
#[cold]
pub fn mismatch(info: &TypeInfo, found: &Value<'_>) -> Error {
    let kind = match found.view() {
        None if *found == Value::Null => ErrorKind::Null,
        None if matches!(found, Value::List(_)) && !info.lists.is_empty() => ErrorKind::Shape,
        None if matches!((found, info.item, info.lists), (Value::Label(_), Item::Label(_), [])) => {
            ErrorKind::Value
        }
        Some(tensor) if Some(tensor.dtype) == info.dtype() => ErrorKind::Shape,
        _ => ErrorKind::DType,
    };
    crate::rules::unexpected(kind, info.to_field().ty(), found.describe())
}
