//! One page: its checksums, its parts, and its values.

use std::borrow::Cow;

use dtype_codec::Limits;
use dtype_core::{DType, Error, Result, Value, err};

use super::cells::{CellSpec, count_present};
use super::dictionary::Dictionary;
use crate::parquet::compression::{PageCodec, decompress};
use crate::parquet::header::{PageHeader, PageKind, encoding};
use crate::parquet::{Physical, bits, damaged, delta, has_crc, hybrid, plain, take, take_u32};
use crate::table::Values;

/// A page as it is stored, with its checksums verified.
pub(crate) struct RawPage<'a> {
    pub(crate) header: PageHeader,
    body: &'a [u8],
    sealed: bool,
}

/// The decompressed parts of a data page.
pub(crate) struct DataPage<'a> {
    pub(crate) count: usize,
    pub(crate) rep_levels: Cow<'a, [u8]>,
    pub(crate) def_levels: Cow<'a, [u8]>,
    pub(crate) values: &'a [u8],
}

impl<'a> RawPage<'a> {
    /// Splits the first page off `bytes`.
    pub(crate) fn take(bytes: &mut &'a [u8], header_crc: Option<u32>) -> Result<Self> {
        let whole = *bytes;
        let header = PageHeader::read(bytes)?;
        if header_crc.is_some_and(|crc| !has_crc(&whole[..whole.len() - bytes.len()], crc)) {
            return Err(damaged("a page header does not match its checksum"));
        }
        let body = take(bytes, header.stored_bytes as usize)?;
        if header.crc.is_some_and(|crc| !has_crc(body, crc)) {
            return Err(damaged("a page does not match its checksum"));
        }
        Ok(Self { header, body, sealed: header_crc.is_some() })
    }

    /// Fails if `decoded` bytes exceed the limits. Another tool's highly compressed page has a lower limit.
    pub(crate) fn check_size(&self, decoded: usize, limits: &Limits) -> Result<()> {
        if self.sealed {
            limits.check_decoded("a page", decoded as u64)
        } else {
            limits.check_inflated("a page", self.body.len() as u64, decoded as u64)
        }
    }

