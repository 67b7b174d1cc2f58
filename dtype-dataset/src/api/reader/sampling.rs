//! Epochs in which rows come more or less often than once: mixes, weights and balanced classes.

use std::collections::HashMap;

use dtype_core::{DType, Result, Rounding, err};

use super::{Key, Reader};
use crate::load::{self, ByRow, Change, Source, Weighting};
use crate::order::{Equality, key_bytes};

/// Puts the rows of several readers in one epoch of `rows`, or with `None` of as many as they have together.
///
/// Each source's share follows its weight, exactly to a row and evenly along the epoch. A small source repeats with
/// a new shuffle once all its rows have come, and a large one goes on in the next epoch where it stopped. Filter and
/// weigh the sources, and shuffle and shard the mix.
///
/// ```
/// # use dtype::{Dataset, Unischema, Writer};
/// # #[derive(Unischema)]
/// # struct Page { is_code: bool }
/// # let folder = tempfile::tempdir()?;
/// # Writer::<Page>::create(&folder)?.write_all((0..50).map(|page| Page { is_code: page < 5 }))?;
/// let pages = Dataset::open(&folder)?.read::<Page>()?;
/// let code = pages.filter(Page::FIELDS.is_code, |is_code| is_code)?;
/// let web = pages.filter(Page::FIELDS.is_code, |is_code| !is_code)?;
///
/// let mixed = dtype::mix([(&web, 0.7), (&code, 0.3)], Some(100))?.shuffle(7);
/// assert_eq!(mixed.rows().filter(|page| page.as_ref().is_ok_and(|page| page.is_code)).count(), 30);
/// # Ok::<(), dtype::Error>(())
/// ```
///
/// # Errors
/// Fails if the sources have different fields or types that do not merge, a weight is negative or not finite, or a
/// source with a weight has no rows.
pub fn mix<'r, T: 'r, L: 'r>(
    sources: impl IntoIterator<Item = (&'r Reader<T, L>, f64)>,
    rows: Option<usize>,
) -> Result<Reader<T, L>> {
    let sources = Vec::from_iter(sources.into_iter().map(|(reader, weight)| (&reader.selection, weight)));
    load::mix(&sources, rows.map(|rows| rows as u64)).map(Reader::of)
}

impl<T, L> Reader<T, L> {
    /// Draws rows in proportion to a column of numbers, which it reads now.
    ///
    /// Each row comes its expected number of times in an epoch, rounded up or down at random, and rows are still
    /// read in blocks. A window has the weight of its first row.
    ///
    /// # Errors
    /// Fails if the key is not one column of numbers, or at a weight that is null, negative or not finite.
    pub fn weights(&self, key: impl Key<T>) -> Result<Self> {
        let (mut keys, mut weights) = (self.key_columns("`weights`", &key)?, Vec::new());
        let field = match keys.schema().fields() {
            [field] if field.all_axes().is_empty() => field.name().to_owned(),
            _ => return Err(err!(Usage, "weights are one number for each row")),
        };
        keys.selection = keys.selection.changed(Change::Cast {
            field: field.clone(),
            dtype: DType::F64,
            rounding: Rounding::Nearest,
        })?;
        keys.each_row(|table, position, _| {
            let column = &table.columns[0];
            let weight = column.is_valid(position).then(|| column.tensors().values.bytes.element(position));
            let weight = weight.ok_or_else(|| err!(Value, "expected a weight, found null")).and_then(checked);
            weights.push(weight.map_err(|error| error.in_field(&field))?);
            Ok(())
        })?;
        self.weighted(weights, Weighting::Given)
    }

    /// [`weights`](Self::weights), with an entry for each row that is selected now, in stored order.
    ///
    /// # Errors
    /// Fails if there are more or fewer, or one is negative or not finite.
    pub fn weights_given(&self, weights: &[f64]) -> Result<Self> {
        let checked =
            weights.iter().zip(0..).map(|(weight, row)| checked(*weight).map_err(|error| error.in_row(row)));
        self.weighted(checked.collect::<Result<_>>()?, Weighting::Given)
    }

    /// Draws each distinct value of `key` equally often, to within one row. It reads the key's columns now.
    ///
    /// # Errors
    /// Fails if a key is unknown or cannot be read.
    pub fn balance(&self, key: impl Key<T>) -> Result<Self> {
        let keys = self.key_columns("`balance`", &key)?;
        let (mut numbers, mut classes, mut bytes) = (HashMap::new(), Vec::new(), Vec::new());
        keys.each_row(|table, position, _| {
            key_bytes(keys.schema(), table, position, Equality::OfValues, &mut bytes)?;
            let class = numbers.get(&bytes).copied().unwrap_or(numbers.len() as u32);
            if class as usize == numbers.len() {
                numbers.insert(bytes.clone(), class);
            }
            classes.push(class);
            Ok(())
        })?;
        self.weighted(classes, Weighting::Balanced)
    }

    /// Sets how many rows an epoch with [`weights`](Self::weights) or [`balance`](Self::balance) has. The default is as
    /// many as are selected.
    #[must_use]
    pub fn draws(&self, rows: usize) -> Self {
        self.with_source("`draws`", |source| {
            source.draws = Some(load::checked_epoch_len(rows as u64)?);
            Ok(())
        })
    }

    fn weighted<V>(&self, values: Vec<V>, weighting: fn(ByRow<V>) -> Weighting) -> Result<Self> {
        let change = |source: &mut Source| {
            if source.weighting.is_some() {
                return Err(err!(Usage, "use `weights` or `balance` once"));
            }
            if values.len() as u64 != source.rows.count() {
                return Err(err!(Usage, "expected {} weights, found {}", source.rows.count(), values.len()));
            }
            source.weighting = Some(weighting(ByRow { rows: source.rows.clone(), values: values.into() }));
            Ok(())
        };
        self.selection.with_source("`weights`", change).map(Self::of)
    }
}

fn checked(weight: f64) -> Result<f64> {
    if (0.0..f64::INFINITY).contains(&weight) {
        Ok(weight)
    } else {
        Err(err!(Value, "expected a finite weight of at least 0, found {weight}"))
    }
}
