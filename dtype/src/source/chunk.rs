//! Runs of rows, and where each row is from.

use std::ops::Range;
use std::path::Path;

use crate::{Batch, BatchBuilder, DType, Dataset, Dynamic, Error, Field, Kind, Result, Schema, Type, Value};

/// About how many bytes a chunk holds: enough to be worth a thread, and few enough for its cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

pub(crate) type Chunks<'s> = Box<dyn Iterator<Item = Result<Box<dyn Chunk + 's>>> + Send + 's>;

pub(crate) type Visit<'v> = dyn FnMut(Result<Value<'_>>, Origin<'_>) -> Result<()> + 'v;

/// A run of rows that one thread reads.
pub trait Chunk: Send {
    /// About how much memory its rows take.
    fn bytes(&self) -> usize;

    /// Calls `visit` with each row, or why it is bad, and where it is from.
    ///
    /// # Errors
    /// Ends at the first error of `visit`.
    fn visit(&self, visit: &mut Visit<'_>) -> Result<()>;

    /// The rows, if they are held by column already.
    fn as_batch(&self) -> Option<&Batch<Dynamic>> {
        None
    }

    /// The rows by column.
    ///
    /// # Errors
    /// Fails at the first bad one.
    fn to_batch(&self, schema: &Schema) -> Result<Batch<Dynamic>> {
        if let Some(batch) = self.as_batch() {
            return Ok(batch.clone());
        }
        let mut builder = BatchBuilder::new(schema);
        self.visit(&mut |row, origin| {
            row.and_then(|row| builder.push(&row)).map_err(|error| origin.locate(error))
        })?;
        Ok(builder.finish())
    }
}

/// Where a row is from.
#[derive(Clone, Copy)]
pub enum Origin<'s> {
    /// It is a file of its own.
    File(&'s Path),
    /// A line of a file, counted from 1.
    Line(&'s Path, u64),
    /// A row of a file, counted from 0.
    RowOfFile(&'s Path, u64),
    /// The sample with this key in a shard.
    Sample(&'s Path, &'s str),
    /// A row of a dataset, counted from 0 through all its files.
    Row(&'s Dataset, usize),
}

impl Origin<'_> {
    /// Tells `error` this place.
    pub fn locate(self, error: Error) -> Error {
        match self {
            Self::File(path) => error.in_file(path.display()),
            Self::Line(path, line) => error.in_file(path.display()).at_line(line),
            Self::RowOfFile(path, row) => error.in_file(path.display()).in_row(row),
            Self::Sample(path, key) => error.in_file(format_args!("{}, sample {key}", path.display())),
            Self::Row(dataset, row) => dataset.locate(error, row),
        }
    }
}

/// What is left of a file that cannot be read on, as one bad row.
struct Unreadable<'s>(Error, Origin<'s>);

pub(super) fn unreadable(error: Error, origin: Origin<'_>) -> Box<dyn Chunk + '_> {
    Box::new(Unreadable(error, origin))
}

impl Chunk for Unreadable<'_> {
    fn bytes(&self) -> usize {
        0
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        visit(Err(self.0.clone()), self.1)
    }
}

/// The chunks of each of `files` in turn. `open` gives a function that cuts the next chunk. An error ends its file.
pub(super) fn chunks_of<'s, F: 's, C>(
    files: impl Iterator<Item = (&'s Path, F)> + Send + 's,
    open: impl Fn(F) -> Result<C> + Send + 's,
) -> Chunks<'s>
where
    C: FnMut() -> Result<Option<Box<dyn Chunk + 's>>> + Send + 's,
{
    Box::new(files.flat_map(move |(path, file)| {
        let mut state = Some(open(file));
        std::iter::from_fn(move || match state.take()?.and_then(|mut next| Ok((next()?, next))) {
            Ok((chunk, next)) => {
                state = Some(Ok(next));
                chunk.map(Ok)
            }
            Err(error) => Some(Ok(unreadable(error, Origin::File(path)))),
        })
    }))
}

/// [`Chunk::visit`] for `rows` that are held by column. Where `read` refuses them, halves are tried, down to the bad row.
pub(super) fn visit_columns<'s>(
    rows: Range<usize>,
    read: &dyn Fn(Range<usize>) -> Result<Batch<Dynamic>>,
    origin: &dyn Fn(usize) -> Origin<'s>,
    visit: &mut Visit<'_>,
) -> Result<()> {
    match read(rows.clone()) {
        Ok(batch) => rows.enumerate().try_for_each(|(index, row)| visit(batch.value(index), origin(row))),
        Err(error) if rows.len() <= 1 => visit(Err(error), origin(rows.start)),
        Err(_) => {
            let middle = rows.start + rows.len() / 2;
            [rows.start..middle, middle..rows.end]
                .into_iter()
                .try_for_each(|half| visit_columns(half, read, origin, visit))
        }
    }
}

/// What any row takes in a batch, even one that its file leaves out or gives as null.
pub(super) fn least_row_bytes(schema: &Schema) -> usize {
    fn least(ty: Type<'_>) -> usize {
        match ty.kind() {
            Kind::Tensor { dtype, shape } => shape
                .iter()
                .map(|axis| axis.size().unwrap_or(1))
                .fold(size_of_element(dtype), usize::saturating_mul),
            Kind::Struct(schema) => least_row_bytes(schema),
            _ => 8,
        }
    }
    let of_field = |field: &Field| least(field.ty()).max(field.default_value().as_ref().map_or(0, bytes_of));
    schema.fields().iter().map(of_field).fold(1, usize::saturating_add).min(1 << 40)
}

/// About what `value` takes, with its images decoded.
pub(super) fn bytes_of(value: &Value<'_>) -> usize {
    8 + match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Tensor(tensor) => tensor.shape().iter().product::<usize>() * size_of_element(tensor.dtype()),
        Value::Encoded(file) => file.header().height.saturating_mul(file.header().width).min(1 << 40) * 3,
        Value::List(values) | Value::Struct(values) => values.iter().map(bytes_of).sum(),
        Value::Null | Value::Scalar(_) | Value::Label(_) | Value::Invalid(_) => 0,
    }
}

fn size_of_element(dtype: DType) -> usize {
    dtype.size().unwrap_or(size_of::<String>())
}
