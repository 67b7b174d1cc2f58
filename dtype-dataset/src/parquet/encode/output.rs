//! Lays encoded row groups out as a Parquet file.

use dtype_codec::Limits;
use dtype_core::Result;
use parquet::basic::Encoding;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, RowGroupMetaData,
};
use parquet::file::statistics::Statistics;
use parquet::schema::types::SchemaDescPtr;

use super::group::{EncodedChunk, EncodedGroup};
use super::segment::SpareBuffers;
use crate::parquet::footer::CREATED_BY;
use crate::parquet::header::encoding;
use crate::parquet::{MAGIC, footer};
use crate::store::Staged;
use crate::table::Table;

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
}

impl Output {
    pub(crate) fn new(staged: Box<dyn Staged>, descriptor: SchemaDescPtr) -> Self {
        let group_footer_bytes = descriptor
            .columns()
            .iter()
            .map(|column| 80 + column.path().parts().iter().map(|name| name.len() + 2).sum::<usize>())
            .sum();
        let position = MAGIC.len() as u64;
        Self { group_footer_bytes, staged, descriptor, position, indexes: Vec::new(), groups: Vec::new() }
    }

    /// The leading magic if it has not been written yet, and otherwise nothing.
    fn magic(&self) -> &'static [u8] {
        if self.groups.is_empty() { MAGIC } else { &[] }
    }

    /// `group` was encoded from `table`.
    pub(crate) fn append(&mut self, group: EncodedGroup, table: &Table, spare: &SpareBuffers) -> Result<()> {
        // Never write a footer that a reader with the default limits would refuse.
        let footer_bytes = ((self.groups.len() + 1) * self.group_footer_bytes) as u64;
        let advise = |cause: &str| format!("{cause}; commit more often, or raise `row_group_bytes`");
        Limits::default()
            .check_metadata("the footer", footer_bytes)
            .map_err(|error| error.map_message(advise))?;
        let (leaves, mut parts) = (table.leaves(), vec![self.magic()]);
        for chunk in &group.chunks {
            chunk
                .segments
                .iter()
                .for_each(|segment| segment.list_parts(leaves[chunk.leaf].values.bytes.bytes(), &mut parts));
        }
        self.staged.write(&parts)?;

        let (start, uncompressed_bytes) =
            (self.position, group.chunks.iter().map(|chunk| chunk.uncompressed_bytes as i64).sum());
        let chunks = group.chunks.into_iter().enumerate();
        let columns =
            chunks.map(|(column, chunk)| self.record_chunk(column, chunk, spare)).collect::<Result<_>>()?;
        let metadata = RowGroupMetaData::builder(self.descriptor.clone())
            .set_num_rows(group.rows as i64)
            .set_total_byte_size(uncompressed_bytes)
            .set_file_offset(start as i64)
            .set_column_metadata(columns);
        self.groups.push(metadata.build().map_err(footer::unwritable)?);
        Ok(())
    }

    fn record_chunk(
        &mut self,
        column: usize,
        mut chunk: EncodedChunk,
        spare: &SpareBuffers,
    ) -> Result<ColumnChunkMetaData> {
        let (start, index_start) = (self.position, self.indexes.len());
        for segment in chunk.segments {
            self.position += segment.len() as u64;
            spare.give(segment.own);
        }
        chunk.index.shift(start);
        let index_len = chunk.index.write(&mut self.indexes);
        let encodings = match chunk.encoding {
            encoding::RLE_DICTIONARY => vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY],
            encoding::DELTA_BINARY_PACKED => vec![Encoding::RLE, Encoding::DELTA_BINARY_PACKED],
            _ => vec![Encoding::PLAIN, Encoding::RLE],
        };
        ColumnChunkMetaData::builder(self.descriptor.column(column))
            .set_encodings(encodings)
            // Without a null count, fastparquet reads integers as floats.
            .set_statistics(Statistics::boolean(None, None, None, Some(chunk.nulls as u64), false))
            .set_compression_codec(chunk.compressor.codec())
            .set_num_values(chunk.num_values as i64)
            .set_total_compressed_size((self.position - start) as i64)
            .set_total_uncompressed_size(chunk.uncompressed_bytes as i64)
            .set_unencoded_byte_array_data_bytes(chunk.string_bytes.map(|bytes| bytes as i64))
            .set_dictionary_page_offset(chunk.index.dictionary.map(|page| page.bytes.start as i64))
            .set_data_page_offset(chunk.index.pages[0].bytes.start as i64)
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
