//! Filters, splits and window bounds: each scans its key columns into a set of rows.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Schema, Value, err};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::key::Part;
use super::{Key, Reader};
use crate::api::row::{Dynamic, Windowed};
use crate::load::Side;
use crate::order::{Equality, RowSet, RowSetBuilder, key_bytes};
use crate::table::Table;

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
        let mut kept = RowSetBuilder::default();
        self.scan_tables(&key, |schema, table, rows| {
            let fields = schema.fields();
            // The usual key, whose type need not be looked up for each row.
            if let ([field], [column]) = (fields, &table.columns[..])
                && let Some(values) = column.dense_scalars(field.ty())
            {
                return self.each_row(rows, |position, row| {
                    let scalar = values.bytes.scalar(values.dtype, position);
                    kept.set(row, predicate(key.value(&mut || Ok(Value::Scalar(scalar)))?));
                    Ok(())
                });
            }
            self.each_row(rows, |position, row| {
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
        Ok(self.with_rows(kept.finish()))
    }

    /// Keeps the rows for which `mask` is true. It has an entry for each row that is selected now, in stored order.
    ///
    /// # Errors
    /// Fails if it has more or fewer.
    pub fn filter_mask(&self, mask: &[bool]) -> Result<Self> {
        let (rows, mut kept) = (&self.selection.rows, RowSetBuilder::default());
        if mask.len() as u64 != rows.count() {
            return Err(err!(Usage, "expected a mask of {} rows, found {}", rows.count(), mask.len()));
        }
        rows.runs(0..rows.count()).flatten().zip(mask).for_each(|(row, is_kept)| kept.set(row, *is_kept));
        Ok(self.with_rows(kept.finish()))
    }

    /// A reader of the columns that these names stand for as keys, over the selected rows in stored order.
    ///
    /// # Errors
    /// Fails if a name is unknown.
    pub fn keys(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Reader<Dynamic>> {
        let names = Vec::from_iter(names.into_iter().map(Into::into));
        self.selection.project(&self.key_schema(&&names[..])?).map(Reader::of)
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
        let names =
            Vec::from_iter(self.key_schema(&key)?.fields().iter().map(|field| field.name().to_owned()));
        // After a split by the same hash, only a stretch of the hashes is left to divide.
        let earlier = self.selection.sides.iter().rfind(|side| side.key == names && side.seed == seed);
        let Range { start, end } = earlier.map_or(0.0..1.0, |side| side.hashes.clone());
        let border = if fraction == 1.0 { end } else { start + fraction * (end - start) };
        self.scan_key(&key, |schema, table, position, row| {
            key_bytes(schema, table, position, Equality::OfValues, &mut bytes)?;
            let held_out = ((xxh3_64_with_seed(&bytes, seed) >> 11) as f64) < border * (1u64 << 53) as f64;
            training.set(row, !held_out);
            validation.set(row, held_out);
            Ok(())
        })?;
        let side = |rows: RowSetBuilder, hashes| {
            self.with_rows(rows.finish())
                .with(|selection| selection.sides.push(Side { key: names.clone(), seed, hashes }))
        };
        Ok((side(training, border..end), side(validation, start..border)))
    }

    fn with_rows(&self, rows: RowSet) -> Self {
        self.with(|selection| selection.rows = Arc::new(rows))
    }

    /// Calls `visit` for each selected row, with its position in a table of the key's columns.
    fn scan_key(
        &self,
        key: &impl Key<T>,
        mut visit: impl FnMut(&Schema, &Table, usize, u64) -> Result<()>,
    ) -> Result<()> {
        self.scan_tables(key, |schema, table, rows| {
            self.each_row(rows, |position, row| visit(schema, table, position, row))
        })
    }

    #[inline]
    fn each_row(&self, indices: Range<u64>, mut visit: impl FnMut(usize, u64) -> Result<()>) -> Result<()> {
        let mut rows = self.selection.rows.runs(indices).flatten().enumerate();
        rows.try_for_each(|(position, row)| {
            visit(position, row).map_err(|error| self.selection.scan.catalog.locate(error, row))
        })
    }

    /// Calls `visit` on tables of the key's columns, which together hold the selected rows.
    fn scan_tables(
        &self,
        key: &impl Key<T>,
        mut visit: impl FnMut(&Schema, &Table, Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let schema = self.key_schema(key)?;
        self.selection.project(&schema)?.each_table(|rows, table| visit(&schema, table, rows))
    }

    fn key_schema(&self, key: &impl Key<T>) -> Result<Schema> {
        let (scan, mut fields) = (&self.selection.scan, Vec::new());
        let find = |part: Part<'_>| match part {
            Part::Index(index) => Ok(scan.schema.fields()[index].clone()),
            Part::Name(name) => {
                scan.schema.field(name).map_or_else(|| scan.catalog.columns.require(name), Ok).cloned()
            }
        };
        key.fields(&find, &mut fields)?;
        Schema::new("key", fields)
    }
}

impl<T> Reader<T, Windowed> {
    /// Lets no window cross a change in `key`. It reads the key's columns now.
    #[must_use]
    pub fn within(&self, key: impl Key<T>) -> Self {
        let (mut breaks, mut before, mut bytes) = (RowSetBuilder::default(), Vec::new(), Vec::new());
        let scanned = self.scan_key(&key, |schema, table, position, row| {
            key_bytes(schema, table, position, Equality::OfBits, &mut bytes)?;
            breaks.set(
                row,
                bytes != before || self.selection.breaks.as_ref().is_some_and(|breaks| breaks.contains(row)),
            );
            std::mem::swap(&mut before, &mut bytes);
            Ok(())
        });
        self.with(|selection| {
            (selection.breaks, selection.error) = (Some(Arc::new(breaks.finish())), scanned.err())
        })
    }
}
