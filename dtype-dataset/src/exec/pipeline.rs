//! Runs jobs ahead of a consumer, in bounded memory, and gives their results in order.

use std::collections::VecDeque;
use std::iter::{Fuse, Peekable};
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use dtype_core::Result;

use super::interrupt::POLL;
use super::process::Process;
use super::{Worker, checkpoint, cores, lock, read_ahead_bytes, runtime};

/// So many pipelines can use their whole read-ahead at once. More share that much memory.
const FULL_PIPELINES: usize = 4;

/// Work for any thread.
pub struct Job<'j, T> {
    /// About how many bytes the result holds.
    pub bytes: usize,
    /// Makes the result.
    pub run: Box<dyn FnOnce() -> Result<T> + Send + 'j>,
}

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) workers: usize,
    /// Whether the consumer runs a job when it would else wait.
    pub(crate) consumer_helps: bool,
    pub(crate) most_jobs_ahead: usize,
    /// Two jobs may always be ahead, whatever their size.
    pub(crate) most_bytes_ahead: usize,
}

/// Runs `jobs` on all cores, and hands their results to `consume` on this thread, in order, until it breaks.
///
/// # Errors
/// Ends at the first job or call of `consume` that fails.
pub fn in_order<'j, T: Send>(
    jobs: impl Iterator<Item = Job<'j, T>> + Send + 'j,
    mut consume: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let workers = cores();
    let pace = Pace {
        workers,
        consumer_helps: false,
        most_jobs_ahead: 2 * workers + 2,
        most_bytes_ahead: read_ahead_bytes(workers),
    };
    let queue = Queue::new(jobs, pace);
    thread::scope(|scope| {
        let start = |_: &usize| {
            thread::Builder::new().name("dtype-work".into()).spawn_scoped(scope, || queue.work()).is_ok()
        };
        let is_alone = (0..workers).filter(start).count() == 0;
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            while let Some(result) = queue.next(is_alone, &mut || ())
                && consume(result?)?.is_continue()
            {}
            Ok(())
        }));
        queue.stop();
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// [`in_order`] as an iterator. A job's panic is resumed in the consumer, and dropping it ends its threads.
pub(crate) struct Pipeline<T> {
    queue: Arc<Queue<'static, T>>,
    threads: Vec<Worker<()>>,
    /// `None` until the first result is asked for.
    owner: Option<Process>,
}

impl<T: Send + 'static> Pipeline<T> {
    pub(crate) fn new(jobs: impl Iterator<Item = Job<'static, T>> + Send + 'static, pace: Pace) -> Self {
        Self { queue: Arc::new(Queue::new(jobs, pace)), threads: Vec::new(), owner: None }
    }
}

impl<T: Send + 'static> Iterator for Pipeline<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let Self { queue, threads, owner } = self;
        if let Err(error) = owner.get_or_insert_with(Process::current).require("iterator") {
            return Some(Err(error));
        }
        let start_threads = |threads: &mut Vec<_>| {
            for _ in threads.len()..queue.pace.workers {
                let queue = queue.clone();
                threads.extend(Worker::start("dtype-read", move || queue.work()).ok());
            }
        };
        if !queue.pace.consumer_helps {
            start_threads(threads);
        }
        // If no thread could be started, the consumer does all the work.
        queue.next(queue.pace.consumer_helps || threads.is_empty(), &mut || start_threads(threads))
    }
}

