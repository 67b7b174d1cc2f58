//! Reuse of large buffers, since filling fresh memory costs several times more than a copy.

use std::sync::{Arc, Mutex, Weak};

use dtype_core::raw::Buffer;
use dtype_core::{DType, Result};

use super::values::Values;
use crate::exec::{self, PerProcess, lock};

/// The allocator keeps smaller buffers itself.
const SMALLEST: usize = 32 << 10;

/// Buffers that dropped tables gave back.
#[derive(Debug)]
pub(crate) struct Pool {
    most_bytes: usize,
    /// In a window's pool: the bytes that have made way, and that no new buffer has taken yet.
    freed: Option<Mutex<usize>>,
    /// The latest last, since that one may still be in the cache.
    free: Mutex<Vec<(DType, Buffer)>>,
}

impl Pool {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, freed: None, free: Mutex::default() }
    }

    /// The pool for shuffle windows of `bytes`. It outlives its last user by a moment, so that the next epoch, of this
    /// reader or of another, finds its memory ready.
    pub(crate) fn for_windows(bytes: usize) -> Arc<Self> {
        static ALIVE: PerProcess<Mutex<Vec<Weak<Pool>>>> = PerProcess::new();
        let mut alive = lock(ALIVE.get(Mutex::default));
        alive.retain(|pool| pool.strong_count() > 0);
        alive.iter().filter_map(Weak::upgrade).find(|pool| pool.most_bytes == bytes).unwrap_or_else(|| {
            let pool = Arc::new(Self { freed: Some(Mutex::default()), ..Self::new(bytes) });
            alive.push(Arc::downgrade(&pool));
            exec::linger(pool.clone());
            pool
        })
    }

    /// A used buffer with room for `bytes`, and with its old contents.
    fn reuse(&self, dtype: DType, bytes: usize) -> Option<Buffer> {
        let mut free = (bytes >= SMALLEST).then(|| lock(&self.free))?;
        let fits = |(made_for, buffer): &(DType, Buffer)| {
            *made_for == dtype && (bytes..=2 * bytes).contains(&buffer.capacity())
        };
        free.iter().rposition(fits).map(|position| free.remove(position).1)
    }

    /// A buffer of `bytes` with any contents, for a caller that overwrites all of it.
    pub(crate) fn take_filled(&self, dtype: DType, bytes: usize) -> Result<Buffer> {
        if let Some(mut buffer) = self.reuse(dtype, bytes) {
            buffer.resize(bytes);
            return Ok(buffer);
        }
        self.make_way(bytes);
        Buffer::try_zeroed(dtype, bytes)
    }

    /// Frees old buffers for a new one of `bytes`, so that a window's pool and its users together do not grow.
    fn make_way(&self, bytes: usize) {
        let Some(freed) = self.freed.as_ref().filter(|_| bytes >= SMALLEST) else { return };
        let (mut freed, mut free) = (lock(freed), lock(&self.free));
        while *freed < bytes && !free.is_empty() {
            *freed += free.remove(0).1.capacity();
        }
        *freed = freed.saturating_sub(bytes);
    }

    /// An empty buffer that probably has room for `bytes`.
    pub(crate) fn take(&self, dtype: DType, bytes: usize) -> Buffer {
        if let Some(mut buffer) = self.reuse(dtype, bytes) {
            buffer.resize(0);
            return buffer;
        }
        self.make_way(bytes);
        let mut buffer = Buffer::new(dtype);
        // The size is an estimate, and whoever fills the buffer reports a lack of memory.
        _ = buffer.try_reserve(bytes.saturating_add(bytes / 8));
        buffer
    }

    /// Takes the buffer out of `values`, which is of no use afterwards.
    pub(crate) fn give(&self, values: &mut Values) {
        self.keep(values.dtype, std::mem::replace(&mut values.bytes, Buffer::new(values.dtype)));
    }

    /// Takes a buffer that was made for `dtype`.
    pub(crate) fn keep(&self, dtype: DType, buffer: Buffer) {
        if buffer.capacity() < SMALLEST {
            return;
        }
        // A forked child may drop a batch while the lock is held by a thread that only its parent has.
        let Ok(mut free) = self.free.try_lock() else { return };
        free.push((dtype, buffer));
        let mut held: usize = free.iter().map(|(_, buffer)| buffer.capacity()).sum();
        // Two of any size stay, so that very large rows are spared fresh memory too.
        while held > self.most_bytes && free.len() > 2 {
            held -= free.remove(0).1.capacity();
        }
    }
}
