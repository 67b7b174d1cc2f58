//! Threads: a shared pool for work that the caller waits for, and a pipeline that runs ahead.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use dtype_core::{Error, ErrorKind, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How many threads of a reader wait on a network at once.
pub(crate) const REMOTE_THREADS: usize = 32;
/// Over the whole process, to stay well below the usual limit of open files.
pub(crate) const MOST_REQUESTS: usize = 128;

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// `work` on all items, in parallel and in order. The error is that of the first item to fail.
pub(crate) fn map<'t, T: Sync, R: Send>(
    items: &'t [T],
    remote: bool,
    work: impl Fn(&'t T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    // Not rayon's global pool: its threads may be the very callers that wait for us.
    static POOL: LazyLock<Result<ThreadPool>> = LazyLock::new(|| {
        let builder = ThreadPoolBuilder::new().num_threads(cores()).thread_name(|_| "dtype-pool".into());
        builder.build().map_err(|error| Error::new(ErrorKind::Io, error))
    });

    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    if remote {
        return map_waiting(items, work);
    }
    let pool = POOL.as_ref().map_err(Error::clone)?;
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
            results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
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

/// [`map`] on the cores, or on this thread alone if the work is too little to hand over.
pub(crate) fn map_if<'t, T: Sync, R: Send>(
    parallel: bool,
    items: &'t [T],
    work: impl Fn(&'t T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if parallel { map(items, false, work) } else { items.iter().map(work).collect() }
}

pub(crate) struct Job<T> {
    /// About how many bytes its result holds.
    pub(crate) weight: usize,
    pub(crate) run: Box<dyn FnOnce() -> T + Send>,
}

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) workers: usize,
    /// Whether the consumer takes on a job when it would else wait.
    pub(crate) consumer_helps: bool,
    pub(crate) most_jobs_ahead: usize,
    /// Holds once two jobs are ahead.
    pub(crate) most_bytes_ahead: usize,
}

/// Runs jobs on its own threads and yields their results in order. A job's panic is resumed in
/// the consumer, and dropping the pipeline ends its threads.
pub(crate) struct Pipeline<T> {
    shared: Arc<Shared<T>>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared<T> {
    pace: Pace,
    state: Mutex<State<T>>,
    has_room: Condvar,
    has_result: Condvar,
}

struct State<T> {
    jobs: Peekable<Box<dyn Iterator<Item = Job<T>> + Send>>,
    /// The jobs that were started and not yet consumed, with their weights.
    ahead: VecDeque<(usize, Option<thread::Result<T>>)>,
    consumed: usize,
    idle_workers: usize,
    consumer_waits: bool,
    stopped: bool,
}

impl<T: Send + 'static> Pipeline<T> {
    pub(crate) fn new(jobs: impl Iterator<Item = Job<T>> + Send + 'static, pace: Pace) -> Self {
        let jobs: Box<dyn Iterator<Item = Job<T>> + Send> = Box::new(jobs);
        let state = State {
            jobs: jobs.peekable(),
            ahead: VecDeque::new(),
            consumed: 0,
            idle_workers: 0,
            consumer_waits: false,
            stopped: false,
        };
        let shared =
            Shared { pace, state: Mutex::new(state), has_room: Condvar::new(), has_result: Condvar::new() };
        Self { shared: Arc::new(shared), threads: Vec::new() }
    }

    fn start_threads(&mut self) {
        for _ in self.threads.len()..self.shared.pace.workers {
            let shared = self.shared.clone();
            // With no thread to be had, the consumer does the work.
            self.threads
                .extend(thread::Builder::new().name("dtype-read".into()).spawn(move || shared.work()).ok());
        }
    }
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next job and its number, if there is one and room for its result.
    fn claim(&self, state: &mut State<T>) -> Option<(usize, Job<T>)> {
        let (ahead, bytes) = (
            state.ahead.len(),
            state.ahead.iter().fold(0usize, |sum, (weight, _)| sum.saturating_add(*weight)),
        );
        let has_room = |job: &Job<T>| {
            ahead < 2
                || ahead < self.pace.most_jobs_ahead
                    && bytes.saturating_add(job.weight) <= self.pace.most_bytes_ahead
        };
        let job = state.jobs.next_if(has_room)?;
        state.ahead.push_back((job.weight, None));
        Some((state.consumed + ahead, job))
    }

    fn run(&self, (number, job): (usize, Job<T>)) -> MutexGuard<'_, State<T>> {
        let result = panic::catch_unwind(AssertUnwindSafe(job.run));
        let mut state = self.lock();
        let position = number - state.consumed;
        state.ahead[position].1 = Some(result);
        if position == 0 && state.consumer_waits {
            self.has_result.notify_one();
        }
        state
    }

    fn work(&self) {
        let mut state = self.lock();
        while !state.stopped && state.jobs.peek().is_some() {
            if let Some(claim) = self.claim(&mut state) {
                if state.idle_workers > 0 {
                    self.has_room.notify_one();
                }
                drop(state);
                state = self.run(claim);
            } else {
                state.idle_workers += 1;
                state = self.has_room.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle_workers -= 1;
            }
        }
    }
}

impl<T: Send + 'static> Iterator for Pipeline<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let shared = self.shared.clone();
        let mut state = shared.lock();
        if state.consumed == 0 && !shared.pace.consumer_helps {
            self.start_threads();
        }
        loop {
            if let Some(result) = state.ahead.front_mut().and_then(|(_, result)| result.take()) {
                state.ahead.pop_front();
                state.consumed += 1;
                if state.idle_workers > 0 {
                    shared.has_room.notify_one();
                }
                drop(state);
                return Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)));
            }
            if state.ahead.is_empty() {
                state.jobs.peek()?;
            }
            if (shared.pace.consumer_helps || self.threads.is_empty())
                && let Some(claim) = shared.claim(&mut state)
            {
                // A single job is not worth a thread.
                let starts_threads = claim.0 == 0 && state.jobs.peek().is_some();
                drop(state);
                if starts_threads {
                    self.start_threads();
                }
                state = shared.run(claim);
            } else {
                state.consumer_waits = true;
                state = shared.has_result.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.consumer_waits = false;
            }
        }
    }
}

impl<T> Drop for Pipeline<T> {
    fn drop(&mut self) {
        self.shared.lock().stopped = true;
        self.shared.has_room.notify_all();
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
