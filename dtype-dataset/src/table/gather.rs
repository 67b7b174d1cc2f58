//! Copying rows from all over several tables into one.
//!
//! Nearly every read here misses the cache, so each loop does one thing and lets many misses
//! be under way at once.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::raw::memory::SHORT;
use dtype_core::raw::{Buffer, memory};
use dtype_core::{Result, Schema};

use super::column::{Body, ColumnData, extend_offsets};
use super::pool::Pool;
use super::rows::Table;
use super::tensors::{Shapes, Tensors};

/// One of the sources, and one or more neighbouring slots of it.
pub(crate) type Pick = (usize, Range<usize>);

impl Table {
    pub(crate) fn gather(
        schema: &Schema,
        sources: &[&Self],
        picks: &[Pick],
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        let (mut table, len) = (Self::new(schema), picks.iter().map(|(_, slots)| slots.len()).sum());
        for (index, column) in table.columns.iter_mut().enumerate() {
            let own = Vec::from_iter(sources.iter().map(|source| &source.columns[index]));
            column.gather(&own, picks, len, pool)?;
        }
        (table.len, table.pool) = (len, Arc::downgrade(pool));
        Ok(table)
    }
}

impl ColumnData {
    /// Fills an empty column with the `len` slots of `picks`.
    fn gather(&mut self, sources: &[&Self], picks: &[Pick], len: usize, pool: &Pool) -> Result<()> {
        self.len = len;
        if sources.iter().any(|source| !source.valid.is_empty()) {
            memory::try_reserve(&mut self.valid, len)?;
            for (source, slots) in picks {
                self.valid.extend(slots.clone().map(|slot| sources[*source].is_valid(slot)));
            }
        }
        match &mut self.body {
            Body::Tensors(tensors) => {
                let own = Vec::from_iter(sources.iter().map(|source| source.tensors()));
                tensors.gather(&own, picks, len, pool)?
            }
            Body::Struct(fields) => {
                for (index, field) in fields.iter_mut().enumerate() {
                    let own = Vec::from_iter(sources.iter().map(|source| &source.fields()[index]));
                    field.gather(&own, picks, len, pool)?;
                }
            }
            Body::List { offsets, items } => {
                let mut inner = Vec::with_capacity(picks.len());
                memory::try_reserve(offsets, len)?;
                for (source, slots) in picks {
                    let (ends, _) = sources[*source].list();
                    extend_offsets(offsets, &ends[slots.start..=slots.end]);
                    inner.extend(
                        Some((*source, ends[slots.start]..ends[slots.end]))
                            .filter(|(_, items)| !items.is_empty()),
                    );
                }
                let own = Vec::from_iter(sources.iter().map(|source| source.list().1));
                items.gather(&own, &inner, offsets[len], pool)?;
            }
        }
        Ok(())
    }
}

impl Tensors {
    fn gather(&mut self, sources: &[&Self], picks: &[Pick], len: usize, pool: &Pool) -> Result<()> {
        fn small<const N: usize>(out: &mut Buffer, sources: &[&[u8]], picks: &[Pick], len: usize) {
            out.resize(len * N);
            let mut cells = out.bytes_mut().as_chunks_mut::<N>().0.iter_mut();
            if picks.len() == len {
                return cells
                    .zip(picks)
                    .for_each(|(cell, (source, slots))| *cell = sources[*source].as_chunks().0[slots.start]);
            }
            for (index, (source, slots)) in picks.iter().enumerate() {
                prefetch_ahead(picks, index, |(source, slots)| {
                    &sources[*source][slots.start * N..slots.end * N]
                });
                sources[*source].as_chunks().0[slots.clone()]
                    .iter()
                    .zip(&mut cells)
                    .for_each(|(value, cell)| *cell = *value);
            }
        }
        if sources.iter().any(|source| source.files.is_some()) {
            let files = picks
                .iter()
                .flat_map(|(source, slots)| slots.clone().map(|slot| sources[*source].file(slot)));
            files.enumerate().for_each(|(cell, file)| self.set_file(cell, file.unwrap_or_default()));
        }
        let bytes: Vec<_> = sources.iter().map(|source| source.values.bytes.bytes()).collect();
        if let Some(size) = self.cell_bytes() {
            let out = &mut self.values.bytes;
            *out = pool.take(self.values.dtype, size.saturating_mul(len));
            out.try_reserve(size.saturating_mul(len))?;
            match size {
                1 => small::<1>(out, &bytes, picks, len),
                2 => small::<2>(out, &bytes, picks, len),
                4 => small::<4>(out, &bytes, picks, len),
                8 => small::<8>(out, &bytes, picks, len),
                16 => small::<16>(out, &bytes, picks, len),
                _ => {
                    let cells =
                        |(source, slots): &Pick| &bytes[*source][slots.start * size..slots.end * size];
                    for (index, pick) in picks.iter().enumerate() {
                        prefetch_ahead(picks, index, cells);
                        out.extend(cells(pick));
                    }
                }
            }
            return Ok(());
        }
        let span = |(source, slots): &Pick| {
            sources[*source].values.byte_range(sources[*source].elements(slots.clone()))
        };
        let spans: Vec<_> = picks.iter().map(|pick| (pick.0, span(pick))).collect();
        let stored = |(source, span): &Pick| &bytes[*source][span.clone()];
        let total = spans.iter().map(|(_, span)| span.len()).sum();
        self.values.bytes = pool.take(self.values.dtype, total + SHORT);
        self.values.bytes.try_reserve(total + SHORT)?;
        self.reserve_cells(len)?;
        if let Shapes::Fixed { count: 1, .. } = self.shapes
            && picks.len() == len
            && total < 256 * len
        {
            let strings = spans.iter().enumerate().map(|(index, (source, span))| {
                prefetch_ahead(&spans, index, stored);
                (&bytes[*source][span.start..], span.len())
            });
            self.values.extend_strings(total, strings);
            return Ok(());
        }
        for (index, (source, slots)) in picks.iter().enumerate() {
            prefetch_ahead(&spans, index, stored);
            self.extend_from(sources[*source], slots.clone());
        }
        Ok(())
    }
}

/// Asks for the `bytes` of a pick that will be copied soon after the one at `index`.
#[inline]
fn prefetch_ahead<'b>(picks: &[Pick], index: usize, bytes: impl FnOnce(&Pick) -> &'b [u8]) {
    if let Some(later) = picks.get(index + 12) {
        memory::prefetch(bytes(later));
    }
}
