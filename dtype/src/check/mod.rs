//! Reads all of a [source], and reports every violation and all damage.

mod report;

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;

use dtype_dataset::exec::{Job, in_order};

pub use self::report::{Findings, Report};
use crate::source::{self, Chunk, Event, Source, images};
use crate::{Dataset, Error, ErrorKind, Field, Limits, Result, Schema};

/// Verifies all checksums, decodes every image, and checks each row against `schema`, or else against the
/// source's own.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let lines = folder.path().join("rows.jsonl");
/// std::fs::write(&lines, "{\"id\": 7}\n{\"id\": 300}\n")?;
/// let schema = dtype::Schema::from_json(r#"{"fields": [{"name": "id", "dtype": "uint8"}]}"#)?;
///
/// let report = dtype::check(&lines, Some(&schema), &Default::default(), |_| ())?;
/// assert_eq!(report.violations[&Some("id".into())].first[0].line(), Some(2));
/// # Ok::<(), dtype::Error>(())
/// ```
///
/// # Errors
/// Fails only on options that make no sense for the source. All else is in the report.
pub fn check(
    source: impl AsRef<Path>,
    schema: Option<&Schema>,
    options: &source::Options,
    mut tell: impl FnMut(Event<'_>),
) -> Result<Report> {
    if options.condition.is_some() {
        return Err(crate::err!(Usage, "a check reads all rows, and takes no condition"));
    }
    let mut checker = Checker { report: Report::default(), limits: &options.limits, tell: &mut tell };
    let checked = match options.open(&source) {
        Ok(source) => checker.source(&source, schema),
        Err(error) if error.kind() == ErrorKind::Usage => Err(error),
        Err(error) => match options.read_options().open_undamaged(&source) {
            Ok((damage, others)) if !damage.is_empty() => {
                damage.into_iter().for_each(|error| checker.report.add_damage(error));
                others.map_or(Ok(()), |others| {
                    checker.source(&Source::of_dataset(others?, options.limits), schema)
                })
            }
            _ => Err(error),
        },
    };
    match checked {
        Err(error) if error.kind() == ErrorKind::Usage => return Err(error),
        Err(error) => error.into_each().for_each(|error| checker.report.add_damage(error)),
        Ok(()) => {}
    }
    Ok(checker.report)
}

struct Checker<'c> {
    report: Report,
    limits: &'c Limits,
    tell: &'c mut dyn FnMut(Event<'_>),
}

impl Checker<'_> {
    fn source(&mut self, source: &Source, given: Option<&Schema>) -> Result<()> {
        source.skipped().iter().for_each(|file| (self.tell)(Event::Skipped(file)));
        let (schema, left_out) = match given {
            // As `convert` reads it, so that both refuse the same rows.
            Some(schema) => {
                (images::kept_as_files(schema, &source.rows.image_file_fields(schema)?, true)?, Vec::new())
            }
            None => {
                source.unsupported().iter().for_each(|error| self.report.add_violation(error.clone()));
                source.rows.schema_of_readable_files()?
            }
        };
        if let Some(dataset) = source.rows.dataset() {
            return self.dataset(source, dataset, schema);
        }
        // A file that was left out of the schema may well be readable with it. It is still reported, but once.
        let mut unreported =
            BTreeMap::from_iter(left_out.into_iter().map(|error| (error.file().map(String::from), error)));
        let (rows, outcome) =
            self.rows(source, &schema, |error| _ = unreported.remove(&error.file().map(String::from)));
        self.report.rows = rows;
        unreported.into_values().for_each(|error| self.report.add(error));
        outcome
    }

    /// Reads the rows and decodes their images, and shows each finding to `seen`. Gives how many were read.
    fn rows(&mut self, source: &Source, schema: &Schema, mut seen: impl FnMut(&Error)) -> (u64, Result<()>) {
        let (limits, total, mut done) = (self.limits, source.extent().rows, 0);
        let check = |chunk: Box<dyn Chunk + '_>| {
            let (mut findings, mut rows) = (Vec::new(), 0);
            let visited = chunk.visit(&mut |row, origin| {
                let error = row.and_then(|mut row| images::decode_all(schema, &mut row, limits)).err();
                findings.extend(error.map(|error| origin.locate(error)));
                rows += 1;
                Ok(())
            });
            visited.map(|()| (findings, rows))
        };
        let outcome = source.each_chunk(schema, u64::MAX, check, |checked| {
            let (findings, rows) = checked?;
            findings.iter().for_each(&mut seen);
            findings.into_iter().for_each(|error| self.report.add(error));
            done += rows;
            (self.tell)(Event::Progress { done: Some(done), total });
            Ok(ControlFlow::Continue(()))
        });
        (done, outcome)
    }

    fn dataset(&mut self, source: &Source, dataset: &Dataset, mut schema: Schema) -> Result<()> {
        // A field that the footers already rule out does not keep the others from being checked.
        let reader = loop {
            let error = match dataset.read_with(&schema) {
                Ok(reader) => break reader,
                Err(error) => error,
            };
            let unfit: HashSet<_> = error
                .clone()
                .into_each()
                .filter_map(|error| error.path().fields().next().map(String::from))
                .collect();
            let fit = schema
                .select(schema.fields().iter().map(Field::name).filter(|name| !unfit.contains(*name)))?;
            if fit == schema {
                return Err(error);
            }
            error.into_each().for_each(|error| self.report.add_violation(error));
            schema = fit;
        };
        self.report.rows = reader.len() as u64;
        (self.tell)(Event::Progress { done: None, total: Some(self.report.rows) });
        reader.violations().for_each(|error| self.report.add(error));
        let mut encoded = schema.fields().iter().filter(|field| images::holds_files(field));
        encoded.try_for_each(|field| self.image_column(source, dataset, &schema.select([field.name()])?))
    }

    /// Of an image that stays encoded, a reader checks only the header. Rows that cannot be read at all
    /// are in the report already.
    fn image_column(&mut self, source: &Source, dataset: &Dataset, column: &Schema) -> Result<()> {
        // Reading in order ends at such a row, so those after it are fetched one by one.
        let ((done, _), reader, limits) =
            (self.rows(source, column, |_| ()), &dataset.read_with(column)?, self.limits);
        let decode = move |row: usize| {
            let error = images::decode_all(column, &mut reader.get(row).ok()?, limits).err()?;
            Some(dataset.locate(error, row))
        };
        let jobs = (done as usize..reader.len())
            .map(|row| Job { bytes: 0, run: Box::new(move || Ok((row, decode(row)))) });
        in_order(jobs, |(row, finding)| {
            finding.into_iter().for_each(|error| self.report.add(error));
            (self.tell)(Event::Progress { done: Some(row as u64 + 1), total: Some(reader.len() as u64) });
            Ok(ControlFlow::Continue(()))
        })
    }
}
