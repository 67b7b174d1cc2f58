//! Checks a footer's schema before the `parquet` crate may build it.
//!
//! The crate recurses for each nesting level and copies each leaf's path, so depth and path sizes are limited here. It
//! also reads a Thrift field by id whatever its type, so types are checked too, or it could parse another schema than
//! the one checked.

use dtype_codec::Limits;
use dtype_core::{Error, Result, err};

use super::thrift::{BINARY, BYTE, FALSE, I32, STRUCT, TRUE};
use super::{damaged, thrift};

/// A tensor of rank 64 inside structs and lists fits, at two groups a list.
pub(crate) const MAX_DEPTH: usize = 240;

struct Group {
    children_left: u32,
    /// The bytes that the names from the root down to this group take in memory.
    path_bytes: u64,
}

/// Checks the list of schema elements at the front of `bytes`, and advances past it.
pub(super) fn check(bytes: &mut &[u8], limits: &Limits) -> Result<()> {
    let (mut open, mut all_paths) = (Vec::<Group>::new(), 0u64);
    for _ in 0..thrift::read_list(bytes)?.0 {
        let (mut children, mut name_len) = (0, 0);
        thrift::read_struct(bytes, |bytes, id, kind| {
            match (id, kind) {
                (4, BINARY) => name_len = thrift::read_binary(bytes)?.len(),
                (5, I32) => children = thrift::read_size(bytes)?,
                (10, STRUCT) => thrift::read_struct(bytes, check_logical_type)?,
                (1..=3 | 6..=9, I32) | (11..=LAST_ID, _) => return Ok(false),
                _ => return Err(wrong_type()),
            }
            Ok(true)
        })?;
        let above = open.last_mut().map_or(0, |parent| {
            parent.children_left -= 1;
            parent.path_bytes
        });
        let path_bytes = above + (size_of::<String>() + name_len) as u64;
        all_paths = all_paths.saturating_add(path_bytes);
        open.push(Group { children_left: children, path_bytes });
        if open.len() > MAX_DEPTH {
            return Err(err!(Limit, "the schema nests more than {MAX_DEPTH} groups deep"));
        }
        while open.pop_if(|group| group.children_left == 0).is_some() {}
    }
    limits.check_metadata("the list of column paths", all_paths)
}

/// The checked list of schema elements, with the logical type `UNKNOWN` where old writers marked a column
/// of nulls with the converted type 24. That number is no longer in the format, and the crate refuses it.
pub(super) fn with_modern_nulls(list: &[u8]) -> Result<Vec<u8>> {
    let (mut rest, mut modern) = (list, Vec::new());
    let count = thrift::read_list(&mut rest)?.0;
    modern.extend(&list[..list.len() - rest.len()]);
    for _ in 0..count {
        let (element, mut name, mut is_null) = (rest, &[][..], false);
        thrift::read_struct(&mut rest, |bytes, id, _| {
            match id {
                4 => name = thrift::read_binary(bytes)?,
                6 => is_null = thrift::read_zigzag(bytes)? == 24,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        if is_null {
            // An optional `INT32` (fields 1 and 3), its name (4), and `UNKNOWN` (11 in field 10).
            modern.extend([1 << 4 | I32, 2, 2 << 4 | I32, 2, 1 << 4 | BINARY]);
            thrift::write_varint(&mut modern, name.len() as u64);
            modern.extend(name.iter().chain(&[6 << 4 | STRUCT, 11 << 4 | STRUCT, 0, 0, 0]));
        } else {
            modern.extend(&element[..element.len() - rest.len()]);
        }
    }
    Ok(modern)
}

/// Field ids have 16 bits, and a larger one might wrap to a known one.
const LAST_ID: i64 = i16::MAX as i64;

fn check_logical_type(bytes: &mut &[u8], variant: i64, kind: u8) -> Result<bool> {
    let expected: &[u8] = match (variant, kind) {
        (5, STRUCT) => &[I32, I32],
        (7 | 8, STRUCT) => &[TRUE, STRUCT],
        (10, STRUCT) => &[BYTE, TRUE],
        (16, STRUCT) => &[BYTE],
        (17, STRUCT) => &[BINARY],
        (18, STRUCT) => &[BINARY, I32],
        (1..=LAST_ID, STRUCT) => &[],
        _ => return Err(wrong_type()),
    };
    thrift::read_struct(bytes, |bytes, id, kind| {
        let kind = if kind == FALSE { TRUE } else { kind };
        match (1..=LAST_ID).contains(&id).then(|| expected.get(id as usize - 1)) {
            // A `TimeUnit`, which is a union of empty structs.
            Some(Some(&STRUCT)) if kind == STRUCT => thrift::read_struct(bytes, |_, _, kind| {
                (kind == STRUCT).then_some(false).ok_or_else(wrong_type)
            })
            .map(|()| true),
            Some(expected) if expected.is_none_or(|expected| *expected == kind) => Ok(false),
            _ => Err(wrong_type()),
        }
    })
    .map(|()| true)
}

fn wrong_type() -> Error {
    damaged("a field of the footer's schema has the wrong type")
}
