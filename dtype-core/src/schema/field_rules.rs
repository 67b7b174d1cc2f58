//! What a field says beyond its type: its constraints, its aliases, and that it is an enum.

use std::ops::RangeBounds;

use super::field::Content;
use super::{Bounds, Constraints, Field, Number, Schema};
use crate::Scalar;

impl Field {
    /// Refuses NaN and the infinities, in each element.
    #[must_use]
    pub fn finite(mut self) -> Self {
        self.attributes.constraints.is_finite = true;
        self
    }

    /// Refuses elements outside `range`, and NaN. [`Schema::new`] fails if the dtype cannot hold a bound; a float
    /// is rounded to it.
    ///
    /// ```
    /// use dtype::{DType, Field};
    ///
    /// let action = Field::tensor("action", DType::F32, "[3]".parse()?).with_range(-1.0..=1.0);
    /// let error = action.check(&vec![0.5f32, 1.5, 0.].into()).unwrap_err();
    /// assert_eq!(error.to_string(), "`action[1]`: expected a number in -1.0..=1.0, found 1.5");
    /// # Ok::<(), dtype::Error>(())
    /// ```
    #[must_use]
    pub fn with_range<N: Copy + Into<Scalar>>(mut self, range: impl RangeBounds<N>) -> Self {
        let [start, end] = [range.start_bound(), range.end_bound()]
            .map(|bound| bound.map(|number| Number::of((*number).into())));
        self.attributes.constraints = self.attributes.constraints.within(self.dtype(), start, end);
        self
    }

    /// Whether it is [`finite`](Self::finite).
    pub const fn is_finite(&self) -> bool {
        self.attributes.constraints.is_finite
    }

    /// The range of its elements, if it has one.
    pub fn range(&self) -> Option<Bounds> {
        self.attributes.constraints.range(self.dtype())
    }

    /// Whether it is finite or has a range.
    #[inline]
    pub const fn has_constraints(&self) -> bool {
        self.attributes.constraints.are_given()
    }

    /// Whether some values of its dtype and shape do not fit it: it has constraints, or is an enum.
    pub const fn has_value_rules(&self) -> bool {
        self.has_constraints() || self.is_enum()
    }

    pub(crate) const fn constraints(&self) -> &Constraints {
        &self.attributes.constraints
    }

    /// Sets the names under which it is read from data that lacks its own, such as those that it had before.
    #[must_use]
    pub fn with_aliases(self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { aliases: aliases.into_iter().map(|alias| alias.into().into()).collect(), ..self }
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name()].into_iter().chain(self.aliases.iter().map(|alias| &**alias))
    }

    /// Makes a struct an enum with data. Its first field is a label, and the others are nullable structs that are
    /// named as labels. Of those, exactly the one that the label names is not null.
    #[must_use]
    pub fn enumeration(mut self) -> Self {
        self.attributes.is_enum = true;
        self
    }

    /// Whether it is an [`enumeration`](Self::enumeration).
    #[inline]
    pub const fn is_enum(&self) -> bool {
        self.attributes.is_enum
    }

    /// The same struct or enum with other fields.
    #[must_use]
    pub fn with_fields(&self, fields: Schema) -> Self {
        let item = Self {
            content: Content::Struct(fields),
            attributes: self.attributes,
            ..Self::label("", [""; 0])
        };
        self.with_item(item)
    }
}
