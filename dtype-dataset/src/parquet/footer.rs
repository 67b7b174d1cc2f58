//! The end of a Parquet file, and the seal that marks and protects the files that we write.

use std::collections::BTreeMap;
use std::ops::Range;

use dtype_codec::Limits;
use dtype_core::{Error, ErrorKind, Result, err};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::thrift::{BINARY, LIST};
use super::{damaged, footer_schema, has_crc, thrift};
use crate::store::Source;

pub(crate) const MAGIC: &[u8; 4] = b"PAR1";
/// The format version that we write, and the newest that we read; see `docs/format.md`.
pub(crate) const VERSION: u32 = 2;
pub(crate) const VERSION_KEY: &str = "dtype.version";
pub(crate) const SCHEMA_KEY: &str = "dtype.schema";
pub(crate) const COMMIT_KEY: &str = "dtype.commit";
pub(crate) const CREATED_BY: &str = concat!("dtype version ", env!("CARGO_PKG_VERSION"), " (build release)");

/// The marker between the footer's checksum and the footer.
const SEAL: &[u8; 8] = b"DTYPESUM";
const SEAL_BYTES: usize = 4 + SEAL.len();

pub(crate) struct Footer {
    pub(crate) metadata: ParquetMetaData,
    /// The key-value pairs, which need not be text.
    pub(crate) key_values: BTreeMap<String, Vec<u8>>,
    /// We wrote the file, so every page and index must carry its checksums.
    pub(crate) sealed: bool,
    /// The format version, if the file is sealed.
    pub(crate) version: u32,
    /// Where the pages and indexes end.
    pub(crate) data_end: u64,
    /// Equal for files with the same Parquet schema and key-value pairs, the commit record aside.
    pub(crate) layout_hash: u128,
    pub(crate) hash: u64,
}

impl Footer {
    pub(crate) fn read(source: &dyn Source, size: u64, limits: &Limits) -> Result<Self> {
        let not_parquet = |reason| err!(Format, "not a whole Parquet file: {reason}");
        let mut scratch = Vec::new();
        let mut tail = source.read(size.saturating_sub(source.cheap_bytes())..size, &mut scratch)?;
        let footer_len = match tail.last_chunk::<8>().map(|end| end.split_at(4)) {
            Some((mut len, magic)) if magic == MAGIC => u64::from(super::take_u32(&mut len)?),
            Some((_, b"PARE")) => {
                return Err(err!(Unsupported, "encrypted Parquet cannot be read"));
            }
            _ if tail.starts_with(b"version https://git-lfs") => {
                return Err(not_parquet("it is a Git LFS pointer; run `git lfs pull`"));
            }
            _ => {
                return Err(not_parquet(
                    "it does not end in `PAR1`, so it is cut short or of another format",
                ));
            }
        };
        let start = size
            .checked_sub(footer_len + 8)
            .filter(|start| *start >= 4)
            .ok_or_else(|| not_parquet("its footer is longer than the file"))?;
        limits.check_metadata("the footer", footer_len)?;
        let wanted = start.saturating_sub(SEAL_BYTES as u64)..size;
        if wanted.end - wanted.start > tail.len() as u64 {
            tail = source.read(wanted, &mut scratch)?;
        }
        let (before, end) = tail.split_at(tail.len() - footer_len as usize - 8);
        let seal = before.last_chunk::<SEAL_BYTES>().filter(|seal| seal.ends_with(SEAL));
        let mut bytes = end[..end.len() - 8].to_vec();
        let outline = Outline::read(&bytes, limits)?;
        let key_values: BTreeMap<_, _> = outline
            .key_values
            .iter()
            .map(|[key, value]| {
                (String::from_utf8_lossy(&bytes[key.clone()]).into_owned(), bytes[value.clone()].to_vec())
            })
            .collect();

        // Either the seal or `created_by` marks our files, so that one flipped bit cannot turn the checks off.
        let sealed = seal.is_some() || outline.created_by_us;
        let version = if sealed { check_version(key_values.get(VERSION_KEY))? } else { 0 };
        if sealed
            && seal.is_none_or(|seal| !has_crc(end, u32::from_le_bytes([seal[0], seal[1], seal[2], seal[3]])))
        {
            return Err(damaged("the footer does not match its checksum"));
        }
        let mut layout = Xxh3::with_seed(sealed.into());
        layout.update(&bytes[outline.schema.clone()]);
        // Decode the schema on its own, so that the `parquet` crate builds exactly the one that was checked.
        let schema =
            [&[2 << 4 | LIST], &*footer_schema::with_modern_nulls(&bytes[outline.schema])?, &[0]].concat();
        let options = ParquetMetaDataOptions::new()
            .with_encoding_stats_as_mask(false)
            .with_schema(ParquetMetaDataReader::decode_schema(&schema).map_err(damaged)?);
        let is_shared = |[key, _]: &&[Range<usize>; 2]| bytes[key.clone()] != *COMMIT_KEY.as_bytes();
        for text in outline.key_values.iter().filter(is_shared).flatten() {
            layout.update(&bytes[text.clone()]);
        }
        for text in outline.key_values.into_iter().flatten() {
            // The `parquet` crate refuses keys and values that are not UTF-8, such as Petastorm's pickles.
            if str::from_utf8(&bytes[text.clone()]).is_err() {
                bytes[text].fill(b'?');
            }
        }
        Ok(Self {
            metadata: ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&options))
                .map_err(damaged)?,
            key_values,
            sealed,
            version,
            data_end: if sealed { start - SEAL_BYTES as u64 } else { start },
            layout_hash: layout.digest128(),
            hash: xxh3_64(end),
        })
    }
}

