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
    pub(crate) offset: usize,
    /// The size that it claims to have once inflated.
    pub(crate) len: usize,
    pub(super) data: &'a [u8],
    pub(super) method: u16,
    pub(super) encrypted: bool,
    pub(super) crc: u32,
    end: usize,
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
    if !is_archive(bytes) {
        return Err(match &bytes[..bytes.len().min(12)] {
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
    let (count, body, mut directory) = directory(bytes)?;
    let mut members = Vec::with_capacity(count.min((directory.len() / CENTRAL_HEADER_LEN) as u64) as usize);
    while !directory.is_empty() {
        let entry = entry(&mut directory).ok_or_else(|| damaged("its directory cannot be read"))?;
        members.push(entry.locate(body).ok_or_else(|| {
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
    if members.first().map_or(body.len(), |first| first.offset) != 0 {
        return Err(malformed("found other bytes before the .npz archive, such as another archive"));
    }
    // Members that share bytes would let a small archive hold any amount.
    if members.windows(2).any(|pair| pair[0].end > pair[1].offset) {
        return Err(damaged("two members overlap"));
    }
    Ok(members)
}

/// The count of members, the bytes before the directory, and the directory.
fn directory(bytes: &[u8]) -> Result<(u64, &[u8], &[u8])> {
    const END_LEN: usize = 22;
    let is_end = |&comment_len: &usize| {
        let record = &bytes[bytes.len() - comment_len - END_LEN..];
        record.starts_with(END) && number::<2>(record, 20) == comment_len as u64
    };
    let comment_len =
        (0..(bytes.len() + 1).saturating_sub(END_LEN).min(1 << 16)).find(is_end).ok_or_else(|| {
            malformed("expected the end of an .npz archive, found none; it is cut, or other bytes follow it")
        })?;
    let (before, end) = bytes.split_at(bytes.len() - comment_len - END_LEN);
    let (count, len, start) = (number::<2>(end, 10), number::<4>(end, 12), number::<4>(end, 16));
    let (before, count, len, start) = match end_64(before) {
        Some((before, end)) => (before, number::<8>(end, 32), number::<8>(end, 40), number::<8>(end, 48)),
        None => (before, count, len, start),
    };
    match start.checked_add(len) {
        Some(end) if end == before.len() as u64 => {
            let (body, directory) = before.split_at(start as usize);
            Ok((count, body, directory))
        }
        _ => Err(damaged("its directory is not where its end says; two archives may have been joined")),
    }
}

/// Splits off the ZIP64 end record, if `bytes` end with its locator.
fn end_64(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (bytes, locator) =
        bytes.split_last_chunk::<20>().filter(|(_, locator)| locator.starts_with(END_64_LOCATOR))?;
    let (before, end) = bytes.split_at_checked(number::<8>(locator, 8).try_into().ok()?)?;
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
    #[inline]
    fn locate(&self, body: &'a [u8]) -> Option<Member<'a>> {
        let mut rest = body;
        let offset = take(&mut rest, self.offset)?.len();
        let local = rest.split_off(..LOCAL_HEADER_LEN).filter(|local| local.starts_with(LOCAL_HEADER))?;
        // An absent member is a `None`, so a damaged name must not pass as another member.
        take(&mut rest, number::<2>(local, 26)).filter(|name| *name == self.name)?;
        take(&mut rest, number::<2>(local, 28))?;
        Some(Member {
            name: self.name,
            offset,
            len: self.len.try_into().ok()?,
            data: take(&mut rest, self.stored_len)?,
            method: number::<2>(self.record, 10) as u16,
            encrypted: number::<2>(self.record, 8) & 1 == 1,
            crc: number::<4>(self.record, 16) as u32,
            end: body.len() - rest.len(),
        })
    }
}
