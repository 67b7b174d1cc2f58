//! The choices that a dataset is opened with.

use std::path::Path;

use dtype_codec::Limits;
use dtype_core::Result;

use crate::catalog::Catalog;
use crate::layout::Listing;
use crate::{Dataset, Network};

/// Opens a [`Dataset`] with other than the default choices.
///
/// ```
/// # mod dtype { pub use {dtype_core::*, dtype_dataset::*}; }
/// use dtype::{Dataset, ReadOptions, Writer};
/// # #[derive(dtype_derive::Unischema)]
/// # struct Point { id: i64 }
/// # let folder = tempfile::tempdir()?;
/// for id in 0..3 {
///     Writer::<Point>::append(&folder)?.write_all([Point { id }])?;
/// }
/// let (second, _) = Dataset::open(&folder)?.files().nth(1).unwrap();
/// std::fs::remove_file(second)?;
///
/// assert!(Dataset::open(&folder).is_err());
/// assert_eq!(ReadOptions::new().allow_gaps(true).open(&folder)?.len(), 2);
/// # Ok::<(), dtype_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) limits: Limits,
    network: Network,
    allow_gaps: bool,
}

impl ReadOptions {
    /// The default choices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limits for opening and for all later reads.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets how an object store is reached.
    pub fn network(self, network: Network) -> Self {
        Self { network, ..self }
    }

    /// With `true`, a dataset that lacks some of its files opens as the rest. A doubled file, or one
    /// from another dataset, is still refused.
    pub fn allow_gaps(self, allow_gaps: bool) -> Self {
        Self { allow_gaps, ..self }
    }

    /// Opens the dataset at a path, a URL or a glob.
    ///
    /// # Errors
    /// As [`Dataset::open`].
    pub fn open(&self, location: impl AsRef<Path>) -> Result<Dataset> {
        Catalog::open(self.list(location.as_ref())?, self.limits).map(Dataset)
    }

    pub(crate) fn list(&self, location: &Path) -> Result<Listing> {
        Listing::new(location, &self.network, self.allow_gaps)
    }
}
