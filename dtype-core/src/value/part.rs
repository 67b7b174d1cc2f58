//! One buffer with several owners, each of whom may change its own bytes.

#![expect(unsafe_code, reason = "`split_at_mut` has no form whose halves own their memory")]

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use super::Buffer;

/// Bytes of a [`Buffer`] that nothing else reads or writes. The buffer lives until its last part is dropped.
pub struct BufferPart {
    bytes: NonNull<[u8]>,
    _whole: Arc<Whole>,
}

struct Whole(Option<(Buffer, Recycle)>);

type Recycle = Box<dyn FnOnce(Buffer) + Send + Sync>;

// SAFETY: a part is the only way to its bytes, as a `Box<[u8]>` is, and `Whole` is `Send` and `Sync`.
unsafe impl Send for BufferPart {}
// SAFETY: as above.
unsafe impl Sync for BufferPart {}

impl Buffer {
    /// A part for each of `ranges`. `recycle` gets the buffer when all parts have been dropped.
    ///
    /// # Panics
    /// Panics if the ranges overlap, descend or go past the end.
    pub fn into_parts(
        mut self,
        ranges: impl IntoIterator<Item = Range<usize>>,
        recycle: impl FnOnce(Self) + Send + Sync + 'static,
    ) -> Vec<BufferPart> {
        let (mut rest, mut end) = (self.bytes_mut(), 0);
        let split = |range: Range<usize>| {
            let start = range.start.checked_sub(end).expect("the ranges ascend");
            let own;
            (own, rest) = std::mem::take(&mut rest)[start..].split_at_mut(range.len());
            end = range.start + own.len();
            NonNull::from(own)
        };
        let slices = Vec::from_iter(ranges.into_iter().map(split));
        let whole = Arc::new(Whole(Some((self, Box::new(recycle)))));
        slices.into_iter().map(|bytes| BufferPart { bytes, _whole: whole.clone() }).collect()
    }
}

impl From<Buffer> for BufferPart {
    fn from(buffer: Buffer) -> Self {
        let all = 0..buffer.bytes().len();
        buffer.into_parts([all], drop).swap_remove(0)
    }
}

impl Deref for BufferPart {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `_whole` keeps the heap memory alive and never touches it, and no other part overlaps this one.
        unsafe { self.bytes.as_ref() }
    }
}

impl DerefMut for BufferPart {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { self.bytes.as_mut() }
    }
}

impl std::fmt::Debug for BufferPart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "BufferPart({} bytes)", self.len())
    }
}

impl Drop for Whole {
    fn drop(&mut self) {
        if let Some((buffer, recycle)) = self.0.take() {
            recycle(buffer);
        }
    }
}
