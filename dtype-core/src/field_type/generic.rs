//! The bound that the derive puts on a field whose type has a type parameter.

use super::FieldType;
use super::glue::{FieldSink, FieldSource, Items};
use crate::schema::TypeInfo;
use crate::{Result, Tensor, Value};

macro_rules! mirror {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $output:ty)?;)*) => {
        /// [`FieldType`] under another name. Beside a user's `T: Element`, which implies `FieldType`
        /// for every lifetime, a bound by `FieldType` for one lifetime would be ambiguous.
        pub trait GenericField<'a>: Sized {
            #[doc(hidden)]
            const INFO: &'static TypeInfo;

            $(#[doc(hidden)] fn $name($($argument: $type),*) $(-> $output)?;)*
        }

        impl<'a, T: FieldType<'a>> GenericField<'a> for T {
            const INFO: &'static TypeInfo = <T as FieldType<'a>>::INFO;

            $(#[inline] fn $name($($argument: $type),*) $(-> $output)? {
                <T as FieldType<'a>>::$name($($argument),*)
            })*
        }
    };
}

mirror! {
    fn to_value(this: &Self) -> Value<'_>;
    fn from_value(value: Value<'a>) -> Result<Self>;
    fn read_field(fields: &mut impl FieldSource<'a>) -> Result<Self>;
    fn write_field(this: &Self, fields: &mut impl FieldSink);
    fn write_elements(this: &Self, bytes: &mut [u8]);
    fn read_elements(bytes: &[u8]) -> Self;
    fn from_elements(tensor: Tensor<'a>, count: usize) -> Result<Vec<Self>>;
    fn items(this: &Self) -> Option<Items<'_>>;
    fn from_items(shape: &[usize], items: &mut dyn Iterator<Item = Result<Value<'a>>>) -> Result<Self>;
}
