//! How an object store is reached.

#[cfg(feature = "cloud")]
use std::sync::Arc;
use std::time::Duration;

/// How long to wait for an object store, and with which client. A local folder ignores it.
///
/// ```
/// use std::time::Duration;
/// use dtype::{Network, ReadOptions};
///
/// let options = ReadOptions::new().network(Network::new().retry_for(Duration::from_secs(600)));
/// assert!(options.open("no/such/folder").is_err());
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[cfg_attr(not(feature = "cloud"), expect(dead_code, reason = "only object stores wait"))]
pub struct Network {
    pub(super) retry_for: Duration,
    pub(super) stall_timeout: Duration,
    #[cfg(feature = "cloud")]
    pub(super) client: Option<Arc<dyn object_store::ObjectStore>>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            retry_for: Duration::from_secs(180),
            stall_timeout: Duration::from_secs(20),
            #[cfg(feature = "cloud")]
            client: None,
        }
    }
}

impl Network {
    /// The default choices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how long an outage of a store that has answered before is ridden out; 3 minutes by default.
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Sets how long a request may make no progress before it is sent again; 20 seconds by default.
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout, ..self }
    }

    /// Sends all requests through `client`, with its own credentials and retries. The URL may then have
    /// any scheme and bucket: in `mine://bucket/drive`, the client is asked for the keys below `drive`.
    #[cfg(feature = "cloud")]
    pub fn client(self, client: Arc<dyn object_store::ObjectStore>) -> Self {
        Self { client: Some(client), ..self }
    }
}
