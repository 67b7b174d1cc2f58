//! Lets one writer at a time commit, where no lock reaches all machines.
//!
//! A writer adds an empty hidden file (its claim), lists the folder, and goes on only if it sees no other claim. If two
//! writers race, at least one sees the other's claim and backs off.

use std::time::{Duration, SystemTime};

use dtype_core::{Result, err};

use super::random;

pub(super) const CLAIM_PREFIX: &str = ".dtype-claim-";

pub(super) trait Claims {
    /// A guard that removes the claim when dropped.
    type Held;

    /// How long after its last modification the claim `name` counts as abandoned.
    fn expires_after(name: &str) -> Duration;

    /// Adds a claim, and gives its name.
    fn add(&self) -> Result<(String, Self::Held)>;

    /// The competing claims, our own included, each with its modification time by the store's clock. `None` if the
    /// commit no longer needs a claim.
    fn list(&self) -> Result<Option<Vec<(String, SystemTime)>>>;

    fn remove(&self, name: &str);

    /// Waits until this writer's claim is the only one.
    fn take(&self) -> Result<Self::Held> {
        let mut most_pause = 20;
        loop {
            let (own, held) = self.add()?;
            let Some(mut rivals) = self.list()? else { return Ok(held) };
            let position = rivals
                .iter()
                .position(|(name, _)| *name == own)
                .ok_or_else(|| err!(Io, "the store does not list a file that was just written"))?;
            let (_, now) = rivals.swap_remove(position);
            let is_dead = |(name, changed): &mut (String, SystemTime)| {
                now.duration_since(*changed).is_ok_and(|age| age > Self::expires_after(name))
            };
            rivals.extract_if(.., is_dead).for_each(|(name, _)| self.remove(&name));
            if rivals.is_empty() {
                return Ok(held);
            }
            drop(held);
            crate::exec::sleep(Duration::from_millis((random()? % most_pause).into()))?;
            most_pause = (2 * most_pause).min(2000);
        }
    }
}
