//! Writes a dataset from any [source].

use std::ops::ControlFlow;
use std::path::Path;

use dtype_core::walk::map_fields;

use crate::compare::Need;
use crate::source::{self, Chunk, Event, Format, MOST_LISTED, Origin, Source, images, refuse_overlap};
use crate::{
    Codec, Dynamic, Error, ErrorKind, Field, Mode, Result, Schema, WriteOptions, Writer, compare, err,
};

/// The choices of [`convert`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How the source is opened.
    pub source: source::Options,
    /// Reads and writes the rows as this schema, which may be narrower than theirs. Without one, JSON Lines and CSV
    /// get the schema of the dataset that they are appended to, or else the narrowest that changes no value.
    pub schema: Option<Schema>,
    /// Without a `schema`: keeps only [these columns](Source::select).
    pub columns: Vec<String>,
    /// What becomes of a dataset that is at the destination.
    pub mode: Mode,
    /// For an append: adds nothing if an earlier commit had this key.
    pub key: Option<String>,
    /// How the dataset is written.
    pub write: WriteOptions,
}

/// Copies all rows of a source into a dataset, in one commit. Image files are copied as they are.
///
/// Gives the number of rows, or `None` if the dataset has a commit with the `key` already.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (lines, dataset) = (folder.path().join("rows.jsonl"), folder.path().join("dataset"));
/// std::fs::write(&lines, "{\"id\": 7}\n{\"id\": 8}\n")?;
///
/// assert_eq!(dtype::convert(&lines, &dataset, &Default::default(), |_| ())?, Some(2));
/// # Ok::<(), dtype::Error>(())
/// ```
///
/// # Errors
/// Names the first bad row, or all unreadable files where each is a row, and then commits nothing. Fails also if the destination lies within the source.
pub fn convert(
    source: impl AsRef<Path>,
    destination: impl AsRef<Path>,
    options: &Options,
    mut tell: impl FnMut(Event<'_>),
) -> Result<Option<u64>> {
    let (path, destination) = (source.as_ref(), destination.as_ref());
    if destination == "-" || names_a_file(destination) {
        return Err(err!(
            Usage,
            "the destination becomes a folder of Parquet, whatever it is called; `dtype cat` prints JSON Lines, and `dtype export` saves arrays"
        ));
    }
    refuse_overlap(path, destination)?;
    let source = options.source.open(path)?;
    source.skipped().iter().for_each(|file| tell(Event::Skipped(file)));
    let schema = options.schema.clone().map_or_else(|| implied_schema(&source, destination, options), Ok)?;
    let schema = images::kept_as_files(
        &schema,
        &source.rows.image_file_fields(&schema)?,
        options.mode != Mode::Append,
    )?;

    let mut writer = options.write.open_with(destination, options.mode, &schema)?;
    let committed = copy(&source, &schema, &mut writer, &mut tell).and_then(|rows| match &options.key {
        // A pipe is empty when the program that feeds it fails. That must not replace a dataset or use up a key.
        key if rows == 0
            && source.extent().rows.is_none()
            && (options.mode == Mode::Replace || key.is_some()) =>
        {
            Err(err!(Missing, "found no rows, and so committed nothing").in_file(path.display()))
        }
        Some(key) => writer.commit_once(key).map(|is_new| is_new.then_some(rows)),
        None => Ok(Some(rows)),
    });
    if committed.is_ok() {
        writer.finish()?
    } else {
        writer.abort()
    }
    committed
}

/// Whether the user likely expects one file of another format at `path`.
fn names_a_file(path: &Path) -> bool {
    const ENDINGS: &str = "arrow avro bz2 csv db duckdb feather gif gz h5 hdf5 ipc json lance mat npy orc pickle pkl pt pth safetensors sqlite tar tfrecord tgz tif tiff tsv txt webp xls xlsx xml xz yaml yml zarr zip zst";
    let ending = path.extension().unwrap_or_default();
    Format::of_name(path).is_some_and(|format| format != Format::Parquet)
        || !path.is_dir() && ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known))
}

