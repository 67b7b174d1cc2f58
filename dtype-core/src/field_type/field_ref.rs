//! A typed name for one field of a struct.

use std::marker::PhantomData;

use super::Unischema;

/// Names the field of type `F` in the struct `T`. The derive makes these: `Frame::FIELDS.pose`.
pub struct FieldRef<T, F> {
    index: usize,
    types: PhantomData<fn() -> (T, F)>,
}

impl<T, F> FieldRef<T, F> {
    pub(super) const fn new(index: usize) -> Self {
        Self { index, types: PhantomData }
    }

    /// The field's position in `T::SCHEMA`.
    pub const fn index(self) -> usize {
        self.index
    }
}

impl<T: Unischema, F> FieldRef<T, F> {
    /// The field in `T::SCHEMA`.
    pub const fn field(self) -> &'static crate::Field {
        &T::SCHEMA.fields()[self.index]
    }
}

impl<T, F> Clone for FieldRef<T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, F> Copy for FieldRef<T, F> {}

impl<T: Unischema, F> std::fmt::Debug for FieldRef<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.field().fmt(f)
    }
}
