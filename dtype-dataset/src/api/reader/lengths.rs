//! Packing rows of varying length, and grouping them by it.

use std::sync::Arc;

use dtype_core::{DType, Field, Kind, Result, Rounding, Scalar, err};

use super::key_columns::KeyColumns;
use super::{Key, Reader};
use crate::api::row::Dynamic;
use crate::load::{ByRow, Content, Loaded, Packer, Selection, Source};
use crate::order::{Packing, RowSetBuilder, TooLong};
use crate::table::{Body, ColumnData, faults_within};

const MOST_PACK_TOKENS: usize = 1 << 24;

/// How [`Reader::pack_with`] packs. By default rows are joined and cut, and padding is zeros.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PackOptions {
    whole: Option<TooLong>,
    others: Vec<String>,
    fills: Vec<(String, Scalar)>,
    lengths: Option<String>,
}

impl PackOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cuts no row. `too_long` says what becomes of one that is longer than a pack.
    pub fn whole(self, too_long: TooLong) -> Self {
        Self { whole: Some(too_long), ..self }
    }

    /// Also packs this field, which has a value for each token. A field whose first axis has the same name as the
    /// tokens' is packed anyway.
    pub fn along(mut self, name: impl Into<String>) -> Self {
        self.others.push(name.into());
        self
    }

    /// Pads a packed field with `fill`, such as -100 for labels.
    pub fn pad(mut self, name: impl Into<String>, fill: Scalar) -> Self {
        self.fills.push((name.into(), fill));
        self
    }

    /// Takes each row's length from this column of integers, so that planning does not read the tokens. A row of another
    /// length is an error when it is read.
    pub fn lengths(self, name: impl Into<String>) -> Self {
        Self { lengths: Some(name.into()), ..self }
    }
}

impl<T> Reader<T> {
    /// Joins the rows of a field along its first axis, and cuts them into packs of `len` tokens.
    ///
    /// A pack has that field, each field whose first axis has the same name, and two of `int32`: `<name>_segments`
    /// numbers the rows in it from 1, with 0 for padding, and `<name>_positions` counts from 0 in each. Other fields
    /// are left out. It reads the field now, for its lengths. Batches, shards and positions then count packs.
    ///
    /// ```
    /// # use dtype::{Dataset, Unischema, Writer};
    /// # #[derive(Unischema)]
    /// # struct Text { tokens: Vec<u16> }
    /// # let folder = tempfile::tempdir()?;
    /// # Writer::<Text>::create(&folder)?.write_all([vec![7, 8, 9], vec![5, 6]].map(|tokens| Text { tokens }))?;
    /// let texts = Dataset::open(&folder)?.read::<Text>()?; // [7, 8, 9] and [5, 6]
    /// let batch = texts.pack("tokens", 4)?.batches(2).next().unwrap()?;
    /// let tokens = batch.column_named("tokens")?.of::<u16>()?.values();
    /// let segments = batch.column_named("tokens_segments")?.of::<i32>()?.values();
    /// assert_eq!(tokens, [7, 8, 9, 5, 6, 0, 0, 0]);
    /// assert_eq!(segments, [1, 1, 1, 2, 1, 0, 0, 0]);
    /// # Ok::<(), dtype::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails unless the fields hold numbers whose other axes are fixed, and `len` is from 1 to 2²⁴.
    pub fn pack(&self, name: &str, len: usize) -> Result<Reader<Dynamic>> {
        self.pack_with(name, len, &PackOptions::new())
    }

    /// [`pack`](Self::pack), with other options.
    ///
    /// # Errors
    /// As [`pack`](Self::pack).
    pub fn pack_with(&self, name: &str, len: usize, options: &PackOptions) -> Result<Reader<Dynamic>> {
        let selection = &self.selection;
        if !(1..=MOST_PACK_TOKENS).contains(&len) {
            return Err(err!(Usage, "expected packs of 1 to {MOST_PACK_TOKENS} tokens, found {len}"));
        }
        if selection.content.packer().is_some() || selection.groups_by_length {
            return Err(err!(Usage, "rows that are packed or grouped by length cannot be packed"));
        }
        let names = Packer::fields(selection.schema(), name, &options.others)?;
        let rows = selection.content.map(&mut |source| Packer::rows_of(source, &names))?;
        let packer =
            Packer::new(&rows.schema, Packing { len: len as u32, whole: options.whole }, &options.fills)?;
        let rows = rows.map(&mut |source| {
            let lengths = token_counts(selection, source, name, options.lengths.as_deref())?;
            Ok(Source { lengths: Some(lengths), ..source.clone() })
        })?;
        Ok(Reader::of(Selection { content: Content::packed(rows, packer)?, ..selection.clone() }))
    }
}

