//! Copying rows from all over several tables into one.
//!
//! Nearly every read here misses the cache, so each loop does one thing and lets many misses
//! be under way at once.

use std::sync::Arc;

use dtype_core::__private::Buffer;
use dtype_core::{Result, Schema};

use super::{Body, ColumnData, Pool, Shapes, Table, Tensors};

/// One of the sources, and a slot of it.
pub(crate) type Pick = (usize, usize);

impl Table {
    pub(crate) fn gather(
        schema: &Schema,
        sources: &[&Self],
        picks: &[Pick],
        pool: &Arc<Pool>,
    ) -> Result<Self> {
        let mut table = Self::new(schema);
        for (index, column) in table.columns.iter_mut().enumerate() {
            column.gather(
                &sources.iter().map(|source| &source.columns[index]).collect::<Vec<_>>(),
                picks,
                pool,
            )?;
        }
        (table.len, table.pool) = (picks.len(), Arc::downgrade(pool));
        Ok(table)
    }
}

impl ColumnData {
    /// Fills an empty column.
    fn gather(&mut self, sources: &[&Self], picks: &[Pick], pool: &Pool) -> Result<()> {
        self.len = picks.len();
        if sources.iter().any(|source| !source.valid.is_empty()) {
            self.valid.extend(picks.iter().map(|&(source, slot)| sources[source].is_valid(slot)));
        }
        match &mut self.body {
            Body::Tensors(tensors) => tensors.gather(
                &sources.iter().map(|source| source.tensors()).collect::<Vec<_>>(),
                picks,
                pool,
            )?,
            Body::Struct(fields) => {
                for (index, field) in fields.iter_mut().enumerate() {
                    field.gather(
                        &sources.iter().map(|source| &source.fields()[index]).collect::<Vec<_>>(),
                        picks,
                        pool,
                    )?;
                }
            }
            Body::List { offsets, items } => {
                let mut inner = Vec::new();
                for &(source, slot) in picks {
                    let (ends, _) = sources[source].list();
                    inner.extend((ends[slot]..ends[slot + 1]).map(|item| (source, item)));
                    offsets.push(inner.len());
                }
                items.gather(
                    &sources.iter().map(|source| source.list().1).collect::<Vec<_>>(),
                    &inner,
                    pool,
                )?;
            }
        }
        Ok(())
    }

    fn fields(&self) -> &[Self] {
        let Body::Struct(fields) = &self.body else { unreachable!("the columns have one type") };
        fields
    }

    fn list(&self) -> (&[usize], &Self) {
        let Body::List { offsets, items } = &self.body else { unreachable!("the columns have one type") };
        (offsets, items)
    }
}

impl Tensors {
    fn gather(&mut self, sources: &[&Self], picks: &[Pick], pool: &Pool) -> Result<()> {
        fn small<const N: usize>(out: &mut Buffer, sources: &[&[u8]], picks: &[Pick]) {
            out.resize(picks.len() * N);
            for (cell, &(source, slot)) in out.bytes_mut().as_chunks_mut::<N>().0.iter_mut().zip(picks) {
                *cell = sources[source].as_chunks().0[slot];
            }
        }
        let bytes: Vec<_> = sources.iter().map(|source| source.values.bytes.bytes()).collect();
        if let Some(size) = self.cell_bytes() {
            let out = &mut self.values.bytes;
            *out = pool.take(self.values.dtype, size * picks.len());
            out.try_reserve(size * picks.len())?;
            match size {
                1 => small::<1>(out, &bytes, picks),
                2 => small::<2>(out, &bytes, picks),
                4 => small::<4>(out, &bytes, picks),
                8 => small::<8>(out, &bytes, picks),
                16 => small::<16>(out, &bytes, picks),
                _ => picks.chunk_by(|left, right| (left.0, left.1 + 1) == *right).for_each(|run| {
                    let (source, slot) = run[0];
                    out.extend(&bytes[source][slot * size..][..run.len() * size]);
                }),
            }
            return Ok(());
        }
        let span = |&(source, slot): &Pick| {
            sources[source].values.byte_range(sources[source].elements(slot..slot + 1))
        };
        let spans: Vec<_> = picks.iter().map(span).collect();
        let total = spans.iter().map(|span| span.len()).sum();
        self.values.bytes = pool.take(self.values.dtype, total + super::SHORT);
        self.values.bytes.try_reserve(total + super::SHORT)?;
        if let Shapes::Fixed { count: 1, .. } = self.shapes
            && total < 256 * picks.len()
        {
            let strings = picks
                .iter()
                .zip(spans)
                .map(|(&(source, _), span)| (&bytes[source][span.start..], span.len()));
            self.values.extend_strings(total, strings);
            return Ok(());
        }
        picks.iter().for_each(|&(source, slot)| self.extend_from(sources[source], slot..slot + 1));
        Ok(())
    }
}
