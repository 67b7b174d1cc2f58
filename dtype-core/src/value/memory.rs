//! Bulk copies into vectors.

#![expect(
    unsafe_code,
    reason = "filling spare capacity, regrouping a vector, cache control and `madvise` have no safe form"
)]

use std::mem::MaybeUninit;

use bytemuck::Pod;

use crate::{Error, Result, err};

/// Appends `bytes`, which may lie at any address, as whole `T`s.
#[inline]
pub fn append<T: Pod>(vec: &mut Vec<T>, bytes: &[u8]) {
    let count = bytes.len() / size_of::<T>();
    reserve(vec, count);
    // SAFETY: `reserve` made room for `count` more elements, `bytes` has at least that many bytes
    // and cannot overlap spare capacity that we borrow mutably, and any bytes are a valid `Pod`.
    unsafe {
        let end = vec.as_mut_ptr().add(vec.len()).cast::<u8>();
        end.copy_from_nonoverlapping(bytes.as_ptr(), count * size_of::<T>());
        vec.set_len(vec.len() + count);
    }
}

/// Bytes that have not been written yet.
pub(crate) type Spare = [MaybeUninit<u8>];

/// Writes as many of `items` as fit, and gives their bytes.
#[inline(always)]
pub(crate) fn write_spare<T: Pod>(spare: &mut Spare, items: impl Iterator<Item = T>) -> &[u8] {
    let mut written = 0;
    for (slot, item) in spare.chunks_exact_mut(size_of::<T>()).zip(items) {
        written += slot.write_copy_of_slice(bytemuck::bytes_of(&item)).len();
    }
    // SAFETY: the loop wrote that many bytes from the start.
    unsafe { spare[..written].assume_init_ref() }
}

/// Appends what `write` puts at the start of the spare capacity and returns. False if that is `None`.
#[inline]
pub(super) fn append_with<T: Pod>(vec: &mut Vec<T>, write: impl FnOnce(&mut Spare) -> Option<&[u8]>) -> bool {
    let spare = vec.spare_capacity_mut();
    let (start, room) = (spare.as_mut_ptr().cast::<MaybeUninit<u8>>(), size_of_val(spare));
    // SAFETY: these are the bytes of `spare`, which is not used again.
    let Some(written) = write(unsafe { std::slice::from_raw_parts_mut(start, room) }) else { return false };
    assert!(written.as_ptr().addr() == start.addr() && written.len() <= room, "the spare bytes were written");
    let len = vec.len() + written.len() / size_of::<T>();
    // SAFETY: a `&[u8]` of the new elements shows that they are initialised, and any bytes are a valid `Pod`.
    unsafe { vec.set_len(len) };
    true
}

/// Up to this many bytes are copied by [`copy_short`] without a call to `memcpy`.
pub const SHORT: usize = 32;

/// Copies `len` bytes, and where both sides have room for [`SHORT`], maybe more.
#[inline(always)]
pub fn copy_short(source: &[u8], len: usize, target: &mut [u8]) {
    // Not inlined, or the compiler merges both arms into one call to `memcpy`.
    #[inline(never)]
    fn copy_long(source: &[u8], target: &mut [u8]) {
        target[..source.len()].copy_from_slice(source);
    }
    match (source.first_chunk::<SHORT>(), target.first_chunk_mut::<SHORT>()) {
        (Some(source), Some(target)) if len <= SHORT => *target = *source,
        _ => copy_long(&source[..len], target),
    }
}

/// The bytes of a cache line.
const LINE: usize = 64;

/// Starts loading the first few hundred of `bytes` into the cache.
#[inline]
pub fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for byte in bytes.iter().step_by(LINE).take(8).chain(bytes.last()) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a prefetch accesses no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (bytes, LINE);
}

/// For each of `moves`, copies that cell of `size` bytes of `source` to that cell of `target`, which is not read soon.
///
/// # Panics
/// Panics if a cell is out of bounds.
pub fn scatter(
    source: &[u8],
    target: &mut [u8],
    size: usize,
    moves: impl Iterator<Item = (usize, usize)> + Clone,
) {
    let mut ahead = moves.clone().skip(6);
    #[cfg(target_arch = "x86_64")]
    if size >= 4 * LINE {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        // An ordinary store first reads its cache line from memory. Whole lines are written past the cache instead.
        for (from, to) in moves {
            if let Some((_, later)) = ahead.next() {
                [0, size - 1].into_iter().for_each(|end| prefetch(&target[later * size + end..][..1]));
            }
            let (source, target) = (&source[from * size..][..size], &mut target[to * size..][..size]);
            let head = target.as_ptr().addr().wrapping_neg() % LINE;
            let ((lines, tail), (target_head, target)) =
                (source[head..].as_chunks::<LINE>(), target.split_at_mut(head));
            let (target_lines, target_tail) = target.as_chunks_mut::<LINE>();
            for (target, line) in target_lines.iter_mut().zip(lines) {
                for (target, part) in target.as_chunks_mut::<16>().0.iter_mut().zip(line.as_chunks::<16>().0)
                {
                    // SAFETY: both are 16 bytes, and `target` is aligned to that. The fence comes before anyone reads them.
                    unsafe {
                        _mm_stream_si128(target.as_mut_ptr().cast(), _mm_loadu_si128(part.as_ptr().cast()))
                    };
                }
            }
            target_head.copy_from_slice(&source[..head]);
            target_tail.copy_from_slice(tail);
        }
        // SAFETY: every x86-64 has SSE.
        return unsafe { _mm_sfence() };
    }
    for (from, to) in moves {
        ahead.next().inspect(|(_, later)| prefetch(&target[later * size..][..size]));
        target[to * size..][..size].copy_from_slice(&source[from * size..][..size]);
    }
}

