//! Lays encoded row groups out as a Parquet file.

use dtype_codec::Limits;
use dtype_core::Result;
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnChunkMetaDataBuilder, FileMetaData, KeyValue, ParquetMetaData,
    RowGroupMetaData,
};
use parquet::schema::types::SchemaDescPtr;

use super::copy::StoredChunk;
use super::group::{EncodedChunk, EncodedGroup};
use super::segment::SpareBuffers;
use crate::parquet::footer::CREATED_BY;
use crate::parquet::header::encoding;
use crate::parquet::index::PageIndex;
use crate::parquet::statistics::MOST_TEXT_BYTES;
use crate::parquet::{MAGIC, footer};
use crate::store::Staged;
use crate::table::Table;

/// Where one column chunk of a rewritten row group comes from.
pub(crate) enum Piece<'f> {
    Encoded(Box<EncodedChunk>),
    Copied(StoredChunk<'f>),
}

pub(crate) struct Output {
    staged: Box<dyn Staged>,
    descriptor: SchemaDescPtr,

    position: u64,
    /// The offset indexes and seals of all chunks so far, to be written after the last page.
    indexes: Vec<u8>,
    /// Until `finish`, each `offset_index_offset` counts from the start of `indexes`.
    groups: Vec<RowGroupMetaData>,
    /// An upper bound on one row group's size in the footer.
    group_footer_bytes: usize,
    scratch: Vec<u8>,
}

impl Output {
    pub(crate) fn new(staged: Box<dyn Staged>, descriptor: SchemaDescPtr) -> Self {
        let group_footer_bytes = descriptor
            .columns()
            .iter()
            .map(|column| {
                let extremes =
                    if column.physical_type() == Type::BYTE_ARRAY { 2 * MOST_TEXT_BYTES } else { 16 };
                90 + extremes + column.path().parts().iter().map(|name| name.len() + 2).sum::<usize>()
            })
            .sum();
        let position = MAGIC.len() as u64;
        Self {
            group_footer_bytes,
            staged,
            descriptor,
            position,
            indexes: Vec::new(),
            groups: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// The leading magic if it has not been written yet, and otherwise nothing.
    fn magic(&self) -> &'static [u8] {
        if self.groups.is_empty() { MAGIC } else { &[] }
    }

    /// Never write a footer that a reader with the default limits would refuse.
    fn check_room_in_footer(&self) -> Result<()> {
        let footer_bytes = ((self.groups.len() + 1) * self.group_footer_bytes) as u64;
        let advise = |cause: &str| format!("{cause}; commit more often, or raise `row_group_bytes`");
        Limits::default()
            .check_metadata("the footer", footer_bytes)
            .map_err(|error| error.map_message(advise))
    }

    /// `group` was encoded from `table`.
    pub(crate) fn append(&mut self, group: EncodedGroup, table: &Table, spare: &SpareBuffers) -> Result<()> {
        self.check_room_in_footer()?;
        let (leaves, mut parts, start) = (table.leaves(), vec![self.magic()], self.position);
        group.chunks.iter().for_each(|chunk| chunk.list_parts(&leaves, &mut parts));
        self.staged.write(&parts)?;
        let chunks = group.chunks.into_iter().enumerate();
        let columns =
            chunks.map(|(column, chunk)| self.record_encoded(column, chunk, spare)).collect::<Result<_>>()?;
        self.record_group(start, group.rows, columns)
    }

    /// A row group with a piece for each column. Those that are encoded were so from `table`.
    pub(crate) fn append_pieces(
        &mut self,
        pieces: Vec<Piece<'_>>,
        table: &Table,
        spare: &SpareBuffers,
    ) -> Result<()> {
        self.check_room_in_footer()?;
        self.staged.write(&[self.magic()])?;
        let (leaves, start, mut columns) = (table.leaves(), self.position, Vec::new());
        for (column, piece) in pieces.into_iter().enumerate() {
            columns.push(match piece {
                Piece::Encoded(chunk) => {
                    let mut parts = Vec::new();
                    chunk.list_parts(&leaves, &mut parts);
                    self.staged.write(&parts)?;
                    self.record_encoded(column, *chunk, spare)?
                }
                Piece::Copied(stored) => {
                    let (index, old) = (
                        stored.copy(table.len as u64, &mut *self.staged, &mut self.scratch)?,
                        stored.metadata,
                    );
                    let new = ColumnChunkMetaData::builder(self.descriptor.column(column))
                        .set_encodings(old.encodings().collect())
                        .set_compression_codec(old.compression_codec())
                        .set_num_values(old.num_values())
                        .set_total_uncompressed_size(old.uncompressed_size())
                        .set_unencoded_byte_array_data_bytes(old.unencoded_byte_array_data_bytes());
                    let statistics = old.statistics().cloned();
                    self.record_chunk(
                        statistics.into_iter().fold(new, ColumnChunkMetaDataBuilder::set_statistics),
                        index,
                    )?
                }
            });
        }
        self.record_group(start, table.len, columns)
    }

    fn record_group(&mut self, start: u64, rows: usize, columns: Vec<ColumnChunkMetaData>) -> Result<()> {
        let metadata = RowGroupMetaData::builder(self.descriptor.clone())
            .set_num_rows(rows as i64)
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_file_offset(start as i64)
            .set_column_metadata(columns);
        self.groups.push(metadata.build().map_err(footer::unwritable)?);
        Ok(())
    }

    fn record_encoded(
        &mut self,
        column: usize,
        chunk: EncodedChunk,
        spare: &SpareBuffers,
    ) -> Result<ColumnChunkMetaData> {
        chunk.segments.into_iter().for_each(|segment| spare.give(segment.own));
        let encodings = match chunk.encoding {
            encoding::RLE_DICTIONARY => vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY],
            encoding::DELTA_BINARY_PACKED => vec![Encoding::RLE, Encoding::DELTA_BINARY_PACKED],
            _ => vec![Encoding::PLAIN, Encoding::RLE],
        };
        let metadata = ColumnChunkMetaData::builder(self.descriptor.column(column))
            .set_encodings(encodings)
            .set_statistics(chunk.statistics)
            .set_compression_codec(chunk.compressor.codec())
            .set_num_values(chunk.num_values as i64)
            .set_total_uncompressed_size(chunk.uncompressed_bytes as i64)
            .set_unencoded_byte_array_data_bytes(chunk.string_bytes.map(|bytes| bytes as i64));
        self.record_chunk(metadata, chunk.index)
    }

