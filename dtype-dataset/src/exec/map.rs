//! Parallel work that the caller waits for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use dtype_core::{Error, ErrorKind, Result};
use rayon::prelude::*;

use super::{MOST_REQUESTS, cores, runtime};
use crate::exec::lock;

/// What bounds some work, and so where it runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    /// Too little to hand to another thread.
    Small,
    /// It keeps a core busy.
    Compute,
    /// It mostly waits for a network.
    Wait,
}

/// `work` on all items, with the results in order. The error is that of the first item to fail.
pub(crate) fn map<'t, T: Sync, R: Send>(
    kind: Work,
    items: &'t [T],
    work: impl Fn(&'t T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if kind == Work::Small || items.len() < 2 {
        return items.iter().map(work).collect();
    }
    if kind == Work::Wait {
        return map_waiting(items, work);
    }
    let pool = runtime().pool.get_or_init(|| {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(cores()).thread_name(|_| "dtype-pool".into());
        builder.build().map_err(|error| Error::new(ErrorKind::Io, error))
    });
    let pool = pool.as_ref().map_err(Error::clone)?;
    let run = || pool.install(|| items.par_iter().map(&work).collect::<Vec<_>>());
    if rayon::current_thread_index().is_none() {
        return run().into_iter().collect();
    }
    // A thread of another pool would run that pool's jobs while it waits, and one of those may need a
    // lock that our caller holds.
    let results =
        thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, run).map(|waiter| waiter.join()))?;
    results.unwrap_or_else(|payload| panic::resume_unwind(payload)).into_iter().collect()
}

/// [`map`] for work that mostly waits, on as many threads as there may be requests.
fn map_waiting<'t, T: Sync, R: Send>(
    items: &'t [T],
    work: impl Fn(&'t T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let run = || {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            let result = work(item);
            if result.is_err() {
                // A store that is down would take its time over each of the others.
                next.fetch_max(items.len(), Ordering::Relaxed);
            }
            lock(&results).push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..items.len().min(MOST_REQUESTS) {
            _ = thread::Builder::new().name("dtype-wait".into()).spawn_scoped(scope, run);
        }
        run();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
