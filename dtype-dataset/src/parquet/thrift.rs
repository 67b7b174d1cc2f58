//! The Thrift compact protocol, as far as Parquet's headers and indexes need it.

use dtype_core::Result;

use super::{damaged, take};

pub(crate) const TRUE: u8 = 1;
pub(crate) const FALSE: u8 = 2;
pub(crate) const BYTE: u8 = 3;
const I16: u8 = 4;
pub(crate) const I32: u8 = 5;
pub(crate) const I64: u8 = 6;
const DOUBLE: u8 = 7;
pub(crate) const BINARY: u8 = 8;
pub(crate) const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub(crate) const STRUCT: u8 = 12;
const UUID: u8 = 13;

/// Parquet's own structs nest about six deep.
const MAX_DEPTH: u8 = 32;

#[inline]
pub(crate) fn read_varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(bytes, 1)?[0];
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(damaged("a number has more than 64 bits"))
}

#[inline]
pub(crate) fn read_zigzag(bytes: &mut &[u8]) -> Result<i64> {
    read_varint(bytes).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

/// A size or an offset.
#[inline]
pub(crate) fn read_size<T: TryFrom<i64>>(bytes: &mut &[u8]) -> Result<T> {
    T::try_from(read_zigzag(bytes)?).map_err(|_| damaged("a size is negative or too large"))
}

pub(crate) fn read_binary<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len = read_varint(bytes)?;
    take(bytes, len.try_into().unwrap_or(usize::MAX))
}

/// Calls `field` with each field's id and type. It must read the value, or return `false` to have it skipped.
#[inline]
pub(crate) fn read_struct<'a>(
    bytes: &mut &'a [u8],
    mut field: impl FnMut(&mut &'a [u8], i64, u8) -> Result<bool>,
) -> Result<()> {
    let mut id = 0i64;
    loop {
        let head = take(bytes, 1)?[0];
        if head == 0 {
            return Ok(());
        }
        id = if head >> 4 == 0 { read_zigzag(bytes)? } else { id.wrapping_add((head >> 4).into()) };
        if !field(bytes, id, head & 15)? {
            skip(bytes, head & 15, 0)?;
        }
    }
}

/// The length and item type of a list. The length is no more than the bytes that follow.
pub(crate) fn read_list(bytes: &mut &[u8]) -> Result<(usize, u8)> {
    let head = take(bytes, 1)?[0];
    let len = if head >> 4 == 15 { read_varint(bytes)? } else { (head >> 4).into() };
    match usize::try_from(len) {
        Ok(len) if len <= bytes.len() => Ok((len, head & 15)),
        _ => Err(damaged("a list is longer than its data")),
    }
}

fn skip(bytes: &mut &[u8], kind: u8, depth: u8) -> Result<()> {
    // A bool takes a byte of its own in a collection, and none in a struct.
    let item = |bytes: &mut &[u8], kind: u8| {
        skip(bytes, if matches!(kind, TRUE | FALSE) { BYTE } else { kind }, depth + 1)
    };
    match kind {
        _ if depth > MAX_DEPTH => Err(damaged("its metadata nests too deeply")),
        TRUE | FALSE => Ok(()),
        BYTE => take(bytes, 1).map(drop),
        I16 | I32 | I64 => read_varint(bytes).map(drop),
        DOUBLE => take(bytes, 8).map(drop),
        BINARY => read_binary(bytes).map(drop),
        LIST | SET => {
            let (len, kind) = read_list(bytes)?;
            (0..len).try_for_each(|_| item(bytes, kind))
        }
        MAP => {
            let len = read_varint(bytes)?;
            let kinds = if len == 0 { 0 } else { take(bytes, 1)?[0] };
            (0..len).try_for_each(|_| item(bytes, kinds >> 4).and_then(|()| item(bytes, kinds & 15)))
        }
        STRUCT => read_struct(bytes, |bytes, _, kind| skip(bytes, kind, depth + 1).map(|()| true)),
        UUID => take(bytes, 16).map(drop),
        _ => Err(damaged("its metadata has an unknown type")),
    }
}

#[inline]
pub(crate) fn write_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(crate) fn write_zigzag(out: &mut Vec<u8>, value: i64) {
    write_varint(out, ((value << 1) ^ (value >> 63)) as u64);
}

/// Starts the field whose id is `step` above the last one's.
pub(crate) fn write_field(out: &mut Vec<u8>, step: u8, kind: u8) {
    out.push(step << 4 | kind);
}

/// Writes integer fields with consecutive ids.
pub(crate) fn write_ints(out: &mut Vec<u8>, fields: &[(u8, i64)]) {
    for &(kind, value) in fields {
        write_field(out, 1, kind);
        write_zigzag(out, value);
    }
}

pub(crate) fn write_list(out: &mut Vec<u8>, len: usize, kind: u8) {
    out.push((len.min(15) as u8) << 4 | kind);
    if len >= 15 {
        write_varint(out, len as u64);
    }
}