    /// Notes where the chunk lies that was just written. The offsets of `index` count from its start.
    fn record_chunk(
        &mut self,
        metadata: ColumnChunkMetaDataBuilder,
        mut index: PageIndex,
    ) -> Result<ColumnChunkMetaData> {
        let (len, index_start) = (index.pages.last().map_or(0, |page| page.bytes.end), self.indexes.len());
        index.shift(self.position);
        self.position += len;
        let index_len = index.write(&mut self.indexes);
        metadata
            .set_total_compressed_size(len as i64)
            .set_dictionary_page_offset(index.dictionary.map(|page| page.bytes.start as i64))
            .set_data_page_offset(index.pages[0].bytes.start as i64)
            .set_offset_index_offset(Some(index_start as i64))
            .set_offset_index_length(Some(index_len as i32))
            .build()
            .map_err(footer::unwritable)
    }

    /// Writes all but the footer.
    pub(crate) fn finish(mut self) -> Result<(Box<dyn Staged>, Unfinished)> {
        let (magic, mut groups) = (self.magic(), std::mem::take(&mut self.groups));
        for column in groups.iter_mut().flat_map(|group| group.columns_mut()) {
            let offset = column.offset_index_offset().map(|offset| offset + self.position as i64);
            let builder = column.clone().into_builder().set_offset_index_offset(offset);
            *column = builder.build().map_err(footer::unwritable)?;
        }
        self.staged.write(&[magic, &self.indexes])?;
        Ok((self.staged, Unfinished { descriptor: self.descriptor, groups }))
    }
}

/// What the footer of a written file will describe.
pub(crate) struct Unfinished {
    descriptor: SchemaDescPtr,
    groups: Vec<RowGroupMetaData>,
}

impl Unfinished {
    pub(crate) fn row_groups(&self) -> usize {
        self.groups.len()
    }

    pub(crate) fn footer(&mut self, key_values: Vec<KeyValue>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        footer::write(&metadata(&self.descriptor, std::mem::take(&mut self.groups), key_values), &mut bytes)
            .map(|()| bytes)
    }
}

fn metadata(
    descriptor: &SchemaDescPtr,
    groups: Vec<RowGroupMetaData>,
    key_values: Vec<KeyValue>,
) -> ParquetMetaData {
    let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
    ParquetMetaData::new(
        FileMetaData::new(1, rows, Some(CREATED_BY.into()), Some(key_values), descriptor.clone(), None),
        groups,
    )
}

/// A whole file with no rows.
pub(crate) fn empty_file(descriptor: &SchemaDescPtr, key_values: Vec<KeyValue>) -> Result<Vec<u8>> {
    let mut bytes = MAGIC.to_vec();
    footer::write(&metadata(descriptor, Vec::new(), key_values), &mut bytes).map(|()| bytes)
}
