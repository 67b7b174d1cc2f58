//! The Tokio runtime on which all requests run.
//!
//! Callers wait on a plain channel, so it does not matter whether they are themselves inside a runtime.

use std::sync::mpsc;

use dtype_core::{Error, Result, err};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{MOST_REQUESTS, cores, receive, runtime};

pub(super) struct NetworkThreads {
    tokio: tokio::runtime::Runtime,
    requests: Semaphore,
}

fn threads() -> Result<&'static NetworkThreads> {
    let start = || {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let tokio = builder.worker_threads(cores().min(16)).thread_name("dtype-net").enable_all().build()?;
        Ok(NetworkThreads { tokio, requests: Semaphore::new(MOST_REQUESTS) })
    };
    runtime().network.get_or_init(start).as_ref().map_err(Error::clone)
}

/// Waits until this process may start another request.
pub(crate) async fn request_permit() -> Option<SemaphorePermit<'static>> {
    threads().ok()?.requests.acquire().await.ok()
}

/// Work that is under way. It goes on if this is dropped.
pub(crate) struct Task<T>(mpsc::Receiver<Result<T>>);

impl<T: Send + 'static> Task<T> {
    pub(crate) fn start(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        threads()?.tokio.spawn(async move { _ = sender.send(work.await) });
        Ok(Self(receiver))
    }

    pub(crate) fn wait(self) -> Result<T> {
        receive(&self.0)?.ok_or_else(|| err!(Io, "the object store's client panicked"))?
    }
}

pub(crate) fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    Task::start(work)?.wait()
}