impl<T, L> Reader<T, L> {
    /// Puts rows of similar length in one batch, so that little is padding. The batches still come in random order.
    ///
    /// The key is a field with a first axis, a text, or a column of integers that are the lengths. It reads that now.
    /// A window has the length of its first row.
    ///
    /// # Errors
    /// Fails on any other key, and on packs.
    pub fn group_by_length(&self, key: impl Key<T>) -> Result<Self> {
        if self.selection.content.packer().is_some() {
            return Err(err!(Usage, "packs have one length, so there is nothing to group by"));
        }
        let content = self.selection.content.map(&mut |source| {
            let values = lengths(&KeyColumns::new(&self.selection, source, &key)?)?.into();
            Ok(Source { lengths: Some(ByRow { rows: source.rows.clone(), values }), ..source.clone() })
        })?;
        Ok(Self::of(Selection { content, groups_by_length: true, ..self.selection.clone() }))
    }
}

/// The tokens that each selected row has in the field `name`, as the column `given` says if there is one.
fn token_counts(
    selection: &Selection,
    source: &Source,
    name: &str,
    given: Option<&str>,
) -> Result<ByRow<u32>> {
    let read = |source: &Source, name: &str| lengths(&KeyColumns::new::<Dynamic>(selection, source, &name)?);
    let mut values = read(source, given.unwrap_or(name))?;
    if given.is_some() && values.contains(&0) {
        // An epoch never reads a row without tokens, so it could not find out that such a length is wrong.
        let mut empty = RowSetBuilder::default();
        source
            .rows
            .runs(0..source.rows.count())
            .flatten()
            .zip(&values)
            .for_each(|(row, len)| empty.set(row, *len == 0));
        let found = read(&Source { rows: Arc::new(empty.finish()), ..source.clone() }, name)?;
        values.iter_mut().filter(|len| **len == 0).zip(found).for_each(|(len, found)| *len = found);
    }
    Ok(ByRow { rows: source.rows.clone(), values: values.into() })
}

/// A null has the length 0. A bad row has 1, so that the epoch comes to it and fails there or leaves it out.
fn lengths(keys: &KeyColumns<'_>) -> Result<Vec<u32>> {
    let has_length = |field: &Field| {
        use DType::{Bytes, I8, I16, I32, I64, Str, U8, U16, U32, U64};
        let is_counted = |dtype| matches!(dtype, Str | Bytes | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64);
        !field.lists().is_empty()
            || !field.stays_encoded() && (!field.shape().is_empty() || field.dtype().is_some_and(is_counted))
    };
    let field = match keys.schema().fields() {
        [field] if has_length(field) => field,
        [field] => {
            return Err(
                err!(DType, "expected a field with a length, found {}", field.ty()).in_field(field.name())
            );
        }
        _ => return Err(err!(Usage, "a length comes from one field")),
    };
    let mut lengths = Vec::new();
    for loaded in keys.selection.tables(u64::MAX) {
        let Loaded { batches, table, faults } = loaded?;
        keys.each_of(batches, |slot, _| {
            let is_bad = !faults_within(&faults, slot..slot + 1).is_empty();
            lengths.push(if is_bad {
                1
            } else {
                length(field, &table.columns[0], slot).map_err(|error| error.in_field(field.name()))?
            });
            Ok(())
        })?;
    }
    Ok(lengths)
}

fn length(field: &Field, column: &ColumnData, slot: usize) -> Result<u32> {
    let len = match (&column.body, field.ty().kind()) {
        _ if !column.is_valid(slot) => 0,
        (Body::List { offsets, .. }, _) => offsets[slot + 1] - offsets[slot],
        (_, Kind::Tensor { dtype, shape }) if shape.is_empty() && dtype.size().is_some() => {
            let given =
                column.tensors().values.bytes.scalar(dtype, slot).cast(DType::U32, Rounding::Exact)?;
            return Ok(given.get().expect("it was cast"));
        }
        _ => column
            .tensors()
            .shape(slot)
            .first()
            .copied()
            .unwrap_or_else(|| column.tensors().values.string(slot).len()),
    };
    u32::try_from(len).map_err(|_| err!(Limit, "expected a length below 2³², found {len}"))
}