    pub(crate) fn decompress<'s>(
        &'s self,
        codec: PageCodec,
        limits: &Limits,
        scratch: &'s mut Vec<u8>,
    ) -> Result<&'s [u8]> {
        self.check_size(self.header.uncompressed_bytes as usize, limits)?;
        decompress(codec, self.body, self.header.uncompressed_bytes as usize, scratch)
    }

    pub(crate) fn data<'s>(
        &'s self,
        spec: &CellSpec,
        codec: PageCodec,
        limits: &Limits,
        scratch: &'s mut Vec<u8>,
    ) -> Result<DataPage<'s>> {
        let count = self.header.count as usize;
        match self.header.kind {
            PageKind::DataV1 { definition_encoding, repetition_encoding } => {
                let mut values = self.decompress(codec, limits, scratch)?;
                let mut section = |highest: u8, encoding: u32| match (highest, encoding) {
                    (0, _) => Ok(Cow::default()),
                    (_, encoding::RLE) => {
                        take_u32(&mut values).and_then(|len| take(&mut values, len as usize)).map(Cow::from)
                    }
                    (_, encoding::BIT_PACKED) => {
                        let width = highest.ilog2() as usize + 1;
                        take(&mut values, (count * width).div_ceil(8))
                            .map(|packed| hybrid::from_bit_packed(packed, width, count).into())
                    }
                    _ => Err(damaged("levels have an unknown encoding")),
                };
                let rep_levels = section(spec.max_rep(), repetition_encoding)?;
                let def_levels = section(spec.max_def, definition_encoding)?;
                Ok(DataPage { count, rep_levels, def_levels, values })
            }
            PageKind::DataV2 { definition_bytes, repetition_bytes, compressed, .. } => {
                let mut stored = self.body;
                let (rep_levels, def_levels) = (
                    take(&mut stored, repetition_bytes as usize)?,
                    take(&mut stored, definition_bytes as usize)?,
                );
                let len = (self.header.uncompressed_bytes as usize)
                    .saturating_sub(rep_levels.len() + def_levels.len());
                self.check_size(len, limits)?;
                let codec = if compressed { codec } else { PageCodec::UNCOMPRESSED };
                let values = decompress(codec, stored, len, scratch)?;
                Ok(DataPage { count, rep_levels: rep_levels.into(), def_levels: def_levels.into(), values })
            }
            _ => Err(damaged("a data page is missing")),
        }
    }

    /// Fails if the cells for these levels would take too much memory. Each cell costs its shape, and inside a list
    /// also a `Value` or the bytes of its fixed shape, even if null. `def_levels` is empty if all are `max_def`.
    pub(crate) fn check_cells(
        &self,
        spec: &CellSpec,
        rep_levels: &[u8],
        def_levels: &[u8],
        dtype: DType,
        limits: &Limits,
    ) -> Result<()> {
        let shape = size_of::<usize>() * (spec.lists.len() + 1);
        let in_list = match spec.rep {
            0 => 0,
            _ => spec.null_bytes(dtype.size().unwrap_or(8)).max(size_of::<Value<'_>>()),
        };
        let check = |cells: usize, empty_lists: usize| {
            let items = cells.saturating_sub(empty_lists).saturating_mul(in_list);
            self.check_size(cells.saturating_mul(shape).saturating_add(items), limits)
        };
        if check(rep_levels.len(), 0).is_ok() {
            return Ok(());
        }
        const STEP: usize = 1 << 16;
        let (mut cells, mut empty_lists, mut def_levels) = (0, 0, def_levels.chunks(STEP));
        rep_levels.chunks(STEP).try_for_each(|rep_levels| {
            let def_levels = def_levels.next().unwrap_or_default();
            cells += rep_levels.len() - count_present(rep_levels, spec.rep + 1);
            empty_lists += def_levels.len() - count_present(def_levels, spec.slot_def);
            check(cells, empty_lists)
        })
    }
}

impl DataPage<'_> {
    /// Appends the repetition levels, if the column has any.
    pub(crate) fn append_rep_levels(&self, spec: &CellSpec, out: &mut Vec<u8>) -> Result<()> {
        match spec.max_rep() {
            0 => Ok(()),
            highest => {
                hybrid::decode_bytes(&self.rep_levels, bits::width_of(highest.into()), self.count, out)
            }
        }
    }

    /// Whether every entry has a value, judged without decoding: the definition levels are one run of `max_def`.
    pub(crate) fn is_dense(&self, spec: &CellSpec) -> bool {
        spec.max_def == 0 || hybrid::single_value(&self.def_levels, self.count) == Some(spec.max_def)
    }

    pub(crate) fn append_def_levels(&self, spec: &CellSpec, out: &mut Vec<u8>) -> Result<()> {
        hybrid::decode_bytes(&self.def_levels, bits::width_of(spec.max_def.into()), self.count, out)
    }
}

/// Decodes the values in the pages of one chunk.
#[derive(Clone, Copy)]
pub(crate) struct ValueDecoder<'a> {
    pub(crate) physical: Physical,
    pub(crate) dictionary: Option<&'a Dictionary>,
    /// For a dictionary-encoded page, output the `uint32` indices in place of the strings.
    pub(crate) gives_indices: bool,
    pub(crate) limits: &'a Limits,
}

