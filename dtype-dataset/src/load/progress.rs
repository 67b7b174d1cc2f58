//! How far an epoch has come.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use dtype_core::terminal::Escaped;
use dtype_core::{Error, Result, err};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::plan::Plan;
use super::selection::Selection;
use crate::order::{Cuts, Dealing, FileIdentity, Leg, Position, Settings, Snapshot, Terms, last_leg, share};

pub(super) struct Progress {
    pub(super) selection: Selection,
    pub(super) earlier: Vec<Leg>,
    dealing: Dealing,
    pub(super) cuts: Result<Cuts>,
    pub(super) done: u64,
    /// The batch before which this part of the epoch ends.
    pub(super) end: u64,
    /// The position before the first batch, whose hashes are worth keeping.
    start: OnceLock<Position>,
}

impl Progress {
    pub(super) fn new(selection: Selection) -> Self {
        let dealing = selection.dealing().unwrap_or(Dealing::Rotating);
        Self::after(selection, Vec::new(), dealing)
    }

    fn after(selection: Selection, earlier: Vec<Leg>, dealing: Dealing) -> Self {
        let (cuts, start) = (Ok(Cuts::singles(0)), OnceLock::new());
        let mut progress = Self { selection, earlier, dealing, cuts, done: 0, end: 0, start };
        progress.cuts = progress.cut();
        progress.end = progress.cuts.as_ref().map_or(0, |cuts| cuts.count);
        progress
    }

    fn terms(&self) -> Terms {
        self.selection
            .terms(self.dealing, self.earlier.first().map_or(self.selection.order.world, |leg| leg.world))
    }

    fn cut(&self) -> Result<Cuts> {
        let (selection, settings) = (&self.selection, self.selection.settings());
        selection.check()?;
        let is_bounded = |source: &&super::Source| source.windows.is_some() || !source.offsets.is_empty();
        if selection.content.sources().iter().any(|source| source.breaks.is_some() && !is_bounded(source)) {
            return Err(err!(Usage, "`within` needs `windows` or `offsets`"));
        }
        let len = self.earlier.iter().fold(selection.content.len(&self.terms())?, |len, leg| leg.left(len));
        let (Settings { rank, world, batch_size: size, .. }, leg) = (settings, Leg::new(&settings, 0));
        // Every rank fails alike, or the others would wait for this one for ever. A resumed job cannot choose what is left.
        if self.earlier.is_empty() && Cuts::new(len, world - 1, &leg).has_empty_batch() {
            let what = if selection.content.packer().is_some() {
                "packs"
            } else if settings.span > 1 {
                "windows"
            } else {
                "rows"
            };
            return Err(err!(
                Usage,
                "{len} {what} in batches of {size} cannot give each of {world} ranks the same number of batches; use `drop_remainder()`, larger batches or fewer ranks"
            ));
        }
        Ok(Cuts::new(len, rank, &leg))
    }

    /// The location and the files of each dataset.
    fn files(&self) -> Vec<(String, Vec<FileIdentity>)> {
        let catalogs = self.selection.content.sources().into_iter().map(|source| &source.scan.catalog);
        catalogs.map(|catalog| (catalog.store.describe(""), catalog.identities())).collect()
    }

    fn fingerprint(&self) -> Result<u64> {
        let Selection { content, order, groups_by_length, .. } = &self.selection;
        let mut hash = content.recipe()?.fingerprint(order.seed.is_some() || *groups_by_length);
        for feed in content.feeds()?.iter() {
            for offsets in feed.tracks.iter().flat_map(|track| &track.offsets) {
                hash = xxh3_64_with_seed(bytemuck::cast_slice(offsets), hash);
            }
            if *groups_by_length {
                hash = xxh3_64_with_seed(bytemuck::cast_slice(&feed.lengths), hash);
            }
        }
        Ok(hash)
    }

    pub(super) fn position(&self) -> Position {
        let start = || {
            let sources = self.files().iter().map(|(_, files)| Snapshot::of(files)).collect();
            Position::start(
                &self.selection.settings(),
                &self.earlier,
                self.dealing,
                sources,
                self.fingerprint().unwrap_or(0),
            )
        };
        self.start.get_or_init(start).after(self.done)
    }

    pub(super) fn resume(self, position: &Position) -> Result<Self> {
        self.selection.check()?;
        let (earlier, done) = position.legs(&self.selection.settings())?;
        let (all, mut selection) = (self.files(), self.selection);
        let own = position.own_files(&all)?;
        if own.iter().zip(&all).any(|(own, (_, all))| own.len() < all.len()) {
            let mut own = own.iter();
            selection.content = selection
                .content
                .map(&mut |source| source.restricted(own.next().expect("each has its files")))?;
        }
        let dealing = if selection.allows_first_deal()? { position.dealing() } else { Dealing::Rotating };
        let start = Self::after(selection, earlier, dealing);
        position.check_order(&start.position(), start.selection.content.len(&start.terms())?)?;
        start.cuts.clone()?;
        Ok(Self { done, end: start.end.max(done), ..start })
    }

    pub(super) fn plan(&self) -> Result<Plan> {
        let (Selection { content, groups_by_length, .. }, settings, cuts) =
            (&self.selection, self.selection.settings(), self.cuts.clone()?);
        self.warn_of_large_pages()?;
        let lengths = groups_by_length.then(|| content.lengths()).transpose()?;
        let sequence = last_leg(content.sequence(&self.terms())?, &self.earlier, &settings, lengths.as_ref());
        let first_position = share(sequence.len(), settings.rank, settings.world).start;
        Plan::new(&self.selection, sequence, first_position, cuts)
    }

    /// Tells `error` the file and the row of the next item.
    #[cold]
    pub(super) fn locate(&self, error: Error) -> Error {
        let Ok(plan) = self.plan() else { return error };
        let position = plan.first_position + plan.cuts.start(self.done);
        let Some(units) = plan.sequence.stretch(position..position + 1).units(0..1).pop() else {
            return error;
        };
        let (feed, unit) = plan.find(units.start);
        plan.feeds[feed].catalog.locate(error, plan.feeds[feed].anchors.select(unit))
    }

    fn warn_of_large_pages(&self) -> Result<()> {
        let content = &self.selection.content;
        for (source, page_bytes) in
            content.sources().into_iter().zip(content.recipe()?.large_pages(&self.terms()))
        {
            let catalog = &source.scan.catalog;
            if let Some(bytes) = page_bytes
                && self.selection.order.rank == 0
                && !catalog.has_warned.swap(true, Ordering::Relaxed)
            {
                _ = writeln!(
                    std::io::stderr(),
                    "dtype: the pages of {} hold up to {} kB, so a shuffle mixes only a few of them at a time; `dtype convert` writes files that mix well",
                    Escaped(&catalog.store.describe("")),
                    bytes.div_ceil(1000),
                );
            }
        }
        Ok(())
    }
}
