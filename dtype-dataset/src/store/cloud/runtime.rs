//! The Tokio runtime on which all requests run.
//!
//! It is ours, and callers wait on a plain channel. So it does not matter whether they are
//! themselves inside a runtime, or of which flavour.

use std::sync::{LazyLock, mpsc};

use dtype_core::{Error, ErrorKind, Result};
use tokio::runtime::{Builder, Runtime};

use crate::workers;

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    let threads = workers::cores().min(16);
    Ok(Builder::new_multi_thread().worker_threads(threads).thread_name("dtype-net").enable_all().build()?)
});

/// Work that is under way. It goes on if this is dropped.
pub(super) struct Task<T>(mpsc::Receiver<Result<T>>);

impl<T: Send + 'static> Task<T> {
    pub(super) fn start(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        RUNTIME.as_ref().map_err(Error::clone)?.spawn(async move { _ = sender.send(work.await) });
        Ok(Self(receiver))
    }

    pub(super) fn wait(self) -> Result<T> {
        self.0.recv().map_err(|_| Error::new(ErrorKind::Io, "the object store's client panicked"))?
    }
}

pub(super) fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    Task::start(work)?.wait()
}
