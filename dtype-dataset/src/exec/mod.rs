//! The threads and the read-ahead budget of this process. No other module starts a thread.
//!
//! A forked child has none of its parent's threads, so it gets a runtime of its own.

mod interrupt;
mod map;
#[cfg(feature = "cloud")]
mod network;
mod pipeline;
mod process;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use dtype_core::Result;
pub use interrupt::interruptible;
pub(crate) use interrupt::{Worker, checkpoint, receive, sleep};
pub(crate) use map::{Work, map};
#[cfg(feature = "cloud")]
pub(crate) use network::{Task, request_permit, wait};
pub use pipeline::{Job, in_order};
pub(crate) use pipeline::{Pace, Pipeline};
pub(crate) use process::{PerProcess, Process};

/// Over the whole process, to stay well below the usual limit of open files.
const MOST_REQUESTS: usize = 128;

struct Runtime {
    cores: usize,
    /// Not rayon's global pool, whose threads may be the callers that wait for this one.
    pool: OnceLock<Result<rayon::ThreadPool>>,
    #[cfg(feature = "cloud")]
    network: OnceLock<Result<network::NetworkThreads>>,
    /// What all pipelines together have read ahead.
    bytes_ahead: AtomicUsize,
}

fn runtime() -> &'static Runtime {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    RUNTIME.get(|| Runtime {
        cores: thread::available_parallelism().map_or(1, usize::from),
        pool: OnceLock::new(),
        #[cfg(feature = "cloud")]
        network: OnceLock::new(),
        bytes_ahead: AtomicUsize::new(0),
    })
}

pub(crate) fn cores() -> usize {
    runtime().cores
}

/// What a pipeline of this many busy threads may hold ahead of its consumer.
pub(crate) fn read_ahead_bytes(threads: usize) -> usize {
    threads.max(2) * (24 << 20)
}

/// Keeps `shared` alive until it has had no other owner for a second or two.
pub(crate) fn linger<T: Send + Sync + 'static>(shared: Arc<T>) {
    let is_idle_later = move || {
        thread::sleep(Duration::from_secs(1));
        Arc::strong_count(&shared) == 1
    };
    // Without the thread, it is only dropped sooner.
    _ = thread::Builder::new()
        .name("dtype-linger".into())
        .spawn(move || while !(is_idle_later() && is_idle_later()) {});
}

/// Locks `mutex` even if a holder has panicked. That panic reaches the caller by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