impl<T> Drop for Pipeline<T> {
    fn drop(&mut self) {
        if self.owner.is_some_and(|owner| owner != Process::current()) {
            // A forked child has neither the threads nor a sound copy of what they were working on.
            return std::mem::forget((std::mem::take(&mut self.threads), self.queue.clone()));
        }
        self.queue.stop();
        self.threads.iter().for_each(Worker::stop);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

type Jobs<'j, T> = Peekable<Fuse<Box<dyn Iterator<Item = Job<'j, T>> + Send + 'j>>>;

struct Queue<'j, T> {
    pace: Pace,
    /// Apart from `state`, so that making the next job keeps nobody from finished results.
    jobs: Mutex<Jobs<'j, T>>,
    state: Mutex<State<T>>,
    /// Wakes the worker that holds `jobs` and waits for room.
    has_room: Condvar,
    /// Wakes the consumer.
    has_news: Condvar,
}

struct State<T> {
    /// The bytes and the result of each job that was started and is not yet consumed.
    ahead: VecDeque<(usize, Option<thread::Result<Result<T>>>)>,
    consumed: usize,
    /// No more jobs will be started.
    is_closed: bool,
}

impl<'j, T> Queue<'j, T> {
    fn new(jobs: impl Iterator<Item = Job<'j, T>> + Send + 'j, pace: Pace) -> Self {
        let jobs: Box<dyn Iterator<Item = _> + Send> = Box::new(jobs);
        let state = Mutex::new(State { ahead: VecDeque::new(), consumed: 0, is_closed: false });
        Self {
            pace,
            jobs: Mutex::new(jobs.fuse().peekable()),
            state,
            has_room: Condvar::new(),
            has_news: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        lock(&self.state)
    }

    fn stop(&self) {
        self.lock().is_closed = true;
        self.has_room.notify_all();
    }

    fn is_full(&self, state: &State<T>, job_bytes: usize) -> bool {
        let Pace { most_jobs_ahead, most_bytes_ahead, .. } = self.pace;
        let bytes = state.ahead.iter().fold(job_bytes, |sum, (bytes, _)| sum + bytes);
        let in_process = runtime().bytes_ahead.load(Ordering::Relaxed) + job_bytes;
        let is_over = bytes > most_bytes_ahead || in_process > FULL_PIPELINES * most_bytes_ahead;
        state.ahead.len() >= 2 && (state.ahead.len() >= most_jobs_ahead || is_over)
    }

    /// Runs the next job. False if there is none, or no room for it and the caller `may_wait` not.
    /// `has_more` is called before the first job is run, if there is a second.
    fn run_next(
        &self,
        mut jobs: MutexGuard<'_, Jobs<'j, T>>,
        may_wait: bool,
        has_more: &mut dyn FnMut(),
    ) -> bool {
        // A panic while a job is made reaches the consumer in that job's place.
        let peeked = panic::catch_unwind(AssertUnwindSafe(|| jobs.peek().map(|job| job.bytes.min(1 << 48))));
        let mut state = self.lock();
        let Ok(Some(bytes)) = peeked else {
            state.ahead.extend(peeked.err().map(|payload| (0, Some(Err(payload)))));
            state.is_closed = true;
            self.has_news.notify_one();
            return false;
        };
        while may_wait && !state.is_closed && self.is_full(&state, bytes) {
            state = self.has_room.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        if state.is_closed || !may_wait && self.is_full(&state, bytes) {
            return false;
        }
        let (job, number) = (jobs.next().expect("it was peeked"), state.consumed + state.ahead.len());
        let is_first_of_many = !may_wait && number == 0 && jobs.peek().is_some();
        state.ahead.push_back((bytes, None));
        runtime().bytes_ahead.fetch_add(bytes, Ordering::Relaxed);
        drop((jobs, state));
        if is_first_of_many {
            has_more();
        } else if self.pace.consumer_helps {
            self.has_news.notify_one();
        }
        let result = panic::catch_unwind(AssertUnwindSafe(job.run));
        let mut state = self.lock();
        let position = number - state.consumed;
        state.ahead[position].1 = Some(result);
        if position == 0 {
            self.has_news.notify_one();
        }
        true
    }

    fn work(&self) {
        while let jobs = lock(&self.jobs)
            && !self.lock().is_closed
            && self.run_next(jobs, true, &mut || ())
        {}
    }

    /// The next result. With `helps`, this thread runs jobs while it waits.
    fn next(&self, helps: bool, has_more: &mut dyn FnMut()) -> Option<Result<T>> {
        let mut may_help = helps;
        loop {
            if let Err(error) = checkpoint() {
                return Some(Err(error));
            }
            let mut state = self.lock();
            if let Some((bytes, Some(result))) = state.ahead.pop_front_if(|(_, result)| result.is_some()) {
                state.consumed += 1;
                drop(state);
                runtime().bytes_ahead.fetch_sub(bytes, Ordering::Relaxed);
                self.has_room.notify_one();
                return Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)));
            }
            if state.is_closed && state.ahead.is_empty() {
                return None;
            }
            if may_help
                && !state.is_closed
                && let Ok(jobs) = self.jobs.try_lock()
            {
                drop(state);
                may_help = self.run_next(jobs, false, has_more);
            } else {
                drop(self.has_news.wait_timeout(state, POLL));
                may_help = helps;
            }
        }
    }
}

impl<T> Drop for Queue<'_, T> {
    fn drop(&mut self) {
        runtime()
            .bytes_ahead
            .fetch_sub(self.lock().ahead.iter().map(|(bytes, _)| bytes).sum(), Ordering::Relaxed);
    }
}
