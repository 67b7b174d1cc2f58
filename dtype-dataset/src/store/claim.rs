//! Lets one writer at a time commit, where no lock reaches all machines.
//!
//! A writer adds an empty hidden file, lists the folder, and goes on only if it sees no other claim.
//! Of two writers, at least one sees the other's.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use dtype_core::{Error, ErrorKind, Result};

use super::random;

pub(super) const CLAIM_PREFIX: &str = ".dtype-claim-";

/// A claim that is this much older than a fresh one needs no watching: its writer is dead.
const SURELY_DEAD: Duration = Duration::from_secs(600);

pub(super) trait Claims {
    /// Removes its file when it is dropped.
    type Held;

    /// A claim that is seen unchanged for this long belongs to a writer that was killed.
    const LIFE: Duration;

    /// Adds a claim, and gives its name.
    fn add(&self) -> Result<(String, Self::Held)>;

    /// The claims that exclude one another, each with its last change by the store's clock.
    /// `None` if no claim is needed any more.
    fn list(&self) -> Result<Option<Vec<(String, SystemTime)>>>;

    fn remove(&self, name: &str);

    /// Waits until this writer's claim is the only one.
    fn take(&self) -> Result<Self::Held> {
        let (mut first_seen, mut most_pause) = (HashMap::new(), 20);
        loop {
            let (own, held) = self.add()?;
            let Some(mut rivals) = self.list()? else { return Ok(held) };
            let position = rivals.iter().position(|(name, _)| *name == own).ok_or_else(|| {
                Error::new(ErrorKind::Io, "the store does not list a file that was just written")
            })?;
            let (_, now) = rivals.swap_remove(position);
            rivals.retain(|rival| {
                let watched = first_seen.entry(rival.clone()).or_insert_with(Instant::now).elapsed();
                let is_dead = watched > Self::LIFE || rival.1 + SURELY_DEAD < now;
                if is_dead {
                    self.remove(&rival.0);
                }
                !is_dead
            });
            if rivals.is_empty() {
                return Ok(held);
            }
            drop(held);
            thread::sleep(Duration::from_millis((random()? % most_pause).into()));
            most_pause = (2 * most_pause).min(2000);
        }
    }
}
