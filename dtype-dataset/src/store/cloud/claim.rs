//! Claims on an object store, where a multipart upload cannot be made conditional.
//!
//! A dataset's first commit decides which `create` wins and what the schema is, so it excludes all other commits. A
//! later commit with a key excludes only those with the same key.

use std::time::{Duration, SystemTime};

use dtype_core::Result;
use object_store::{ObjectStoreExt, PutPayload};
use tokio::sync::oneshot;
use xxhash_rust::xxh3::xxh3_64;

use super::Prefix;
use super::errors::failed;
use crate::exec::{Task, wait};
use crate::store::claim::{CLAIM_PREFIX, Claims};
use crate::store::random;

const RENEW_EVERY: Duration = Duration::from_secs(3);

pub(super) struct ObjectClaims<'a> {
    pub(super) prefix: &'a Prefix,
    pub(super) key: Option<&'a str>,
}

/// A claim that is renewed until this is dropped.
pub(super) struct Lease(Option<(oneshot::Sender<()>, Task<()>)>);

impl ObjectClaims<'_> {
    fn stem(&self) -> String {
        format!("{CLAIM_PREFIX}{:016x}-", self.key.map_or(0, |key| xxh3_64(key.as_bytes())))
    }
}

impl Claims for ObjectClaims<'_> {
    type Held = Lease;

    /// A writer that cannot renew its claim may still be retrying its commit, so the name ends in the seconds to wait.
    fn expires_after(name: &str) -> Duration {
        Duration::from_secs(name.rsplit('-').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0))
    }

    fn add(&self) -> Result<(String, Lease)> {
        let life = self.prefix.patience.saturating_add(4 * RENEW_EVERY).as_secs();
        let name = format!("{}{:08x}-{life}", self.stem(), random()?);
        let (client, key) = (self.prefix.client()?, self.prefix.key(&name)?);
        let ((stop, mut stopped), (report, added)) = (oneshot::channel(), oneshot::channel());
        // One task writes, renews and deletes the claim, so that no renewal can arrive after the deletion.
        let task = Task::start(async move {
            _ = report.send(client.put(&key, PutPayload::new()).await.map(drop).map_err(failed));
            while tokio::time::timeout(RENEW_EVERY, &mut stopped).await.is_err() {
                _ = client.put(&key, PutPayload::new()).await;
            }
            client.delete(&key).await.map_err(failed)
        })?;
        let lease = Lease(Some((stop, task)));
        wait(async { added.await.expect("the task reports before it ends") }).map(|()| (name, lease))
    }

    fn list(&self) -> Result<Option<Vec<(String, SystemTime)>>> {
        let objects = wait(self.prefix.objects())?;
        let stem = match self.key {
            _ if self.prefix.entries(&objects).is_empty() => CLAIM_PREFIX.to_owned(),
            Some(_) => self.stem(),
            None => return Ok(None),
        };
        let claims = objects.iter().map(|object| self.prefix.entry(object));
        let own = claims.filter(|claim| claim.name.starts_with(&stem));
        Ok(Some(own.map(|claim| (claim.name, claim.modified)).collect()))
    }

    fn remove(&self, name: &str) {
        if let (Ok(client), Ok(key)) = (self.prefix.client(), self.prefix.key(name)) {
            _ = wait(async move { client.delete(&key).await.map_err(failed) });
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, task)) = self.0.take() {
            drop(stop);
            _ = task.wait();
        }
    }
}