impl ValueDecoder<'_> {
    /// Appends the `count` values in `bytes`, which is part of `page`.
    pub(crate) fn append(
        &self,
        page: &RawPage<'_>,
        mut bytes: &[u8],
        count: usize,
        out: &mut Values,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        // A prefix or a dictionary entry can repeat any number of times, so limit the output as it grows.
        let start = out.bytes.bytes().len();
        let is_looked_up =
            matches!(page.header.encoding, encoding::RLE_DICTIONARY | encoding::PLAIN_DICTIONARY);
        let reserve = |out: &mut Values, more: usize| {
            let bytes = (out.bytes.bytes().len() - start).saturating_add(more);
            // Values from a dictionary may exceed the limit on a page's size, up to that on decoded bytes:
            // Polars and DuckDB put 100,000 rows in a page, however long the text.
            if is_looked_up {
                self.limits.check_decoded("a page", bytes as u64)
            } else {
                page.check_size(bytes, self.limits)
            }?;
            if out.size == 0 { out.bytes.try_reserve(more) } else { Ok(()) }
        };
        out.try_reserve(count)?;
        let is_text = out.dtype == DType::Str;
        let mut push =
            |string: &[u8]| reserve(out, string.len()).and_then(|()| plain::push_string(out, string));
        match (page.header.encoding, self.physical) {
            (encoding::PLAIN, physical) => plain::decode(physical, bytes, count, out),
            (encoding::RLE_DICTIONARY | encoding::PLAIN_DICTIONARY, _) => {
                let dictionary =
                    self.dictionary.ok_or_else(|| damaged("a page needs a dictionary that is missing"))?;
                let width = take(&mut bytes, 1)?[0].into();
                if !self.gives_indices {
                    return dictionary.append(bytes, width, count, out, &reserve);
                }
                *out = Values::new(DType::U32);
                out.try_reserve(count)?;
                Dictionary::Counting { first: 0, len: usize::MAX }
                    .append(bytes, width, count, out, &reserve)?;
                self.limits.check_decoded("a page", dictionary.string_bytes(out.typed())? as u64)
            }
            (encoding::RLE, Physical::Boolean) => {
                let mut flags = Vec::new();
                let runs = take_u32(&mut bytes).and_then(|len| take(&mut bytes, len as usize))?;
                hybrid::decode_bytes(runs, 1, count, &mut flags)?;
                if flags.iter().any(|flag| *flag > 1) {
                    return Err(damaged("a bool is neither 0 nor 1"));
                }
                out.bytes.extend(&flags);
                Ok(())
            }
            (encoding::DELTA_BINARY_PACKED, Physical::Int32) => {
                deltas::<u32>(self.physical, bytes, count, out)
            }
            (encoding::DELTA_BINARY_PACKED, Physical::Int64) => {
                deltas::<u64>(self.physical, bytes, count, out)
            }
            (encoding::DELTA_LENGTH_BYTE_ARRAY, Physical::ByteArray) => {
                delta::each_string(bytes, count, &mut push)
            }
            (encoding::DELTA_BYTE_ARRAY, Physical::Fixed(16)) if is_text => {
                delta::each_prefixed_string(bytes, count, &mut |id: &[u8]| {
                    plain::decode(self.physical, id, 1, out)
                })
            }
            (encoding::DELTA_BYTE_ARRAY, Physical::ByteArray | Physical::Fixed(_)) => {
                delta::each_prefixed_string(bytes, count, &mut push)
            }
            (encoding::BYTE_STREAM_SPLIT, physical) if let Some(size) = physical.size() => {
                let streams = take(&mut bytes, count.saturating_mul(size))?;
                let mut joined = vec![0; streams.len()];
                for (byte, stream) in streams.chunks_exact(count).enumerate() {
                    let slots = joined[byte..].iter_mut().step_by(size);
                    slots.zip(stream).for_each(|(slot, value)| *slot = *value);
                }
                plain::decode(physical, &joined, count, out)
            }
            (other, physical) => {
                Err(unsupported(format_args!("{physical:?} values in Parquet's encoding number {other}")))
            }
        }
    }
}

/// Decodes `DELTA_BINARY_PACKED` values. `W` has the size of `physical`.
fn deltas<W: bits::Word>(physical: Physical, mut bytes: &[u8], count: usize, out: &mut Values) -> Result<()> {
    if physical.is_raw(out.dtype)
        && let Some(words) = out.bytes.words_mut::<W>()
    {
        return delta::decode(&mut bytes, count, words);
    }
    let mut words = Vec::<W>::new();
    delta::decode(&mut bytes, count, &mut words)?;
    plain::decode(physical, bytemuck::cast_slice(&words), count, out)
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    err!(Unsupported, "cannot read {what}")
}
