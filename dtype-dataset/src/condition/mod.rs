//! Conditions on rows in a small part of SQL: their text, their meaning for a schema, and their truth for rows.

mod bind;
mod evaluate;
mod literal;
mod parse;

pub(crate) use bind::Condition;

/// A tree of `and`, `or` and `not` over tests of the kind `T`.
enum Logic<T> {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Test(T),
}

impl<T> Logic<T> {
    fn try_map<U>(
        self,
        change: &mut impl FnMut(T) -> dtype_core::Result<Logic<U>>,
    ) -> dtype_core::Result<Logic<U>> {
        let mut each =
            |parts: Vec<Self>| parts.into_iter().map(|part| part.try_map(change)).collect::<Result<_, _>>();
        match self {
            Self::All(parts) => each(parts).map(Logic::All),
            Self::Any(parts) => each(parts).map(Logic::Any),
            Self::Not(inner) => Ok(Logic::Not(Box::new(inner.try_map(change)?))),
            Self::Test(test) => change(test),
        }
    }

    fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(Box::new(self)) } else { self }
    }
}

/// For which of less, equal and greater a comparison holds.
#[derive(Clone, Copy, PartialEq)]
struct Operator([bool; 3]);

impl Operator {
    const EQUAL: Self = Self([false, true, false]);
    const AT_LEAST: Self = Self([false, true, true]);
    const AT_MOST: Self = Self([true, true, false]);

    #[inline]
    fn holds(self, ordering: std::cmp::Ordering) -> bool {
        self.0[(ordering as i8 + 1) as usize]
    }

    /// The same comparison with its sides swapped.
    fn mirrored(self) -> Self {
        Self([self.0[2], self.0[1], self.0[0]])
    }
}
