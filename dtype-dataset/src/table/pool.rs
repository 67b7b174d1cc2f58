//! Reuse of large buffers, since filling fresh memory costs several times more than a copy.

use std::sync::Mutex;

use dtype_core::DType;
use dtype_core::raw::Buffer;

use super::values::Values;
use crate::exec::lock;

/// The allocator keeps smaller buffers itself.
const SMALLEST: usize = 32 << 10;

/// Buffers that dropped tables gave back.
#[derive(Debug)]
pub(crate) struct Pool {
    most_bytes: usize,
    /// The latest last, since that one may still be in the cache.
    free: Mutex<Vec<(DType, Buffer)>>,
}

impl Pool {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, free: Mutex::default() }
    }

    /// An empty buffer that probably has room for `bytes`.
    pub(crate) fn take(&self, dtype: DType, bytes: usize) -> Buffer {
        if bytes >= SMALLEST {
            let mut free = lock(&self.free);
            let fits = |(made_for, buffer): &(DType, Buffer)| {
                *made_for == dtype && (bytes..=2 * bytes).contains(&buffer.capacity())
            };
            if let Some(position) = free.iter().rposition(fits) {
                return free.remove(position).1;
            }
        }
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
    pub(crate) fn keep(&self, dtype: DType, mut buffer: Buffer) {
        if buffer.capacity() < SMALLEST {
            return;
        }
        buffer.resize(0);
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
