//! Rides out outages and stalled requests.
//!
//! `object_store`'s own retries cannot tell an outage from a wrong endpoint, and do not cover a listing that breaks
//! off. We use them only to resume the body of a ranged read.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use dtype_core::Result;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use tokio::sync::OnceCell;

use crate::exec::{PerProcess, lock};
use crate::store::network::Network;
use crate::store::random;

/// How long a request is retried if the host has never answered, or its outage has outlasted `retry_for`.
const BRIEFLY: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
pub(super) struct Retries {
    retry_for: Duration,
    stall_timeout: Duration,
}

impl Retries {
    pub(super) fn new(network: &Network) -> Self {
        Self { retry_for: network.retry_for, stall_timeout: network.stall_timeout }
    }

    /// `object_store`'s retry settings, for resuming a ranged read whose body breaks off.
    pub(super) fn body_retry_config(&self) -> RetryConfig {
        let backoff = BackoffConfig { max_backoff: LONGEST_PAUSE, ..BackoffConfig::default() };
        RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: self.retry_for }
    }
}

impl HttpConnector for Retries {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let reads = options.clone().with_read_timeout(self.stall_timeout);
        Ok(HttpClient::new(RetryingClient {
            reads: ReqwestConnector::default().connect(&reads)?,
            uploads: OnceCell::new(),
            options: options.clone(),
            retries: self.clone(),
        }))
    }
}

/// What this process has seen of a host.
#[derive(Default)]
struct Host {
    has_answered: bool,
    /// The first and the latest failure since the last answer.
    outage: Option<(Instant, Instant)>,
    /// How long the latest upload took. The next one may take twice that, so that a slow link is not taken for a stall.
    upload_time: Duration,
}

fn with_host<T>(request: &HttpRequest, then: impl FnOnce(&mut Host) -> T) -> T {
    static HOSTS: PerProcess<Mutex<HashMap<String, Host>>> = PerProcess::new();
    let name = request.uri().authority().map(ToString::to_string).unwrap_or_default();
    then(lock(HOSTS.get(Mutex::default)).entry(name).or_default())
}

#[derive(Debug)]
struct RetryingClient {
    reads: HttpClient,
    /// Without the read timeout, which would also count the time that sending takes. Made on first use.
    uploads: OnceCell<HttpClient>,
    options: ClientOptions,
    retries: Retries,
}

impl RetryingClient {
    /// Sends `request` once. A retryable status is an error. `stalls` counts the earlier attempts that timed out.
    async fn attempt(&self, request: &HttpRequest, stalls: u32) -> Result<HttpResponse, HttpError> {
        let response = if request.body().is_empty() {
            self.reads.execute(request.clone()).await?
        } else {
            self.upload(request, stalls).await?
        };
        let status = response.status();
        let says_later = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504);
        if !says_later {
            with_host(request, |host| (host.has_answered, host.outage) = (true, None));
            if request.headers().contains_key("range") {
                return Ok(response);
            }
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        if !says_later {
            return Ok(HttpResponse::from_parts(head, body.into()));
        }
        // A proxy in front of a wrong endpoint also sends retryable statuses. Only a `<Code>` shows a real store.
        with_host(request, |host| host.has_answered |= memchr::memmem::find(&body, b"<Code>").is_some());
        Err(HttpError::new_boxed(HttpErrorKind::Request, format!("the store answered {status}").into()))
    }

    async fn upload(&self, request: &HttpRequest, stalls: u32) -> Result<HttpResponse, HttpError> {
        let connect = async || ReqwestConnector::default().connect(&self.options);
        let client = self.uploads.get_or_try_init(connect).await;
        let client = client.map_err(|error| HttpError::new(HttpErrorKind::InvalidRequest, error))?;
        let usual = with_host(request, |host| host.upload_time);
        let (limit, start) =
            (self.retries.stall_timeout.max(2 * usual).saturating_mul(1 << stalls.min(3)), Instant::now());
        let response = tokio::time::timeout(limit, client.execute(request.clone())).await;
        let response = response.map_err(|elapsed| HttpError::new(HttpErrorKind::Timeout, elapsed))??;
        with_host(request, |host| host.upload_time = start.elapsed());
        Ok(response)
    }

    /// Notes a failure of a request that was first sent at `start`, and says whether to try again.
    fn may_retry(&self, request: &HttpRequest, start: Instant) -> bool {
        let Retries { retry_for, stall_timeout } = self.retries;
        with_host(request, |host| {
            // Requests share one `retry_for` for each outage, or every cleanup request would wait that long again.
            let goes_on = |(_, latest): &(Instant, Instant)| {
                latest.elapsed() < stall_timeout.saturating_add(LONGEST_PAUSE)
            };
            let first = host.outage.filter(goes_on).map_or(start, |(first, _)| first);
            host.outage = Some((first, Instant::now()));
            start.elapsed() < BRIEFLY.min(retry_for)
                || host.has_answered && first.min(start).elapsed() < retry_for
        })
    }
}

#[async_trait::async_trait]
impl HttpService for RetryingClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (start, mut pause, mut stalls) = (Instant::now(), Duration::from_millis(100), 0);
        loop {
            let error = match self.attempt(&request, stalls).await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            if error.kind() == HttpErrorKind::InvalidRequest || !self.may_retry(&request, start) {
                // `object_store` does not retry errors of kind `Unknown`.
                return Err(HttpError::new(HttpErrorKind::Unknown, error));
            }
            stalls += u32::from(error.kind() == HttpErrorKind::Timeout);
            // Jitter, so that the ranks of a job do not all retry at once.
            tokio::time::sleep(pause / 2 + pause * (random().unwrap_or(0) % 64) / 128).await;
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }
}
