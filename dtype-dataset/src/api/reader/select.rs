//! Filters, splits and window bounds: each scans its key columns into a set of rows.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Value, err};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::key_columns::KeyColumns;
use super::{Key, Reader};
use crate::api::row::Dynamic;
use crate::load::{Side, Source};
use crate::order::{Equality, RowSetBuilder, key_bytes};

impl<T, L> Reader<T, L> {
    /// Keeps the rows for which `predicate` holds.
    ///
    /// It reads the key's columns now, of the rows that are still selected. Later reads skip the
    /// files and pages that hold no match, and decode nothing else of a rejected row. A partition
    /// column costs no reading, so filter by it first.
    ///
    /// # Errors
    /// Fails if a key is unknown or cannot be read.
    pub fn filter<K: Key<T>>(&self, key: K, mut predicate: impl FnMut(K::Value) -> bool) -> Result<Self> {
        let (keys, mut kept) = (self.key_columns("`filter`", &key)?, RowSetBuilder::default());
        let fields = keys.schema().fields();
        keys.selection.each_table(|rows, table| {
            // The usual key, whose type need not be looked up for each row.
            if let ([field], [column]) = (fields, &table.columns[..])
                && let Some(values) = column.dense_scalars(field.ty())
            {
                return keys.each_of(rows, |position, row| {
                    let scalar = values.bytes.scalar(values.dtype, position);
                    kept.set(row, predicate(key.value(&mut || Ok(Value::Scalar(scalar)))?));
                    Ok(())
                });
            }
            keys.each_of(rows, |position, row| {
                let mut columns = table.columns.iter().zip(fields);
                let value = key.value(&mut || {
                    columns
                        .next()
                        .map_or(Ok(Value::Null), |(column, field)| column.value(field.ty(), position))
                })?;
                kept.set(row, predicate(value));
                Ok(())
            })
        })?;
        self.with_rows(kept, None)
    }

    /// Keeps the rows for which `mask` is true. It has an entry for each row that is selected now, in stored order.
    ///
    /// # Errors
    /// Fails if it has more or fewer.
    pub fn filter_mask(&self, mask: &[bool]) -> Result<Self> {
        let (rows, mut kept) = (&self.selection.content.source("`filter`")?.rows, RowSetBuilder::default());
        if mask.len() as u64 != rows.count() {
            return Err(err!(Usage, "expected a mask of {} rows, found {}", rows.count(), mask.len()));
        }
        rows.runs(0..rows.count()).flatten().zip(mask).for_each(|(row, is_kept)| kept.set(row, *is_kept));
        self.with_rows(kept, None)
    }

    /// A reader of the columns that these names stand for as keys, over the selected rows in stored order.
    ///
    /// # Errors
    /// Fails if a name is unknown.
    pub fn keys(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Reader<Dynamic>> {
        let names = Vec::from_iter(names.into_iter().map(Into::into));
        Ok(Reader::of(self.key_columns("`keys`", &&names[..])?.selection))
    }

    /// Splits the rows into `(training, validation)`, where validation gets about `fraction` of the
    /// distinct keys.
    ///
    /// A row's side depends on `seed` and its key's value, whatever the type: 7, 7.0 and `"7"` are one key.
    /// So rows of one key stay together, and no row changes sides when the dataset grows. Either side can
    /// be split again, with any seed.
    ///
    /// # Errors
    /// Fails if `fraction` is not from 0 to 1, or a key is unknown or cannot be read.
    pub fn split(&self, key: impl Key<T>, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(err!(Usage, "expected a fraction from 0 to 1, found {fraction}"));
        }
        let (mut training, mut validation, mut bytes) =
            (RowSetBuilder::default(), RowSetBuilder::default(), Vec::new());
        let (source, keys) = (self.selection.content.source("`split`")?, self.key_columns("`split`", &key)?);
        let names = Vec::from_iter(keys.schema().fields().iter().map(|field| field.name().to_owned()));
        // After a split by the same hash, only a stretch of the hashes is left to divide.
        let earlier = source.sides.iter().rfind(|side| side.key == names && side.seed == seed);
        let Range { start, end } = earlier.map_or(0.0..1.0, |side| side.hashes.clone());
        let border = if fraction == 1.0 { end } else { start + fraction * (end - start) };
        keys.each_row(|table, position, row| {
            key_bytes(keys.schema(), table, position, Equality::OfValues, &mut bytes)?;
            let held_out = ((xxh3_64_with_seed(&bytes, seed) >> 11) as f64) < border * (1u64 << 53) as f64;
            training.set(row, !held_out);
            validation.set(row, held_out);
            Ok(())
        })?;
        let side = |rows, hashes| self.with_rows(rows, Some(Side { key: names.clone(), seed, hashes }));
        Ok((side(training, border..end)?, side(validation, start..border)?))
    }

    /// Lets no window or offset cross a change in `key`. It reads the key's columns now.
    #[must_use]
    pub fn within(&self, key: impl Key<T>) -> Self {
        self.with_source("`within`", |source| {
            let (mut breaks, mut before, mut bytes) = (RowSetBuilder::default(), Vec::new(), Vec::new());
            let keys = KeyColumns::new(&self.selection, source, &key)?;
            keys.each_row(|table, position, row| {
                key_bytes(keys.schema(), table, position, Equality::OfBits, &mut bytes)?;
                breaks.set(
                    row,
                    bytes != before || source.breaks.as_ref().is_some_and(|breaks| breaks.contains(row)),
                );
                std::mem::swap(&mut before, &mut bytes);
                Ok(())
            })?;
            source.breaks = Some(Arc::new(breaks.finish()));
            Ok(())
        })
    }

    pub(super) fn key_columns(&self, call: &str, key: &impl Key<T>) -> Result<KeyColumns<'_>> {
        KeyColumns::new(&self.selection, self.selection.content.source(call)?, key)
    }

    pub(super) fn with_rows(&self, rows: RowSetBuilder, side: Option<Side>) -> Result<Self> {
        let change = |source: &mut Source| {
            source.rows = Arc::new(rows.finish());
            source.sides.extend(side);
            Ok(())
        };
        self.selection.with_source("`filter`", change).map(Self::of)
    }
}
