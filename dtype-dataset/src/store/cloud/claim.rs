//! Lets one writer at a time commit a dataset's first file.
//!
//! An upload in parts cannot be made conditional. So a writer puts an empty hidden object, lists,
//! and goes on only if it sees no other. Since listings are consistent, of two writers at least
//! one sees the other. A listing reaches claims before data files, so one that misses a claim
//! which was just given up finds the file that was committed under it.

use std::thread;
use std::time::{Duration, Instant};

use dtype_core::{Error, ErrorKind, Result};
use object_store::{ObjectMeta, ObjectStoreExt, PutPayload};

use super::Prefix;
use super::errors::failed;
use super::runtime::wait;
use crate::store::{Entry, random};

const STEM: &str = ".dtype-claim-";
/// An older claim is that of a writer that was killed. This outlasts all retries of a commit.
const LIFE_SECONDS: i64 = 600;
const PATIENCE: Duration = Duration::from_secs(30);

/// Given up on drop.
pub(super) struct Claim {
    prefix: Prefix,
    name: String,
}

impl Claim {
    /// The files that are there, and a claim if there are none.
    pub(super) fn take(prefix: &Prefix) -> Result<(Option<Self>, Vec<Entry>)> {
        let (start, mut pause) = (Instant::now(), 50);
        loop {
            let claim = Self::put(prefix)?;
            let objects = wait(prefix.objects())?;
            let present = prefix.entries(&objects);
            if !present.is_empty() {
                return Ok((None, present));
            }
            let Some(rival) = claim.rival(&objects)? else { return Ok((Some(claim), present)) };
            if start.elapsed() > PATIENCE {
                let message = format!(
                    "another writer is committing the first file; if it was killed, delete `{rival}` or wait {} minutes",
                    LIFE_SECONDS / 60
                );
                return Err(Error::new(ErrorKind::Exists, message));
            }
            drop(claim);
            thread::sleep(Duration::from_millis((random()? % pause).into()));
            pause = (2 * pause).min(4000);
        }
    }

    fn put(prefix: &Prefix) -> Result<Self> {
        let claim = Self { prefix: prefix.clone(), name: format!("{STEM}{:08x}", random()?) };
        let (client, key) = (prefix.client.clone(), prefix.key(&claim.name)?);
        wait(async move { client.put(&key, PutPayload::new()).await.map_err(failed) })?;
        Ok(claim)
    }

    /// Another claim that is still alive, by the store's own clock.
    fn rival<'o>(&self, objects: &'o [ObjectMeta]) -> Result<Option<&'o str>> {
        let mut claims = objects.iter().map(|object| (self.prefix.name(object), object.last_modified));
        let (_, now) = claims.clone().find(|(name, _)| *name == self.name).ok_or_else(|| {
            Error::new(ErrorKind::Io, "the store does not list an object that was just written")
        })?;
        let rival = claims.find(|(name, time)| {
            name.starts_with(STEM) && *name != self.name && (now - *time).num_seconds() < LIFE_SECONDS
        });
        Ok(rival.map(|(name, _)| name))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Ok(key) = self.prefix.key(&self.name) {
            let client = self.prefix.client.clone();
            _ = wait(async move { client.delete(&key).await.map_err(failed) });
        }
    }
}