fn copy(
    source: &Source,
    schema: &Schema,
    writer: &mut Writer<Dynamic>,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<u64> {
    let (read, mut unreadable) = (images::with_paths(&*source.rows, schema)?, Vec::new());
    let (has_paths, total, mut rows) = (read != *schema, source.extent().rows, 0);
    source.each_chunk(
        &read,
        u64::MAX,
        |chunk| (chunk.to_batch(&read), chunk),
        |(batch, chunk)| {
            let batch = match batch {
                Ok(batch) if unreadable.is_empty() => batch,
                Ok(_) => return Ok(ControlFlow::Continue(())),
                Err(error) => return list_bad_files(error, &*chunk, &mut unreadable),
            };
            let write_row = |index| {
                let mut row = batch.value(index)?;
                images::join_paths(schema, &mut row).map_err(|error| error.in_row(rows + index as u64))?;
                writer.write(&row)
            };
            let written =
                if has_paths { (0..batch.len()).try_for_each(write_row) } else { writer.write_batch(&batch) };
            written.map_err(|error| relocate(error, &*chunk, rows))?;
            rows += batch.len() as u64;
            tell(Event::Progress { done: Some(rows), total });
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Error::all(unreadable).map(|()| rows)
}

/// Adds the faults of a chunk that failed with `error`. Reading goes on where each is a file, which the user can then
/// mend or delete all at once.
fn list_bad_files(error: Error, chunk: &dyn Chunk, faults: &mut Vec<Error>) -> Result<ControlFlow<()>> {
    let before = faults.len();
    chunk.visit(&mut |row, origin| {
        let is_file = matches!(origin, Origin::File(_) | Origin::Sample(..));
        faults.extend(
            row.err().filter(|fault| is_file && fault.line().is_none()).map(|fault| origin.locate(fault)),
        );
        Ok(())
    })?;
    if faults.len() == before {
        faults.push(error);
        return Ok(ControlFlow::Break(()));
    }
    if faults.len() >= MOST_LISTED {
        faults.push(err!(Limit, "there may be more; `check` counts them all"));
        return Ok(ControlFlow::Break(()));
    }
    Ok(ControlFlow::Continue(()))
}

/// The writer names a row by its number. This names its origin in `chunk`, whose first row has the number `first`.
fn relocate(error: Error, chunk: &dyn Chunk, first: u64) -> Error {
    let mut numbers = first..;
    let found = chunk.visit(&mut |_, origin| {
        if numbers.next() == error.row() {
            Err(origin.locate(error.clone().without_origin()))
        } else {
            Ok(())
        }
    });
    found.err().unwrap_or(error)
}

/// The schema to read and write where the options give none.
fn implied_schema(source: &Source, destination: &Path, options: &Options) -> Result<Schema> {
    let is_untyped = source.rows.is_untyped();
    let stored = match (options.mode == Mode::Append).then(|| options.source.read_options().open(destination))
    {
        Some(Ok(dataset)) => Some(dataset.schema().clone()),
        // With a schema from the source, the writer says why the dataset does not open.
        Some(Err(error)) if is_untyped && error.kind() == ErrorKind::Format => return Err(error),
        _ => None,
    };
    if is_untyped && let Some(stored) = stored {
        // Once it has been asked for some of its columns, a source passes over the others.
        let chosen = (!options.columns.is_empty()).then(|| source.select(&options.columns)).transpose()?;
        let names = chosen.iter().flat_map(|chosen| chosen.fields()).map(Field::name);
        return if chosen.is_some() { stored.select(names) } else { Ok(stored) };
    }
    let (mut schema, dataset) = (source.select(&options.columns)?, source.rows.dataset());
    if dataset.is_none() {
        // The arrays of a compressed `.npz` become ordinary columns, which SQL engines can read.
        let uncompressed = |field: &Field| {
            field.clone().with_codec(if field.codec() == Codec::Npz { Codec::Native } else { field.codec() })
        };
        schema = map_fields(&schema, &uncompressed)?;
    }
    let Some(stored) = stored else { return Ok(schema) };
    // Sizes and nulls that were inferred from a few rows must not keep those rows out of a dataset
    // that allows more.
    let found = dataset.map_or(Ok(schema.clone()), |dataset| {
        dataset.found_schema().select(schema.fields().iter().map(Field::name))
    })?;
    let is_left_out = |field: &Field| {
        schema.field(field.name()).is_none()
            && source.schema().map_or(true, |all| all.field(field.name()).is_some())
    };
    let fits = compare::check(&found, &stored, Need::Uncast { from_row_files: dataset.is_none() }).is_ok();
    Ok(if fits && !stored.fields().iter().any(is_left_out) { stored } else { schema })
}
