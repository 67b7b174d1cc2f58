//! Finding a field or a label by name, in a time that does not grow with their number.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// Up to this many names are compared faster than one is hashed.
const FEW: usize = 32;

/// A hash table that is filled on first use. A constant has none, and its names are compared.
#[derive(Clone)]
pub(super) struct Positions(Option<Arc<OnceLock<Table>>>);

type Table = HashMap<Box<str>, usize>;

impl Positions {
    pub(super) const CONSTANT: Self = Self(None);

    pub(super) fn for_count(count: usize) -> Self {
        Self((count > FEW).then(Arc::default))
    }

    /// `names` must be the same in every call.
    #[inline]
    pub(super) fn find<'n>(&self, mut names: impl Iterator<Item = &'n str>, name: &str) -> Option<usize> {
        match &self.0 {
            Some(table) => table.get_or_init(|| names.map(Box::from).zip(0..).collect()).get(name).copied(),
            None => names.position(|known| known == name),
        }
    }
}

/// Always equal: the table only caches the names, which its owner compares.
impl PartialEq for Positions {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Positions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
