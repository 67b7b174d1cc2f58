//! Parallel work that the caller waits for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use dtype_core::{Error, ErrorKind, Result};
use rayon::prelude::*;

use super::interrupt::Flag;
use super::{MOST_REQUESTS, checkpoint, cores, lock, receive, runtime};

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
        return items.iter().map(|item| checkpoint().and_then(|()| work(item))).collect();
    }
    let flag = Flag::current();
    let work = |item| flag.watch(|| checkpoint().and_then(|()| work(item)));
    if kind == Work::Wait {
        return map_waiting(items, work);
    }
    let pool = runtime().pool.get_or_init(|| {
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(cores()).thread_name(|_| "dtype-pool".into());
        builder.build().map_err(|error| Error::new(ErrorKind::Io, error))
    });
    let pool = pool.as_ref().map_err(Error::clone)?;
    // Within a job of the pool, its other threads have jobs of their own, and may all be waiting too.
    if pool.current_thread_index().is_some() {
        return items.iter().map(work).collect();
    }
    let (sender, receiver) = mpsc::channel();
    let run = move || _ = sender.send(items.par_iter().map(work).collect::<Vec<_>>());
    // After an interruption the items fail at once, so their results are soon there.
    let wait = || receive(&receiver).unwrap_or_else(|_| receiver.recv().ok());
    let results = if rayon::current_thread_index().is_none() {
        pool.in_place_scope(|scope| {
            scope.spawn(|_| run());
            wait()
        })
    } else {
        // A thread of another pool would run that pool's jobs while it waits, and one of those may need a
        // lock that our caller holds.
        let waiter = thread::Builder::new();
        thread::scope(|scope| waiter.spawn_scoped(scope, || pool.install(run)).map(|_| wait()))?
    };
    results.expect("a scope resumes the panic of its job").into_iter().collect()
}

/// [`map`] for work that mostly waits, on as many threads as there may be requests.
fn map_waiting<'t, T: Sync, R: Send>(
    items: &'t [T],
    work: impl Fn(&'t T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let run = |_running: mpsc::Sender<()>| {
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
        let (running, ended) = mpsc::channel();
        let start = |running: &mpsc::Sender<()>| {
            let running = running.clone();
            thread::Builder::new().name("dtype-wait".into()).spawn_scoped(scope, move || run(running)).is_ok()
        };
        match (0..items.len().min(MOST_REQUESTS)).filter(|_| start(&running)).count() {
            0 => run(running),
            _ => drop(running),
        }
        // An interruption reaches the threads through their flag, and they report it.
        _ = receive(&ended);
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
