//! The latest result of a pure function.

use std::sync::Mutex;

pub(crate) struct Memo<K, V>(Mutex<Option<(K, V)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<K: PartialEq, V: Clone> Memo<K, V> {
    /// It never waits, since in a forked child the lock may be held by a thread that only the parent has.
    pub(crate) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Ok(mut latest) = self.0.try_lock() {
            match &*latest {
                Some((known, value)) if *known == key => return value.clone(),
                _ => *latest = None,
            }
        }
        let value = compute();
        if let Ok(mut latest) = self.0.try_lock() {
            *latest = Some((key, value.clone()));
        }
        value
    }
}
