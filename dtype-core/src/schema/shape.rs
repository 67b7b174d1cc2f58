//! Declared shapes: fixed, wildcard and named axes.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::str::FromStr;

use super::inline_name::InlineName;
use crate::{Error, Result, err};

/// One axis of a [`Shape`]. It prints and parses as `3`, `_` or `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// Exactly this size. 0 is a size like any other.
    Fixed(usize),
    /// Any size.
    Any,
    /// Any size, but the same for all axes of this name in one value of the declaring struct.
    Named(AxisName),
}

impl Axis {
    /// The axis called `name`.
    ///
    /// # Panics
    /// Panics if the name is empty or longer than [`AxisName::MAX_LEN`]. Parsing returns an error
    /// instead.
    pub const fn named(name: &str) -> Self {
        assert!(!name.is_empty() && name.len() <= AxisName::MAX_LEN, "an axis name has 1 to 46 bytes");
        Self::Named(AxisName(InlineName::new(name)))
    }

    /// The size, if it is fixed.
    #[inline]
    pub const fn size(&self) -> Option<usize> {
        match self {
            Self::Fixed(size) => Some(*size),
            _ => None,
        }
    }
}

impl From<usize> for Axis {
    fn from(size: usize) -> Self {
        Self::Fixed(size)
    }
}

impl Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "{size}"),
            Self::Any => f.write_str("_"),
            Self::Named(name) => f.write_str(name.as_str()),
        }
    }
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = text.len() <= AxisName::MAX_LEN
            && text.starts_with(|c: char| !c.is_numeric())
            // Any Rust identifier passes, and those may hold combining marks.
            && text.chars().all(|c| if c.is_ascii() { c.is_alphanumeric() || c == '_' } else { !c.is_whitespace() && !c.is_control() });
        match text.parse() {
            Ok(size) => Ok(Self::Fixed(size)),
            Err(_) if text == "_" => Ok(Self::Any),
            Err(_) if is_name => Ok(Self::named(text)),
            Err(_) => {
                let most = AxisName::MAX_LEN;
                Err(err!(
                    Schema,
                    "expected an axis (a size, `_`, or a name of up to {most} bytes), found `{text}`"
                ))
            }
        }
    }
}

/// The name of an [`Axis`], held inline so that axes are `Copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AxisName(InlineName);

impl AxisName {
    /// The most bytes in a name.
    pub const MAX_LEN: usize = InlineName::MAX_LEN;

    /// The name.
    pub const fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

/// The axes that a tensor field declares. It prints and parses as `[n, _, 3]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape(Cow<'static, [Axis]>);

impl Shape {
    pub(super) const fn from_static(axes: &'static [Axis]) -> Self {
        Self(Cow::Borrowed(axes))
    }

    /// The axes, outermost first.
    pub const fn axes(&self) -> &[Axis] {
        super::slice(&self.0)
    }

    /// The sizes, if every axis is fixed.
    pub fn sizes(&self) -> Option<Vec<usize>> {
        self.iter().map(Axis::size).collect()
    }
}

impl Deref for Shape {
    type Target = [Axis];

    #[inline]
    fn deref(&self) -> &[Axis] {
        self.axes()
    }
}

impl<A: Into<Axis>> FromIterator<A> for Shape {
    fn from_iter<I: IntoIterator<Item = A>>(axes: I) -> Self {
        Self(axes.into_iter().map(Into::into).collect())
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes: Vec<_> = self.iter().map(Axis::to_string).collect();
        write!(f, "[{}]", axes.join(", "))
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let axes = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let axes =
            axes.ok_or_else(|| err!(Schema, "expected a shape such as `[n, _, 3]`, found `{text}`"))?;
        axes.trim().split_terminator(',').map(|axis| axis.trim().parse::<Axis>()).collect()
    }
}
