//! Everything that a reader has been told, with no row type.

use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result, Schema, err};

use super::change::{Change, Step};
use super::content::Content;
use super::job_size::{Grain, SCAN_JOB_BYTES};
use super::source::Source;
use crate::exec;
use crate::exec::Pace;
use crate::order::{Dealing, Settings, Terms};
use crate::store::IoProfile;

#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) content: Arc<Content>,
    /// Changes to packs. Those to rows are in their sources.
    pub(crate) steps: Vec<Step>,
    /// The [`settings`](Self::settings) but for those of windows, which belong to the sources.
    pub(crate) order: Settings,
    pub(crate) groups_by_length: bool,
    /// `None` if the first bad row ends an epoch.
    pub(crate) most_bad_rows: Option<usize>,
    pub(crate) threads: Option<usize>,
    /// From a step that returns no `Result`; whatever reads next reports it.
    pub(crate) error: Option<Error>,
}

impl Selection {
    pub(crate) fn of(content: Arc<Content>) -> Self {
        let (order, steps) = (Settings::DEFAULT, Vec::new());
        Self {
            content,
            steps,
            order,
            groups_by_length: false,
            most_bad_rows: None,
            threads: None,
            error: None,
        }
    }

    /// The rows of `source` in stored order, on the same threads.
    pub(crate) fn beside(&self, source: Source) -> Result<Self> {
        self.check()?;
        Ok(Self { threads: self.threads, ..Self::of(Content::of(source)?) })
    }

    /// The schema of the items that come out.
    pub(crate) fn schema(&self) -> &Arc<Schema> {
        self.steps.last().map_or(&self.content.schema, |step| &step.after)
    }

    pub(crate) fn settings(&self) -> Settings {
        let (span, stride) = self.content.sources()[0].windows.unwrap_or((1, 1));
        Settings { span, stride, ..self.order }
    }

    /// The same selection with its one source changed, for a `call` that works on nothing else.
    pub(crate) fn with_source(
        &self,
        call: &str,
        change: impl FnOnce(&mut Source) -> Result<()>,
    ) -> Result<Self> {
        let mut source = self.content.source(call)?.clone();
        change(&mut source)?;
        Ok(Self { content: Content::of(source)?, ..self.clone() })
    }

    pub(crate) fn changed(&self, change: Change) -> Result<Self> {
        let mut changed = self.clone();
        if self.content.packer().is_some() {
            // Packs are changed when they are made, so that their rows stay small in the shuffle window.
            changed.steps.push(Step::new(change, self.schema().clone())?);
        } else {
            changed.content = self.content.map(&mut |source| source.changed(change.clone()))?;
        }
        Ok(changed)
    }

    /// The same selection with only these fields.
    pub(crate) fn select(&self, names: &[&str]) -> Result<Self> {
        if self.content.packer().is_some() {
            return Err(err!(Usage, "`select` comes before `pack`"));
        }
        Ok(Self { content: self.content.map(&mut |source| source.select(names))?, ..self.clone() })
    }

    pub(crate) fn require(&mut self, holds: bool, message: impl FnOnce() -> String) {
        if !holds {
            self.error.get_or_insert_with(|| Error::new(ErrorKind::Usage, message()));
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)?;
        self.content.sources().into_iter().try_for_each(Source::check)
    }

    /// Whether the first deal can order it, as it does where a position says so.
    pub(super) fn allows_first_deal(&self) -> Result<bool> {
        Ok(self.content.recipe()?.is_plain()
            && !self.groups_by_length
            && self.content.sources()[0].offsets.is_empty())
    }

    /// The deal of an epoch that starts now.
    pub(super) fn dealing(&self) -> Result<Dealing> {
        let is_first = self.allows_first_deal()? && self.content.recipe()?.suits_first_deal();
        Ok(if is_first { Dealing::First } else { Dealing::Rotating })
    }

    /// For an epoch that began on `world` ranks.
    pub(super) fn terms(&self, dealing: Dealing, world: u64) -> Terms {
        Terms::new(&Settings { world, ..self.order }, dealing, self.groups_by_length)
    }

    /// The items of an epoch, over all ranks.
    pub(crate) fn len(&self) -> Result<u64> {
        self.content.len(&self.terms(Dealing::Rotating, self.order.world))
    }

    pub(super) fn read_ahead_bytes(&self) -> usize {
        exec::read_ahead_bytes(self.threads.unwrap_or_else(exec::cores))
    }

    /// That of the slowest store.
    pub(super) fn profile(&self) -> IoProfile {
        let profiles = self.content.sources().into_iter().map(|source| source.scan.catalog.store.profile());
        profiles.max_by_key(|profile| profile.has_latency).expect("there is a source")
    }

    pub(super) fn pace(&self, grain: Grain) -> Pace {
        let IoProfile { threads, has_latency, .. } = self.profile();
        let (threads, consumer_helps) =
            (self.threads.unwrap_or(threads), grain != Grain::OneBatch && !has_latency);
        // Reading ahead needs a thread even on one core.
        let workers = (threads - usize::from(consumer_helps)).max(usize::from(self.threads.is_none()));
        // A job on a network holds its fetched bytes too.
        let mut most_bytes_ahead = self.read_ahead_bytes() / 6 * if has_latency { 5 } else { 6 };
        if grain == Grain::Scan {
            // No training step waits for a scan, so it reads no further ahead than its threads need.
            most_bytes_ahead = most_bytes_ahead.min((workers + 1) * SCAN_JOB_BYTES);
        }
        Pace { workers, consumer_helps, most_jobs_ahead: 2 * threads + 2, most_bytes_ahead }
    }
}
