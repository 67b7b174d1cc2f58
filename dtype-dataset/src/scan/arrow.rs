//! Reads an Arrow record batch in the steps in which another tool's file is read.

use std::collections::HashSet;

use arrow_array::RecordBatch;
use dtype_codec::Limits;
use dtype_core::{Field, Locate, Result, Schema, err};

use super::assemble::{Assembler, filled};
use super::bind::{Binding, filler};
use super::finish::Finisher;
use crate::interop::{Facts, column_field, huggingface, import};
use crate::parquet::LeafReader;
use crate::schema::{Need, as_named_in, compare};
use crate::table::{Faults, Pool, Table};

pub(crate) fn read(schema: &Schema, batch: &RecordBatch) -> Result<Table> {
    let (arrow, len) = (batch.schema(), batch.num_rows());
    let features = huggingface::features(arrow.metadata().get(huggingface::KEY).map(String::as_bytes));
    let check_name = name_check(&arrow);
    let (mut nodes, mut leaves, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for (index, field) in
        schema.fields().iter().filter_map(|field| field.names().find_map(|name| arrow.fields().find(name)))
    {
        check_name(field.name())?;
        let mut node = import::column(field, batch.column(index), &mut leaves);
        found.push(column_field(&mut node, &features, &Facts::default()).in_field(field.name())?);
        nodes.push(node);
    }
    let found = Schema::new("", found)?;
    let fit = compare(&found, &as_named_in(&found, schema)?, Need::Readable { ours: false })?;
    let (binding, pool, mut faults) = (Binding::new(&fit.stored, &nodes)?, &Pool::new(0), Faults::new());
    let mut leaves = Vec::from_iter(leaves.into_iter().map(Some));
    let rows = |reader: &LeafReader| {
        leaves[reader.leaf.column].take().expect("a leaf is bound once").rows(len, reader)
    };
    let assembler = Assembler {
        readers: &binding.leaves,
        leaves: binding.leaves.iter().map(rows).collect::<Result<_>>()?,
        pool,
    };
    let mut table = assembler.table(&fit.stored, &binding, len, &mut faults, |field, _| {
        filled(field, &filler(field)?, len, |_| true)
    })?;
    Finisher { limits: &Limits::default(), pool, goes_on: false }.table(
        schema,
        &fit,
        &mut table,
        &mut faults,
    )?;
    faults
        .into_iter()
        .min_by_key(|(row, _)| *row)
        .map_or(Ok(table), |(row, error)| Err(error.in_row(row as u64)))
}

/// The narrowest schema that holds the rows of `batch`.
pub(crate) fn infer(batch: &RecordBatch) -> Result<Schema> {
    Schema::new("Row", fields(batch).into_iter().collect::<Result<Vec<_>>>()?)
}

/// For each column, the narrowest field that holds it, or why there is none.
pub(crate) fn fields(batch: &RecordBatch) -> Vec<Result<Field>> {
    let arrow = batch.schema();
    let features = huggingface::features(arrow.metadata().get(huggingface::KEY).map(String::as_bytes));
    let check_name = name_check(&arrow);
    let fields = arrow.fields().iter().zip(batch.columns()).map(|(field, array)| {
        check_name(field.name())?;
        let mut leaves = Vec::new();
        let mut node = import::column(field, array, &mut leaves);
        let facts = Facts::of_arrays(&leaves);
        column_field(&mut node, &features, &facts).in_field(field.name())
    });
    fields.collect()
}

/// Refuses a name that several columns have, which Arrow allows.
fn name_check(arrow: &arrow_schema::Schema) -> impl Fn(&str) -> Result<()> {
    let (names, mut seen) = (arrow.fields().iter().map(|field| field.name().as_str()), HashSet::new());
    let repeated: HashSet<_> = names.filter(|name| !seen.insert(*name)).collect();
    move |name| match repeated.contains(name) {
        true => Err(err!(Unsupported, "several columns have this name; rename them").in_field(name)),
        false => Ok(()),
    }
}
