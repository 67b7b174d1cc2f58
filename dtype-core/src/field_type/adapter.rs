//! Storing any type by converting it to a field type.

use std::marker::PhantomData;

use super::FieldType;
use crate::typed::TypeInfo;
use crate::{Locate, Result, Value};

/// How a `T` is stored, for a field with `#[unischema(with = TheAdapter)]`. It serves an `Option` or a `Vec` of `T` too.
///
/// ```
/// use std::net::IpAddr;
/// use dtype::{Adapter, Unischema};
///
/// struct AsText;
///
/// impl Adapter<IpAddr> for AsText {
///     type Stored = String;
///
///     fn store(address: &IpAddr) -> dtype::Result<String> {
///         Ok(address.to_string())
///     }
///
///     fn load(text: String) -> dtype::Result<IpAddr> {
///         text.parse().map_err(|cause| dtype::err!(Value, "{cause}"))
///     }
/// }
///
/// #[derive(Unischema)]
/// struct Robot {
///     #[unischema(with = AsText)]
///     peers: Vec<IpAddr>,
/// }
///
/// assert_eq!(Robot::SCHEMA.fields()[0].to_string(), "peers: list[_] of str");
/// ```
pub trait Adapter<T> {
    /// Any field type that borrows nothing. The field's other attributes apply to it.
    type Stored: for<'a> FieldType<'a>;

    /// The stored form.
    ///
    /// # Errors
    /// An error refuses the row, and is told the row and the field.
    fn store(value: &T) -> Result<Self::Stored>;

    /// The inverse of [`store`](Self::store).
    ///
    /// # Errors
    /// An error is told the row and the field.
    fn load(stored: Self::Stored) -> Result<T>;
}

/// What the derive needs of a field of type `F` that has an adapter.
pub struct Adapted<F> {
    /// As [`FieldType::INFO`].
    pub info: &'static TypeInfo,
    /// As [`FieldType::to_value`].
    pub to_value: fn(&F) -> Value<'static>,
    /// As [`FieldType::from_value`].
    pub from_value: fn(Value<'_>) -> Result<F>,
}

/// `With::<A, F>::ADAPTED` adapts the whole of `F` if `A` can, since an inherent constant comes before a trait's.
pub struct With<A, F>(PhantomData<(A, F)>);

impl<A: Adapter<F>, F> With<A, F> {
    /// The field's type as a whole.
    pub const ADAPTED: Adapted<F> = <Self as AdaptsInside<F, Here>>::ADAPTED;
}

/// Adapts what is inside the options and vectors of `F`. The compiler infers the way there.
pub trait AdaptsInside<F, Way> {
    /// The field's type.
    const ADAPTED: Adapted<F>;
}

impl<A: Reaches<F, Way>, F, Way> AdaptsInside<F, Way> for With<A, F> {
    const ADAPTED: Adapted<F> = Adapted {
        info: &<A::Stored as FieldType<'static>>::INFO.converted(),
        to_value: |value| {
            A::store_all(value).map_or_else(Value::Invalid, |stored| stored.to_value().into_owned())
        },
        from_value: |value| A::load_all(FieldType::from_value(value)?),
    };
}

#[allow(unreachable_pub, reason = "a bound of a public trait's impl")]
pub struct Here;

/// An [`Adapter`] for what lies at the end of `Way` inside `F`.
#[allow(unreachable_pub, reason = "a bound of a public trait's impl")]
pub trait Reaches<F, Way> {
    type Stored: for<'a> FieldType<'a>;

    fn store_all(value: &F) -> Result<Self::Stored>;
    fn load_all(stored: Self::Stored) -> Result<F>;
}

impl<A: Adapter<T>, T> Reaches<T, Here> for A {
    type Stored = A::Stored;

    fn store_all(value: &T) -> Result<A::Stored> {
        A::store(value)
    }

    fn load_all(stored: A::Stored) -> Result<T> {
        A::load(stored)
    }
}

impl<A: Reaches<T, Way>, T, Way> Reaches<Option<T>, Option<Way>> for A {
    type Stored = Option<A::Stored>;

    fn store_all(value: &Option<T>) -> Result<Option<A::Stored>> {
        value.as_ref().map(A::store_all).transpose()
    }

    fn load_all(stored: Option<A::Stored>) -> Result<Option<T>> {
        stored.map(A::load_all).transpose()
    }
}

impl<A: Reaches<T, Way>, T, Way> Reaches<Vec<T>, Vec<Way>> for A {
    type Stored = Vec<A::Stored>;

    fn store_all(values: &Vec<T>) -> Result<Vec<A::Stored>> {
        values.iter().enumerate().map(|(index, value)| A::store_all(value).at_index(index)).collect()
    }

    fn load_all(stored: Vec<A::Stored>) -> Result<Vec<T>> {
        stored.into_iter().enumerate().map(|(index, stored)| A::load_all(stored).at_index(index)).collect()
    }
}