fn check_version(pair: Option<&Vec<u8>>) -> Result<u32> {
    match pair.and_then(|pair| str::from_utf8(pair).ok()?.parse::<u32>().ok()) {
        Some(version @ 1..=VERSION) => Ok(version),
        Some(version @ 1..) => Err(err!(
            Unsupported,
            "written in format version {version}, but this dtype reads up to version {VERSION}; upgrade dtype"
        )),
        _ => Err(damaged("the footer has no format version")),
    }
}

pub(crate) fn unwritable(error: parquet::errors::ParquetError) -> Error {
    Error::new(ErrorKind::Limit, error)
}

/// Appends the seal, the footer and the final magic.
pub(crate) fn write(metadata: &ParquetMetaData, out: &mut Vec<u8>) -> Result<()> {
    let mut end = Vec::new();
    ParquetMetaDataWriter::new(&mut end, metadata).finish().map_err(unwritable)?;
    use_type_order(&mut end, metadata.file_metadata().schema_descr().num_columns());
    out.extend(crc32fast::hash(&end).to_le_bytes());
    out.extend(SEAL);
    out.extend(end);
    Ok(())
}

/// Patches each column order to `TYPE_ORDER`. The `parquet` crate gives floats `IEEE_754_TOTAL_ORDER`, for which older
/// readers refuse the whole footer. The orders come last in `end`, before a stop byte, the length and the magic.
fn use_type_order(end: &mut [u8], columns: usize) {
    const TYPE_ORDER: [u8; 3] = [1 << 4 | thrift::STRUCT, 0, 0];
    let orders = end.len() - 9 - TYPE_ORDER.len() * columns..end.len() - 9;
    for order in end[orders].as_chunks_mut().0 {
        assert_eq!([order[0] & 15, order[1], order[2]], [thrift::STRUCT, 0, 0], "a column order");
        *order = TYPE_ORDER;
    }
}

/// What we need of a footer before the `parquet` crate may parse it.
#[derive(Default)]
struct Outline {
    schema: Range<usize>,
    key_values: Vec<[Range<usize>; 2]>,
    created_by_us: bool,
}

impl Outline {
    fn read(footer: &[u8], limits: &Limits) -> Result<Self> {
        let mut outline = Self::default();
        let position = |rest: &[u8]| footer.len() - rest.len();
        thrift::read_struct(&mut &*footer, |bytes, id, kind| {
            match (id, kind) {
                (2, LIST) => {
                    let start = position(bytes);
                    footer_schema::check(bytes, limits)?;
                    outline.schema = start..position(bytes);
                }
                (2, _) => return Err(damaged("the footer's schema is not a list")),
                (5, LIST) => {
                    for _ in 0..thrift::read_list(bytes)?.0 {
                        let mut pair = [0..0, 0..0];
                        thrift::read_struct(bytes, |bytes, id, kind| {
                            let (1 | 2, BINARY) = (id, kind) else { return Ok(false) };
                            let len = thrift::read_binary(bytes)?.len();
                            pair[id as usize - 1] = position(bytes) - len..position(bytes);
                            Ok(true)
                        })?;
                        outline.key_values.push(pair);
                    }
                }
                (6, BINARY) => {
                    outline.created_by_us = thrift::read_binary(bytes)?.starts_with(b"dtype version ")
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(outline)
    }
}
