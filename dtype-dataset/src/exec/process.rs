//! State that a forked child must not take over from its parent.

use dtype_core::{Result, err};
use once_cell::race::OnceBox;

/// The process in which something was made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        Self(std::process::id())
    }

    /// Fails in a forked child of this process. `what` names the thing that the child tried to use.
    pub(crate) fn require(self, what: &str) -> Result<()> {
        if self == Self::current() {
            return Ok(());
        }
        Err(err!(Usage, "this {what} was begun before the process forked; make a new one"))
    }
}

/// A value of which each process makes its own. It takes no lock, since a fork can happen while another
/// thread holds one, and the child would wait for ever.
pub(crate) struct PerProcess<T>(OnceBox<Link<T>>);

struct Link<T> {
    owner: Process,
    value: Option<T>,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub(crate) fn get(&self, make: impl Fn() -> T) -> &T {
        let owner = Process::current();
        let link = self.0.get_or_init(|| Box::new(Link { owner, value: Some(make()), child: Self::new() }));
        link.value.as_ref().filter(|_| link.owner == owner).unwrap_or_else(|| link.child.get(make))
    }
}

impl<T> Drop for Link<T> {
    fn drop(&mut self) {
        // The parent's value may have been half changed at the fork, and its sockets are still the parent's.
        if self.owner != Process::current() {
            std::mem::forget(self.value.take());
        }
    }
}