/// A copy of `bytes`, which may lie at any address, as whole `T`s.
#[inline]
pub(crate) fn copy_of<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut vec = Vec::with_capacity(bytes.len() / size_of::<T>());
    prefer_huge_pages(&mut vec);
    append(&mut vec, bytes);
    vec
}

/// `count * N` items as `count` arrays, in the same allocation.
///
/// # Panics
/// Panics if there are more or fewer.
#[inline]
pub(crate) fn into_arrays<T, const N: usize>(items: Vec<T>, count: usize) -> Vec<[T; N]> {
    assert_eq!(count.checked_mul(N), Some(items.len()), "the items fill the arrays");
    let arrays = std::ptr::slice_from_raw_parts_mut(Box::into_raw(items.into_boxed_slice()).cast(), count);
    // SAFETY: the box held `count * N` items. `count` arrays of `N` are those same items, with the same
    // size and alignment, so the new box owns and frees exactly what the old one did.
    unsafe { Box::<[[T; N]]>::from_raw(arrays) }.into_vec()
}

/// `Vec::reserve`, asking for huge pages if the vector is large.
#[inline]
pub fn reserve<T>(vec: &mut Vec<T>, additional: usize) {
    if vec.capacity() - vec.len() < additional {
        vec.reserve(additional);
        prefer_huge_pages(vec);
    }
}

/// `count` zeros, asking for huge pages if they are many.
pub(crate) fn zeroed<T: Pod>(count: usize) -> Vec<T> {
    let mut vec = bytemuck::zeroed_vec(count);
    prefer_huge_pages(&mut vec);
    vec
}

/// `count` zeros, for a size that a file claims: running out of memory is an error, not an abort.
pub fn try_zeroed<T: Pod>(count: usize) -> Result<Vec<T>> {
    let mut vec = bytemuck::try_zeroed_vec(count).map_err(|()| out_of_memory::<T>(count))?;
    prefer_huge_pages(&mut vec);
    Ok(vec)
}

/// [`reserve`] for a size that a file claims.
#[inline]
pub fn try_reserve<T>(vec: &mut Vec<T>, additional: usize) -> Result<()> {
    if vec.capacity() - vec.len() < additional {
        vec.try_reserve(additional).map_err(|_| out_of_memory::<T>(additional))?;
        prefer_huge_pages(vec);
    }
    Ok(())
}

/// The first `len` bytes of `scratch`, which only ever grows. Fresh zeros are not touched until
/// they are written, so a false claim costs no memory.
pub fn scratch_slice(scratch: &mut Vec<u8>, len: usize) -> Result<&mut [u8]> {
    if scratch.len() < len {
        *scratch = Vec::new();
        *scratch = try_zeroed(len.saturating_add(len / 8))?;
    }
    Ok(&mut scratch[..len])
}

#[cold]
fn out_of_memory<T>(count: usize) -> Error {
    let bytes = count.saturating_mul(size_of::<T>());
    err!(Limit, "there is no memory for {bytes} bytes")
}

/// Filling fresh memory costs mostly page faults, and a huge page takes one where small ones take 512.
#[inline]
fn prefer_huge_pages<T>(vec: &mut Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let bytes = vec.capacity() * size_of::<T>();
    if bytes >= 2 * HUGE_PAGE {
        #[cfg(target_os = "linux")]
        {
            use rustix::mm::{Advice, madvise};

            // Whole pages from the allocation's first, so that the mapping is not split and can
            // still be grown in place.
            let before = vec.as_ptr().addr() % rustix::param::page_size();
            let start = vec.as_mut_ptr().wrapping_byte_sub(before);
            // SAFETY: every page of the range holds part of the vector's allocation, and this
            // advice changes neither contents nor validity. A refusal only costs speed.
            _ = unsafe { madvise(start.cast(), before + bytes, Advice::LinuxHugepage) };
        }
    }
}
