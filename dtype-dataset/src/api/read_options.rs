//! The choices that a dataset is opened with.

use std::path::Path;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Error, Result};

use super::dataset::Dataset;
use super::time_units;
use crate::catalog::{Catalog, Listing, Wanted};
use crate::exec;
use crate::store::Network;

/// Opens a [`Dataset`] with other than the default choices.
///
/// ```
/// use dtype::{Dataset, ReadOptions, Writer};
/// # #[derive(dtype::Unischema)]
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
/// # Ok::<(), dtype::Error>(())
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
        self.open_listed(self.list(location.as_ref())?)
    }

    /// For a folder that does not open: why each of its damaged files does not, and what opening the others
    /// gives, if there are any.
    ///
    /// # Errors
    /// Fails if the files cannot be listed.
    pub fn open_undamaged(
        &self,
        location: impl AsRef<Path>,
    ) -> Result<(Vec<Error>, Option<Result<Dataset>>)> {
        let mut listing = self.list(location.as_ref())?;
        listing.wanted.allows_gaps = true;
        listing.files.retain(|entry| !entry.name.is_empty());
        let damage = exec::map(listing.store.profile().reads, &listing.files, |entry| {
            let (store, files) = (listing.store.clone(), vec![entry.clone()]);
            Ok(Catalog::new(
                Listing { store, files, common_metadata: None, wanted: Wanted::default() },
                self.limits,
            )
            .err())
        })?;
        let mut is_undamaged = damage.iter().map(Option::is_none);
        listing.files.retain(|_| is_undamaged.next() == Some(true));
        Ok((
            damage.into_iter().flatten().collect(),
            (!listing.files.is_empty()).then(|| self.open_listed(listing)),
        ))
    }

    fn open_listed(&self, listing: Listing) -> Result<Dataset> {
        time_units::refine(Arc::new(Catalog::open(listing, self.limits)?)).map(Dataset)
    }

    fn list(&self, location: &Path) -> Result<Listing> {
        Listing::new(location, &self.network, self.allow_gaps)
    }
}
