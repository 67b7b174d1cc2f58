//! Plain functions for generated code to call, so that the derive emits little.

pub use super::direct::{FieldReader, FieldSink, FieldSource};
pub use super::generic::GenericField;
use crate::schema::{Aspect, Attributes, Declared, Item, TypeInfo};
use crate::value::Dims;
use crate::{Error, ErrorKind, Field, Name, Result, Value};

/// A container's shape, and its items in C order.
pub type Items<'v> = (Dims, Box<dyn Iterator<Item = Value<'v>> + 'v>);

/// An array of plain numbers that is not in Fortran order.
pub struct CArray<'v> {
    /// The size of each axis.
    pub shape: &'v [usize],
    /// `None` if the elements lie apart, so that `write_packed` must gather them.
    pub bytes: Option<&'v [u8]>,
}

/// `Default`, with an error that says why a field needs it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default value",
    label = "needed for `default` and `skip`",
    note = "implement `Default` for it, or give a value with `#[unischema(default = …)]`"
)]
pub trait HasDefault {
    /// `Default::default()`
    fn default_value() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {
    fn default_value() -> Self {
        T::default()
    }
}

/// Panics if a field without attributes cannot have this type.
#[track_caller]
pub const fn assert_type(info: &'static TypeInfo) {
    // Constants are interpreted, so the usual types skip the full rules.
    if info.is_plain() {
        return;
    }
    let attributes = Attributes { shape: None, codec: None, to_rgb: false, zone: None, default_value: false };
    assert_aspect(&Declared::<0>::new(info, attributes), Aspect::Type);
}

/// Panics if the declaration's first fault lies in `aspect`.
#[track_caller]
pub const fn assert_aspect<const N: usize>(declared: &Declared<N>, aspect: Aspect) {
    declared.assert(aspect);
}

/// Splits off the bytes of a struct's next packed field.
#[inline(always)]
pub fn next_packed<'b>(bytes: &mut &'b [u8], info: &TypeInfo) -> &'b [u8] {
    bytes.split_off(..info.packed_size().unwrap_or(0)).unwrap_or_default()
}

/// [`next_packed`] for writing.
#[inline(always)]
pub fn next_packed_mut<'b>(bytes: &mut &'b mut [u8], info: &TypeInfo) -> &'b mut [u8] {
    bytes.split_off_mut(..info.packed_size().unwrap_or(0)).unwrap_or_default()
}

/// An enum's names. One call builds faster than a constructor for each.
pub const fn label_names<const N: usize>(texts: [&'static str; N]) -> [Name; N] {
    let mut names = [const { Name::Borrowed("") }; N];
    let mut index = 0;
    while index < N {
        std::mem::forget(std::mem::replace(&mut names[index], Name::Borrowed(texts[index])));
        index += 1;
    }
    names
}

/// Puts each item in a newtype, in place.
#[inline]
pub fn wrap_all<T, W>(items: Result<Vec<T>>, wrap: impl FnMut(T) -> W) -> Result<Vec<W>> {
    Ok(items?.into_iter().map(wrap).collect())
}

/// The error for a value that a Rust type cannot hold.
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
    crate::rules::unexpected(kind, Field::from_static("", "", *info, None).ty(), found.describe())
}

/// The index of a label value, which is below the count of `info`'s labels.
#[inline]
pub fn label_index(info: &TypeInfo, value: &Value<'_>) -> Result<usize> {
    match (value, info.item) {
        (Value::Label(index), Item::Label(names)) if *index < names.len() => Ok(*index),
        _ => Err(mismatch(info, value)),
    }
}
