//! `dtype check`

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::ops::ControlFlow;

use dtype::__private::open_sound;
use dtype::{Error, ErrorKind, Limits, Result, Schema};
use rayon::prelude::*;

use crate::report::{Finding, Report};
use crate::source::{Input, Origin, Parquet, SchemaArgs, Source};
use crate::terminal::{busy, counted, progress};
use crate::{images, parallel};

const EXAMPLES: &str = "\
Examples:
  dtype check drive
  dtype check 'repo/data/train-*' --schema schema.json
  dtype check rows.jsonl --schema schema.json --json | jq .violations";

/// Read everything, and report all violations and damage
///
/// It verifies checksums and decodes every image. The exit status is 1 if it finds anything.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    schema: SchemaArgs,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    let limits = &args.input.limits();
    let (given, mut report) = (args.schema.read(limits)?, Report::default());
    let checked = match args.input.open_with(args.schema.rounding()) {
        Ok(source) => check(&*source, given, limits, &mut report),
        Err(error) if error.kind() == ErrorKind::Usage => Err(error),
        Err(error) => match open_sound(&args.input.path, &args.input.read_options()) {
            Ok((damage, others)) if !damage.is_empty() => {
                damage.into_iter().for_each(|error| report.add_damage(error.into()));
                others
                    .map_or(Ok(()), |others| check(&Parquet { dataset: others? }, given, limits, &mut report))
            }
            _ => Err(error),
        },
    };
    match checked {
        Err(error) if error.kind() == ErrorKind::Usage => return Err(error),
        Err(error) => each_of(&error).for_each(|error| report.add_damage(error.into())),
        Ok(()) => {}
    }
    let printed =
        if args.json { report.write_json(out) } else { report.write_text(out) }.and_then(|()| out.flush());
    // The verdict stands even if nobody reads the report.
    report.verdict()?;
    Ok(printed?)
}

fn each_of(error: &Error) -> impl Iterator<Item = Error> {
    std::iter::once(error).chain(error.others()).cloned()
}

fn check(source: &dyn Source, given: Option<Schema>, limits: &Limits, report: &mut Report) -> Result<()> {
    let (schema, left_out) = match given {
        // As `convert` reads it, so that both refuse the same rows.
        Some(schema) => (images::kept_as_files(&schema, &source.stored_form(&schema)?)?, Vec::new()),
        None => {
            source.unsupported().iter().for_each(|error| report.add_violation(error.clone().into()));
            source.schema_of_sound_rows()?
        }
    };
    if let Some(parquet) = source.as_parquet() {
        return check_dataset(parquet, schema, limits, report);
    }
    // A file counts once, and reading passes over a member that the schema lacks.
    let mut unreported: BTreeMap<_, _> =
        left_out.into_iter().map(|error| (error.file().map(String::from), error)).collect();
    let checked = check_rows(source, &schema, limits, |findings, rows| {
        report.rows += rows;
        for finding in findings {
            unreported.remove(&finding.file().map(String::from));
            report.add(finding);
        }
    });
    unreported.into_values().for_each(|error| report.add(error.into()));
    checked
}

/// Reads the rows and decodes their images. `found` gets what is wrong in each run, and its length.
fn check_rows(
    source: &dyn Source,
    schema: &Schema,
    limits: &Limits,
    mut found: impl FnMut(Vec<Finding>, u64),
) -> Result<()> {
    let bar = progress(source.extent().rows);
    parallel::in_order(
        source.chunks(schema, u64::MAX)?,
        |chunk| {
            let (mut findings, mut rows) = (Vec::new(), 0);
            let visited = chunk.visit(&mut |row, origin| {
                let error = row.and_then(|mut row| images::decode_all(schema, &mut row, limits)).err();
                findings.extend(error.map(|error| Finding::at(origin, error)));
                rows += 1;
                Ok(())
            });
            visited.map(|()| (findings, rows))
        },
        |checked| {
            let (findings, rows) = checked?;
            found(findings, rows);
            bar.inc(rows);
            Ok(ControlFlow::Continue(()))
        },
    )
}

fn check_dataset(parquet: &Parquet, mut schema: Schema, limits: &Limits, report: &mut Report) -> Result<()> {
    // A field that the footers already rule out does not keep the others from being checked.
    let reader = loop {
        let error = match parquet.dataset.read_with(&schema) {
            Ok(reader) => break reader,
            Err(error) => error,
        };
        let unfit: HashSet<_> =
            each_of(&error).filter_map(|error| error.path().fields().next().map(String::from)).collect();
        let fit = schema
            .select(schema.fields().iter().map(|field| field.name()).filter(|name| !unfit.contains(*name)))?;
        if fit == schema {
            return Err(error);
        }
        each_of(&error).for_each(|error| report.add_violation(error.into()));
        schema = fit;
    };
    report.rows = reader.len() as u64;
    let bar = busy(format!("Reading {}", counted(report.rows, "row")));
    reader.violations().for_each(|error| report.add(error.into()));
    drop(bar);
    for field in schema.fields().iter().filter(|field| images::holds_files(field)) {
        decode_column(parquet, &schema.select([field.name()])?, limits, report)?;
    }
    Ok(())
}

/// Of an image that stays encoded, a reader checks only the header. Rows that cannot be read at all
/// are in the report already.
fn decode_column(parquet: &Parquet, column: &Schema, limits: &Limits, report: &mut Report) -> Result<()> {
    let mut done = 0;
    _ = check_rows(parquet, column, limits, |findings, rows| {
        done += rows as usize;
        findings.into_iter().for_each(|finding| report.add(finding));
    });
    // A stream ends at such a row, so those behind it are fetched one by one.
    let reader = parquet.dataset.read_with(column)?;
    let decode = |row: usize| {
        let error = images::decode_all(column, &mut reader.get(row).ok()?, limits).err()?;
        Some(Finding::at(Origin::Row(&parquet.dataset, row as u64), error))
    };
    const STEP: usize = 1024;
    let bar = progress(Some(reader.len() as u64));
    for start in (done..reader.len()).step_by(STEP) {
        bar.set_position(start as u64);
        let findings: Vec<_> =
            (start..reader.len().min(start + STEP)).into_par_iter().filter_map(decode).collect();
        findings.into_iter().for_each(|finding| report.add(finding));
    }
    Ok(())
}
