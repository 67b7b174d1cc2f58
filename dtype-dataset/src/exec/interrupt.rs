//! Ending waits early.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use dtype_core::{Result, err};

/// How often a wait looks whether it should end.
pub(super) const POLL: Duration = Duration::from_millis(50);

/// Once it is raised, each wait of the threads that share it fails.
#[derive(Clone, Default)]
pub(super) struct Flag(Arc<AtomicBool>);

struct Watch {
    flag: Flag,
    /// The caller's function, and when it was last asked.
    caller: Option<(Rc<dyn Fn() -> bool>, Instant)>,
}

thread_local!(static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) });

/// Runs `work`, and calls `should_stop` on this thread about 20 times a second while `work` reads or waits
/// for a dataset. Once that returns true, the read or wait fails with the kind
/// [`Interrupted`](dtype_core::ErrorKind::Interrupted).
///
/// An iterator that was interrupted can go on. A writer has lost the rows since its last commit.
pub fn interruptible<T>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    watched(Watch { flag: Flag::default(), caller: Some((Rc::new(should_stop), Instant::now())) }, work)
}

fn watched<T>(watch: Watch, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let _outer = Restore(WATCH.replace(Some(watch)));
    work()
}

impl Flag {
    /// That of this thread, for the threads that work for it.
    pub(super) fn current() -> Self {
        WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.flag.clone())).unwrap_or_default()
    }

    pub(super) fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        watched(Watch { flag: self.clone(), caller: None }, work)
    }

    fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Fails if this thread's work should stop.
pub(crate) fn checkpoint() -> Result<()> {
    let due = WATCH.with_borrow_mut(|watch| {
        let Watch { flag, caller } = watch.as_mut()?;
        let due = caller.as_mut().filter(|(_, asked)| asked.elapsed() >= POLL).map(|(should_stop, asked)| {
            *asked = Instant::now();
            should_stop.clone()
        });
        Some((flag.clone(), due))
    });
    let Some((flag, should_stop)) = due else { return Ok(()) };
    if !flag.0.load(Ordering::Relaxed) && !should_stop.is_some_and(|should_stop| should_stop()) {
        return Ok(());
    }
    flag.raise();
    Err(err!(Interrupted, "interrupted"))
}

/// The next message; `None` once all senders are gone.
pub(crate) fn receive<T>(receiver: &Receiver<T>) -> Result<Option<T>> {
    loop {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => checkpoint()?,
            received => return Ok(received.ok()),
        }
    }
}

pub(crate) fn sleep(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        thread::sleep(left.min(POLL));
        checkpoint()?;
    }
    Ok(())
}

/// A thread whose waits can be ended from outside.
pub(crate) struct Worker<T> {
    thread: JoinHandle<T>,
    flag: Flag,
    /// Disconnects when the work is over.
    ended: Receiver<()>,
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn start(name: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<Self> {
        let (flag, (running, ended)) = (Flag::default(), mpsc::channel());
        let own = flag.clone();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let _running = running;
            own.watch(work)
        })?;
        Ok(Self { thread, flag, ended })
    }
}

impl<T> Worker<T> {
    pub(crate) fn stop(&self) {
        self.flag.raise();
    }

    /// Waits for the thread, and stops it if this one is interrupted.
    pub(crate) fn join(self) -> thread::Result<T> {
        if receive(&self.ended).is_err() {
            self.stop();
        }
        self.thread.join()
    }
}
