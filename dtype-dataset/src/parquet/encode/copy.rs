//! Copies a column chunk of one of our files into another, checked but not decoded.

use dtype_core::Result;
use parquet::file::metadata::ColumnChunkMetaData;

use crate::exec;
use crate::parquet::decode::page::RawPage;
use crate::parquet::index::PageIndex;
use crate::parquet::{Chunk, damaged};
use crate::store::{Source, Staged};

/// Pages are copied in runs that stay in the processor's cache.
const RUN_BYTES: u64 = 512 << 10;

pub(crate) struct StoredChunk<'f> {
    pub(crate) file: &'f dyn Source,
    pub(crate) chunk: &'f Chunk,
    pub(crate) metadata: &'f ColumnChunkMetaData,
}

impl StoredChunk<'_> {
    /// Writes the pages of its `rows` rows, and gives their index with offsets from the chunk's start.
    pub(super) fn copy(&self, rows: u64, out: &mut dyn Staged, scratch: &mut Vec<u8>) -> Result<PageIndex> {
        let place = self.chunk.index.clone().ok_or_else(|| damaged("a column has no page index"))?;
        let mut index =
            PageIndex::read(self.file.read(place, scratch)?, true, self.chunk.bytes.clone(), rows)?;
        let pages = Vec::from_iter(index.dictionary.iter_mut().chain(&mut index.pages));
        let (mut pages, mut written) = (pages.into_iter().peekable(), 0);
        let run_bytes = RUN_BYTES.max(self.file.cheap_bytes() * 16);
        while let Some(first) = pages.next() {
            exec::checkpoint()?;
            let (mut range, mut run) = (first.bytes.clone(), vec![first]);
            while let Some(page) = pages
                .next_if(|page| page.bytes.start == range.end && page.bytes.end - range.start <= run_bytes)
            {
                range.end = page.bytes.end;
                run.push(page);
            }
            let bytes = self.file.read(range, scratch)?;
            let mut rest = bytes;
            for page in run {
                let (before, len) = (rest.len(), page.bytes.end - page.bytes.start);
                RawPage::take(&mut rest, page.header_crc)?;
                if (before - rest.len()) as u64 != len {
                    return Err(damaged("a page is not as long as its index says"));
                }
                page.bytes = written..written + len;
                written += len;
            }
            out.write(&[bytes])?;
        }
        Ok(index)
    }
}
