//! The directory of an archive. It has no checksum, so it is checked against the local headers.

use std::fmt::Display;

use dtype_core::{Error, Result};

use super::{
    CENTRAL_HEADER, CENTRAL_HEADER_LEN, END, END_64, END_64_LOCATOR, LOCAL_HEADER, LOCAL_HEADER_LEN,
    SEE_ZIP64, ZIP64_FIELD, is_archive,
};
use crate::bytes::malformed;

/// A file in an archive.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) name: &'a [u8],
    /// Where its local header starts.
    pub(crate) offset: u64,
    /// The size that it claims to have once inflated.
    pub(crate) len: usize,
    pub(super) stored_len: usize,
    /// The stored bytes, or only their start if [`read_members`] was asked for fewer.
    pub(super) data: &'a [u8],
    pub(super) method: u16,
    pub(super) encrypted: bool,
    pub(super) crc: u32,
    end: u64,
}

#[cfg(feature = "arrays")]
impl Member<'_> {
    /// Where its stored bytes lie in the archive, and the CRC of its content.
    pub(crate) fn place(&self) -> (std::ops::Range<u64>, u32) {
        (self.end - self.stored_len as u64..self.end, self.crc)
    }
}

/// The little-endian number of `N` bytes at `at`.
#[inline]
fn number<const N: usize>(record: &[u8], at: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes[..N].copy_from_slice(&record[at..at + N]);
    u64::from_le_bytes(bytes)
}

#[inline]
fn take<'a>(bytes: &mut &'a [u8], len: u64) -> Option<&'a [u8]> {
    bytes.split_off(..usize::try_from(len).ok()?)
}

#[cold]
fn damaged(cause: impl Display) -> Error {
    malformed(format_args!("the .npz archive is damaged: {cause}"))
}

/// All members of the archive that fills `bytes`, in the order of their data.
pub(crate) fn members(bytes: &[u8]) -> Result<Vec<Member<'_>>> {
    read_members(
        bytes.len() as u64,
        |offset, len| Ok(&bytes[offset as usize..][..len as usize]),
        |_| u64::MAX,
    )
}

/// `count` bytes of an archive in a file, for [`read_members`].
pub(crate) fn read_piece<'a>(
    file: &std::fs::File,
    offset: u64,
    count: u64,
    pieces: &'a typed_arena::Arena<Vec<u8>>,
) -> Result<&'a [u8]> {
    let piece = pieces.alloc(dtype_core::raw::memory::try_zeroed(count as usize)?);
    Ok(crate::file::read_at(file, offset, piece).map(|()| &piece[..])?)
}

/// [`members`] for an archive of `len` bytes. `read(offset, len)` is called only for ranges within the archive. `most`
/// gives, for a member's name, how many of its bytes to read.
#[inline]
pub(crate) fn read_members<'a>(
    len: u64,
    read: impl Fn(u64, u64) -> Result<&'a [u8]>,
    most: impl Fn(&[u8]) -> u64,
) -> Result<Vec<Member<'a>>> {
    let start = read(0, len.min(12))?;
    if !is_archive(start) {
        return Err(match start {
            [] => malformed("expected an .npz archive, found no bytes"),
            start if start.starts_with(crate::npy::MAGIC) => {
                malformed("expected an .npz archive, found an .npy file")
            }
            start => malformed(format_args!(
                "expected an .npz archive, found bytes that start with \"{}\"",
                start.escape_ascii()
            )),
        });
    }
    let (count, body_len, mut directory) = directory(len, &read)?;
    let mut members = Vec::with_capacity(count.min((directory.len() / CENTRAL_HEADER_LEN) as u64) as usize);
    while !directory.is_empty() {
        let entry = entry(&mut directory).ok_or_else(|| damaged("its directory cannot be read"))?;
        members.push(entry.locate(body_len, &read, most(entry.name))?.ok_or_else(|| {
            damaged(format_args!(
                "the member {:?} is not where its directory says",
                String::from_utf8_lossy(entry.name)
            ))
        })?);
    }
    // Writers without ZIP64 let the count wrap around.
    if count != members.len() as u64 && count != members.len() as u64 % (1 << 16) {
        return Err(damaged(format_args!("expected {count} members, found {}", members.len())));
    }
    members.sort_unstable_by_key(|member| member.offset);
    if members.first().map_or(body_len, |first| first.offset) != 0 {
        return Err(malformed("found other bytes before the .npz archive, such as another archive"));
    }
    // Overlapping members would let a small archive expand to any size.
    if members.windows(2).any(|pair| pair[0].end > pair[1].offset) {
        return Err(damaged("two members overlap"));
    }
    Ok(members)
}

