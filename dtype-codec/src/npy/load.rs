//! Reading large arrays into fresh memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread;

use dtype_core::raw::Buffer;
use dtype_core::{DType, FieldType, Result};

use super::header::{Header, PREFIX_LEN};
use super::read::Payload;
use super::typed;
use crate::Limits;
use crate::budget::Budget;

/// From this size on, the allocator always maps fresh pages, and threads save more than they cost to start.
pub(super) const PARALLEL_BYTES: usize = 32 << 20;

/// A new buffer of `len` bytes, filled by calling `fill` with each part and its offset. Large buffers use several
/// threads, since the kernel takes longer to zero a fresh page than a copy takes to fill it.
pub(super) fn filled(
    dtype: DType,
    len: usize,
    fill: impl Fn(usize, &mut [u8]) -> Result<()> + Sync,
) -> Result<Buffer> {
    const PART: usize = 4 << 20;
    const MOST_THREADS: usize = 4;
    let mut buffer = Buffer::try_zeroed(dtype, len)?;
    let parts = Mutex::new(buffer.bytes_mut().chunks_mut(PART).enumerate());
    let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).try_for_each(|(index, part)| fill(index * PART, part));
    let threads =
        if len < PARALLEL_BYTES { 1 } else { thread::available_parallelism().map_or(1, usize::from) };
    thread::scope(|scope| {
        // If no thread can be started, the calling thread does all the work.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others = Vec::from_iter((1..threads.min(MOST_THREADS)).filter_map(start));
        work()?;
        others
            .into_iter()
            .try_for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(buffer)
}

pub(super) fn load<T: for<'a> FieldType<'a>>(path: &Path, limits: &Limits) -> Result<T> {
    /// Up to this size, one read and a copy are faster than separate reads of the prefix, header and data.
    const SMALL: u64 = 32 << 10;
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let len = metadata.len();
    if !metadata.is_file() || len <= SMALL {
        let mut bytes = Vec::with_capacity(len.min(SMALL) as usize + 1);
        (&file).take(u64::MAX).read_to_end(&mut bytes)?;
        return super::decode_with(&bytes, limits);
    }
    let header = header(&file, len, limits)?;
    typed::decode(&header, &mut Budget::new(limits, len), |dtype| {
        let fill =
            |start, part: &mut [u8]| Ok(crate::file::read_at(&file, (header.len + start) as u64, part)?);
        filled(dtype, header.data_len, fill).map(Payload::Owned)
    })
}

/// The header of a file of `len` bytes, which must hold that array and nothing else.
pub(super) fn header(file: &File, len: u64, limits: &Limits) -> Result<Header> {
    let start = |count: usize| {
        let mut bytes = vec![0; count];
        crate::file::read_at(file, 0, &mut bytes).map(|()| bytes)
    };
    let header_len = Header::len_of(&start(len.min(PREFIX_LEN as u64) as usize)?, len, limits)?;
    let header = Header::parse(&start(header_len)?, limits)?;
    header.check_len(len).map(|()| header)
}
