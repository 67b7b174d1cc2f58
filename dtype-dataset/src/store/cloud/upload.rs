//! A data file that streams to an object store, and appears when its upload is completed.

use std::collections::VecDeque;
use std::mem;

use dtype_core::raw::memory;
use dtype_core::{Error, ErrorKind, Result};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};

use super::Prefix;
use super::claim::ObjectClaims;
use super::errors::failed;
use crate::exec::{Task, wait};
use crate::store::claim::Claims;
use crate::store::names::next_name;
use crate::store::{Commit, Entry, Staged, unconfirmed};

/// The most bytes being uploaded at once, except that two parts are allowed whatever their size.
const BYTES_IN_FLIGHT: usize = 48 << 20;

/// Stores allow 10,000 parts of up to 4,000 MiB. Doubling every 1,000 parts reaches the 5 TiB limit of an object.
fn part_bytes(parts_before: usize) -> usize {
    (8usize << (parts_before / 1000).min(9)).min(4000) << 20
}

pub(super) struct Upload {
    prefix: Prefix,
    filling: Vec<u8>,
    /// `None` while the file fits one request.
    parts: Option<Parts>,
}

/// A multipart upload, aborted on drop.
struct Parts {
    /// Chosen when the upload starts, as the stores demand.
    key: Path,
    /// `None` once it is completed.
    upload: Option<Box<dyn MultipartUpload>>,
    started: usize,
    in_flight: VecDeque<Task<()>>,
}

impl Parts {
    fn start(prefix: &Prefix) -> Result<Self> {
        let key = prefix.key(&next_name(files(prefix)?.iter().map(|file| &*file.name))?)?;
        let (client, target) = (prefix.client()?, key.clone());
        let upload = wait(async move { client.put_multipart(&target).await.map_err(failed) })?;
        Ok(Self { key, upload: Some(upload), started: 0, in_flight: VecDeque::new() })
    }

    fn send(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.wait_until((BYTES_IN_FLIGHT / part_bytes(self.started)).max(2) - 1)?;
        let part = self.upload.as_mut().expect("it is not completed").put_part(bytes.into());
        self.in_flight.push_back(Task::start(async { part.await.map_err(failed) })?);
        self.started += 1;
        Ok(())
    }

    fn wait_until(&mut self, most_in_flight: usize) -> Result<()> {
        while self.in_flight.len() > most_in_flight {
            self.in_flight.pop_front().map_or(Ok(()), Task::wait)?;
        }
        Ok(())
    }

    fn complete(mut self) -> Result<()> {
        let mut upload = self.upload.take().expect("it is not completed");
        wait(async move {
            let completed = upload.complete().await.map(drop).map_err(failed);
            if completed.is_err() {
                _ = upload.abort().await;
            }
            completed
        })
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        // A part that arrived after the abort would be kept, and billed.
        self.in_flight.drain(..).for_each(|part| _ = part.wait());
        if let Some(mut upload) = self.upload.take() {
            _ = wait(async move { upload.abort().await.map_err(failed) });
        }
    }
}

impl Upload {
    pub(super) fn new(prefix: Prefix) -> Self {
        Self { prefix, filling: Vec::new(), parts: None }
    }

    fn try_write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let full = part_bytes(self.parts.as_ref().map_or(0, |parts| parts.started));
            if self.filling.len() == full {
                let parts = self.parts.take().map_or_else(|| Parts::start(&self.prefix), Ok)?;
                self.parts.insert(parts).send(mem::take(&mut self.filling))?;
                continue;
            }
            let room = full - self.filling.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            memory::try_reserve(&mut self.filling, room)?;
            self.filling.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn try_publish(&mut self, commit: &mut dyn Commit) -> Result<bool> {
        self.parts.as_mut().map_or(Ok(()), |parts| parts.wait_until(0))?;
        let mut present = files(&self.prefix)?;
        let mut _claim = None;
        if present.is_empty() || commit.key().is_some() {
            _claim = Some(ObjectClaims { prefix: &self.prefix, key: commit.key() }.take()?);
            present = files(&self.prefix)?;
        }
        let given_name = self.parts.as_ref().and_then(|parts| parts.key.filename());
        let Some(ending) = commit.prepare(&present, given_name)? else { return Ok(false) };
        // Not `try_write`, which could start a multipart upload under a name other than `ending.name`.
        memory::try_reserve(&mut self.filling, ending.footer.len())?;
        self.filling.extend(ending.footer);
        let (key, last) = (self.prefix.key(&ending.name)?, mem::take(&mut self.filling));
        let outcome = match self.parts.take() {
            Some(mut parts) => {
                parts.send(last).and_then(|()| parts.wait_until(0))?;
                parts.complete()
            }
            None => {
                let (client, target) = (self.prefix.client()?, key.clone());
                wait(async move { client.put(&target, last.into()).await.map(drop).map_err(failed) })
            }
        };
        outcome.or_else(|error| self.check_if_published(key, error)).map(|()| true)
    }

    /// Checks whether a failed upload exists after all: the store may have completed it and the response been lost.
    fn check_if_published(&self, key: Path, error: Error) -> Result<()> {
        let (client, target) = (self.prefix.client()?, key.clone());
        match wait(async move { Ok(client.head(&target).await) }) {
            Ok(Ok(_)) => Ok(()),
            // An interrupted upload is still under way.
            Ok(Err(object_store::Error::NotFound { .. })) if error.kind() != ErrorKind::Interrupted => {
                Err(error)
            }
            _ => Err(unconfirmed(&error, key.filename().unwrap_or_default())),
        }
    }
}

fn files(prefix: &Prefix) -> Result<Vec<Entry>> {
    Ok(prefix.entries(&wait(prefix.objects())?))
}

impl Staged for Upload {
    fn write(&mut self, parts: &[&[u8]]) -> Result<()> {
        parts.iter().try_for_each(|part| self.try_write(part)).map_err(|error| self.prefix.locate(error))
    }

    fn publish(mut self: Box<Self>, commit: &mut dyn Commit) -> Result<bool> {
        self.try_publish(commit).map_err(|error| self.prefix.locate(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_that_a_store_allows_hold_its_largest_object() {
        assert!((0..10_000).map(part_bytes).sum::<usize>() >= 5 << 40);
        assert!((0..10_000).map(part_bytes).all(|bytes| (5 << 20..=4000 << 20).contains(&bytes)));
    }
}