/// The count of members, the length of what comes before the directory, and the directory.
fn directory<'a>(len: u64, read: impl Fn(u64, u64) -> Result<&'a [u8]>) -> Result<(u64, u64, &'a [u8])> {
    const END_LEN: usize = 22;
    // Room for the longest archive comment, and the end records of ZIP and ZIP64.
    let tail_start = len.saturating_sub((1 << 16) + 1024);
    let tail = read(tail_start, len - tail_start)?;
    let is_end = |&comment_len: &usize| {
        let record = &tail[tail.len() - comment_len - END_LEN..];
        record.starts_with(END) && number::<2>(record, 20) == comment_len as u64
    };
    let comment_len =
        (0..(tail.len() + 1).saturating_sub(END_LEN).min(1 << 16)).find(is_end).ok_or_else(|| {
            malformed("expected the end of an .npz archive, found none; it is cut, or other bytes follow it")
        })?;
    let (before, end) = tail.split_at(tail.len() - comment_len - END_LEN);
    let (before, count, len, start) = match end_64(before, tail_start) {
        Some((before, end)) => (before, number::<8>(end, 32), number::<8>(end, 40), number::<8>(end, 48)),
        None => (before, number::<2>(end, 10), number::<4>(end, 12), number::<4>(end, 16)),
    };
    if start.checked_add(len) != Some(tail_start + before.len() as u64) {
        return Err(damaged("its directory is not where its end says; two archives may have been joined"));
    }
    Ok((count, start, read(start, len)?))
}

/// Splits off the ZIP64 end record, if `bytes`, which start at `offset`, end with its locator.
fn end_64(bytes: &[u8], offset: u64) -> Option<(&[u8], &[u8])> {
    let (bytes, locator) =
        bytes.split_last_chunk::<20>().filter(|(_, locator)| locator.starts_with(END_64_LOCATOR))?;
    let (before, end) =
        bytes.split_at_checked(number::<8>(locator, 8).checked_sub(offset)?.try_into().ok()?)?;
    (end.len() >= 56 && end.starts_with(END_64)).then_some((before, end))
}

struct Entry<'a> {
    record: &'a [u8],
    name: &'a [u8],
    len: u64,
    stored_len: u64,
    offset: u64,
}

#[inline]
fn entry<'a>(directory: &mut &'a [u8]) -> Option<Entry<'a>> {
    let record =
        directory.split_off(..CENTRAL_HEADER_LEN).filter(|record| record.starts_with(CENTRAL_HEADER))?;
    let name = take(directory, number::<2>(record, 28))?;
    let extra = take(directory, number::<2>(record, 30))?;
    take(directory, number::<2>(record, 32))?;
    let mut numbers = [24, 20, 42].map(|at| number::<4>(record, at));
    if numbers.contains(&SEE_ZIP64) {
        let mut wide = zip64_field(extra)?;
        for narrow in numbers.iter_mut().filter(|narrow| **narrow == SEE_ZIP64) {
            *narrow = number::<8>(take(&mut wide, 8)?, 0);
        }
    }
    let [len, stored_len, offset] = numbers;
    Some(Entry { record, name, len, stored_len, offset })
}

fn zip64_field(mut extra: &[u8]) -> Option<&[u8]> {
    loop {
        let head = take(&mut extra, 4)?;
        let field = take(&mut extra, number::<2>(head, 2))?;
        if number::<2>(head, 0) == u64::from(ZIP64_FIELD) {
            return Some(field);
        }
    }
}

impl<'a> Entry<'a> {
    /// `None` unless the local header agrees with this entry, and the data ends within `body_len`.
    #[inline]
    fn locate(
        &self,
        body_len: u64,
        read: impl Fn(u64, u64) -> Result<&'a [u8]>,
        most: u64,
    ) -> Result<Option<Member<'a>>> {
        let header_len = (LOCAL_HEADER_LEN + self.name.len()) as u64;
        if self.offset.saturating_add(header_len) > body_len {
            return Ok(None);
        }
        let (local, name) = read(self.offset, header_len)?.split_at(LOCAL_HEADER_LEN);
        let start = self.offset + header_len + number::<2>(local, 28);
        let end = start.saturating_add(self.stored_len);
        // Compare both copies of the name. A damaged name would otherwise make its field read as absent.
        let agrees = local.starts_with(LOCAL_HEADER)
            && number::<2>(local, 26) == name.len() as u64
            && name == self.name;
        let (true, Ok(len)) = (agrees && end <= body_len, self.len.try_into()) else { return Ok(None) };
        Ok(Some(Member {
            name,
            offset: self.offset,
            len,
            stored_len: self.stored_len as usize,
            data: read(start, self.stored_len.min(most))?,
            method: number::<2>(self.record, 10) as u16,
            encrypted: number::<2>(self.record, 8) & 1 == 1,
            crc: number::<4>(self.record, 16) as u32,
            end,
        }))
    }
}
