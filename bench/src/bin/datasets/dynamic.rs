//! The jobs with a run-time schema.

use dtype::{
    Batch, Column, DType, Dataset, Dynamic, Field, Kind, Mode, Result, Rounding, Schema, Value, bf16, f16,
};

use crate::rows::sum;
use crate::{add, indices_in, number, options, read, time_sum, time_write};

pub(crate) fn run(job: &[&str]) -> Result<()> {
    let open = |path: &str| Dataset::open(path)?.read_all();
    let over_batches = |path, each: &dyn Fn(&Batch<Dynamic>) -> Result<u64>| {
        time_sum(|| {
            let reader = if job.contains(&"shuffle") { open(path)?.shuffle(7) } else { open(path)? };
            reader.batches(64).try_fold(0, |total, batch| Ok(add(total, each(&batch?)?)))
        });
    };
    match *job {
        ["write", source, target, schema, ref flags @ ..] => {
            let schema = Schema::from_json(&std::fs::read_to_string(schema)?)?;
            let batches =
                Dataset::open(source)?.read_with(&schema)?.batches(4096).collect::<Result<Vec<_>>>()?;
            let rows = batches.iter().flat_map(|batch| (0..batch.len()).map(|row| batch.value(row)));
            let rows = rows.take_while(|_| flags.contains(&"rows")).collect::<Result<Vec<_>>>()?;
            time_write(target, || {
                let mut writer = options(flags).open_with(target, Mode::Create, &schema)?;
                if rows.is_empty() {
                    batches.iter().try_for_each(|batch| writer.write_batch(batch))?;
                }
                writer.write_all(&rows)
            });
        }
        ["rows", path] => time_sum(|| open(path)?.rows().try_fold(0, |count, row| row.map(|_| count + 1))),
        ["take", path, indices] => {
            let (reader, indices) = (open(path)?, indices_in(indices)?);
            time_sum(|| Ok(sum_of_batch(&reader.take_batch(&indices)?)));
        }
        ["padded", path, ..] => over_batches(path, &|batch| {
            Ok(sum(batch.column_named("x")?.of::<i32>()?.padded(0).0.as_slice().expect("a new array")))
        }),
        ["constrained", path] => {
            let (plain, data) = (open(path)?, Dataset::open(path)?);
            let constrain = |field: &Field| {
                if field.name() == "x" { field.clone().finite().with_range(-99..=99) } else { field.clone() }
            };
            let constrained =
                data.read_with(&Schema::new("Row", data.schema().fields().iter().map(constrain))?)?;
            for (name, reader) in [("plain", plain), ("constrained", constrained)] {
                dtype_bench::time(name, || {
                    reader.batches(64).map(|batch| sum_of_batch(&batch.unwrap())).fold(0, add)
                });
            }
        }
        ["cast", path] => over_batches(path, &|batch| {
            Ok(sum(batch.column_named("x")?.cast::<i64>(Rounding::Exact)?.values()))
        }),
        ["filter", path, period, kept] => time_sum(|| {
            let (period, kept) = (number(period) as i64, number(kept) as i64);
            let reader = open(path)?
                .filter("id", |id: Value<'_>| id.get::<i64>().is_some_and(|id| id % period < kept))?;
            reader.batches(64).try_fold(0, |total, batch| Ok(add(total, sum_of_batch(&batch?))))
        }),
        ["windows", path, len] => time_sum(|| {
            let mut batches = open(path)?.windows(number(len)).batches(32);
            batches.try_fold(0, |total, batch| {
                Ok(add(total, sum(batch?.column_named("x")?.of::<f32>()?.values())))
            })
        }),
        _ => read(job, open, sum_of_batch)?,
    }
    Ok(())
}

/// Of all columns but the id.
fn sum_of_batch(batch: &Batch<Dynamic>) -> u64 {
    let columns = batch
        .columns()
        .filter(|column| column.ty().field().name() != "id" || batch.schema().fields().len() > 2);
    columns.map(|column| sum_of_column(&column).unwrap()).fold(0, add)
}

fn sum_of_column(column: &Column<'_, Dynamic>) -> Result<u64> {
    if let Kind::Struct(schema) = column.ty().field().item().kind() {
        let mut fields = schema.fields().iter();
        return fields
            .try_fold(0, |total, field| Ok(add(total, sum_of_column(&column.field_named(field.name())?)?)));
    }
    Ok(match column.dtype() {
        Some(DType::I16) => sum(column.of::<i16>()?.values()),
        Some(DType::U16) => sum(column.of::<u16>()?.values()),
        Some(DType::F16) => sum(column.of::<f16>()?.values()),
        Some(DType::BF16) => sum(column.of::<bf16>()?.values()),
        Some(DType::I32) => sum(column.of::<i32>()?.values()),
        Some(DType::F32) => sum(column.of::<f32>()?.values()),
        Some(DType::I64) => sum(column.of::<i64>()?.values()),
        Some(DType::F64) => sum(column.of::<f64>()?.values()),
        _ => sum(column.bytes()),
    })
}
