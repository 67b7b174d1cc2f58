//! A small cache that threads share, so that each thing is loaded once while it is in use.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use dtype_core::{ErrorKind, Result};

use crate::exec::lock;

/// A row group, and a page's file offset or a leaf's column number.
pub(crate) type Key = (usize, u64);

pub(crate) struct Cache<V> {
    most_bytes: usize,
    /// This many entries are kept whatever their size, or readers of large entries would evict each other's.
    least_entries: usize,
    state: Mutex<State<V>>,
}

struct State<V> {
    slots: foldhash::HashMap<Key, Arc<OnceLock<Result<Arc<V>>>>>,
    oldest_first: VecDeque<(Key, usize)>,
    bytes: usize,
}

impl<V> Cache<V> {
    pub(crate) fn new(most_bytes: usize, least_entries: usize) -> Self {
        Self {
            most_bytes,
            least_entries,
            state: Mutex::new(State { slots: Default::default(), oldest_first: VecDeque::new(), bytes: 0 }),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<V>> {
        lock(&self.state)
    }

    pub(crate) fn contains(&self, key: Key) -> bool {
        self.lock().slots.contains_key(&key)
    }

    /// On a miss, `load` gives the value and its size in bytes. Errors are not cached, since they may be transient.
    pub(crate) fn get(&self, key: Key, load: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        let slot = self.lock().slots.entry(key).or_default().clone();
        let mut load = Some(load);
        let loaded = slot.get_or_init(|| {
            let (value, weight) =
                load.take().expect("it runs once")().inspect_err(|_| _ = self.lock().slots.remove(&key))?;
            let weight = weight + 256;
            let mut state = self.lock();
            state.oldest_first.push_back((key, weight));
            state.bytes += weight;
            while state.bytes > self.most_bytes
                && state.oldest_first.len() > self.least_entries
                && let Some((key, weight)) = state.oldest_first.pop_front()
            {
                state.slots.remove(&key);
                state.bytes -= weight;
            }
            Ok(Arc::new(value))
        });
        match (loaded, load) {
            // It was another reader that was interrupted.
            (Err(error), Some(load)) if error.kind() == ErrorKind::Interrupted => self.get(key, load),
            _ => loaded.clone(),
        }
    }
}
