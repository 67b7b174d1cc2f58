//! The arrays of `.npy`, `.npz` and safetensors files, whose first axis is the rows. Or a safetensors file as one row.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dtype_codec::arrays::{ArrayRows, StoredArray};
use dtype_core::raw::element_count;

use super::Extent;
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, chunks_of, least_row_bytes, visit_columns};
use super::files::{Files, RowFile};
use super::format::{Columns, Found, Inference, RowSource};
use crate::{
    Axis, Batch, Codec, ColumnValues, Dynamic, Field, Kind, Limits, Locate, Result, Schema, Tensor, Value,
    err,
};

/// Each element of a row costs a read of its own in Fortran order, which many rows should share.
const INTERLEAVED_CHUNK_BYTES: usize = 16 << 20;

pub(super) struct Arrays {
    pub(super) files: Files,
    pub(super) limits: Limits,
    /// Whether the arrays' first axis is the rows. If not, each file is one row.
    pub(super) unstacks: bool,
    pub(super) inference: Inference,
}

type Named = Vec<(String, Result<StoredArray>)>;

/// The fields of a file's only array, if that is a table. They are then the columns.
fn table_in(arrays: &Named) -> Option<Schema> {
    let [(name, Ok(array))] = &arrays[..] else { return None };
    match array.row_field().ok()?.ty().kind() {
        Kind::Struct(columns) if name == "array" => Some(columns.clone()),
        _ => None,
    }
}

impl Arrays {
    fn list(&self, file: &RowFile) -> Result<Named> {
        let arrays = StoredArray::list(file.open()?, &self.limits)?.into_iter();
        Ok(arrays
            .map(|(name, array)| {
                (name, array.map(|array| if self.unstacks { array } else { array.as_one_row() }))
            })
            .collect())
    }

    fn infer(&self) -> Result<Found> {
        let (mut columns, mut rows) = (Columns::default(), Some(0u64));
        for file in &self.files.0 {
            let arrays = self.list(file).map_err(|error| file.locate(error))?;
            let mut lens = arrays.iter().filter_map(|(_, array)| array.as_ref().ok()?.rows().ok());
            let len = lens.next().filter(|first| lens.all(|len| len == *first));
            rows = rows.zip(len).map(|(rows, len)| rows.saturating_add(len as u64));
            let fields = match table_in(&arrays) {
                Some(table) => table.fields().iter().cloned().map(Ok).collect(),
                None => Vec::from_iter(
                    arrays
                        .into_iter()
                        .map(|(name, array)| Ok(array?.row_field().in_field(&name)?.with_name(name))),
                ),
            };
            columns.add(fields, &file.path);
        }
        columns.finish(rows)
    }

    fn cut<'s>(
        &'s self,
        file: &'s RowFile,
        schema: Arc<Schema>,
    ) -> Result<impl FnMut() -> Result<Option<Box<dyn Chunk + 's>>> + Send + use<'s>> {
        let mut arrays = self.list(file)?;
        let is_table = table_in(&arrays).is_some();
        let wanted = match schema.fields() {
            _ if is_table => vec![Field::structure("array", (*schema).clone())],
            // As when it is one row, the array of an `.npy` goes into a field of any name.
            [only] if matches!(&arrays[..], [(name, _)] if name == "array") => {
                vec![only.clone().with_name("array")]
            }
            fields => fields.into(),
        };
        let (mut readers, mut first, mut row_bytes, mut chunk_bytes) = (Vec::new(), None, 0, 4 * CHUNK_BYTES);
        for field in &wanted {
            let Some(position) =
                field.names().find_map(|name| arrays.iter().position(|(own, _)| own == name))
            else {
                readers.push(field.when_absent().map(|_| None).in_field(field.name())?);
                continue;
            };
            let (name, array) = arrays.swap_remove(position);
            let array = array?;
            let len = array.rows().in_field(&name)?;
            if let (other, rows) = first.get_or_insert((name.clone(), len))
                && *rows != len
            {
                let cause = format!("expected {rows} rows, as in `{other}`, found {len}");
                return Err(err!(
                    Shape,
                    "{cause}; name arrays that belong together with the option `columns`"
                )
                .in_field(&name));
            }
            row_bytes += array.row_bytes();
            chunk_bytes = if array.is_interleaved() { INTERLEAVED_CHUNK_BYTES } else { chunk_bytes };
            // Numbers are read as they are stored and then cast. Only the wanted field can tell all other types.
            let stored = array
                .row_field()
                .ok()
                .filter(|stored| stored.dtype().is_some_and(|dtype| dtype.size().is_some()));
            let stacked = stacked(stored.as_ref().unwrap_or(field));
            readers.push(Some((stacked, array.into_reader(&self.limits).in_field(&name)?)));
        }
        let (_, rows) = first.ok_or_else(|| err!(Missing, "found none of the fields among the arrays"))?;
        if row_bytes == 0 && rows > 1 << 32 {
            return Err(err!(Limit, "the arrays claim {rows} rows, but have no bytes for them"));
        }
        let (row_bytes, mut next) = (row_bytes.max(least_row_bytes(&schema)), 0);
        Ok(move || {
            let len = (chunk_bytes / row_bytes).max(1).min(rows - next);
            if len == 0 {
                return Ok(None);
            }
            let columns = readers.iter_mut().zip(&wanted).map(|(reader, field)| {
                reader
                    .as_mut()
                    .map(|(stacked, reader)| Ok((stacked.clone(), reader.read(len).in_field(field.name())?)))
                    .transpose()
            });
            let (columns, rows) = (columns.collect::<Result<_>>()?, next..next + len);
            next += len;
            let (schema, path) = (schema.clone(), &*file.path);
            Ok(Some(Box::new(Rows {
                source: self,
                columns,
                is_table,
                rows,
                bytes: len * row_bytes,
                schema,
                path,
            }) as _))
        })
    }
}

/// The field that holds any number of rows of `field`.
fn stacked(field: &Field) -> Field {
    match field.ty().kind() {
        Kind::Tensor { dtype, shape } => {
            Field::tensor("", dtype, [Axis::Any].into_iter().chain(shape.iter().copied()).collect())
        }
        _ => field.clone().with_default(None).with_codec(Codec::Native).list(Axis::Any),
    }
}

impl RowSource for Arrays {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer())
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.found().ok().and_then(|found| found.rows))
    }

    fn chunks(&self, schema: Arc<Schema>, _: u64) -> Result<Chunks<'_>> {
        Ok(chunks_of(self.files.numbered(), move |(_, file)| self.cut(file, schema.clone())))
    }

    /// Images come as pixels.
    fn image_file_fields(&self, _: &Schema) -> Result<Schema> {
        Schema::new("", [])
    }
}

struct Rows<'s> {
    source: &'s Arrays,
    /// For each field that the file has, or for its one table: the field of all rows, and their bytes.
    columns: Vec<Option<(Field, ArrayRows)>>,
    is_table: bool,
    /// Their numbers in the file.
    rows: Range<usize>,
    bytes: usize,
    schema: Arc<Schema>,
    path: &'s Path,
}

impl Rows<'_> {
    fn decode(&self) -> Result<Vec<Option<Value<'_>>>> {
        let values = self.columns.iter().zip(self.schema.fields()).map(|(column, field)| {
            let decoded =
                column.as_ref().map(|(stacked, rows)| rows.decode(stacked, &self.source.limits)).transpose();
            Ok(match if self.is_table { decoded } else { decoded.in_field(field.name()) }? {
                Some(Value::Tensor(tensor)) => Some(tensor.into_c_order().into()),
                other => other,
            })
        });
        values.collect()
    }

    fn read<'v>(&self, decoded: &'v [Option<Value<'_>>], rows: Range<usize>) -> Result<Batch<Dynamic>> {
        if let (true, [Some(Value::List(records))]) = (self.is_table, decoded) {
            return Batch::from_values(&self.schema, &records[rows]);
        }
        let column = |(values, field): (&'v Option<Value<'v>>, &Field)| match values {
            None => Ok(ColumnValues::Rows(vec![field.when_absent()?; rows.len()])),
            Some(Value::Tensor(tensor)) => rows_of(tensor, rows.clone()),
            Some(Value::List(items)) => {
                Ok(ColumnValues::Rows(items[rows.clone()].iter().map(Value::borrowed).collect()))
            }
            Some(other) => Err(err!(Shape, "expected an axis for the rows, found {}", other.describe())),
        };
        Batch::from_columns(
            &self.schema,
            decoded.iter().zip(self.schema.fields()).map(column).collect::<Result<Vec<_>>>()?,
        )
    }

    fn origin(&self, row: usize) -> Origin<'_> {
        if self.source.unstacks {
            Origin::RowOfFile(self.path, (self.rows.start + row) as u64)
        } else {
            Origin::File(self.path)
        }
    }
}

/// Some rows of a tensor in C order.
fn rows_of<'t>(tensor: &'t Tensor<'_>, rows: Range<usize>) -> Result<ColumnValues<'t>> {
    let (dtype, shape) = (tensor.dtype(), &tensor.shape()[1..]);
    let count = element_count(shape)?;
    if let (Some(bytes), Some(size)) = (tensor.bytes(), dtype.size()) {
        let bytes = &bytes[rows.start * count * size..rows.end * count * size];
        return Tensor::from_bytes(dtype, &[&[rows.len()], shape].concat(), bytes).map(ColumnValues::Stacked);
    }
    let row = |row: usize| match (
        tensor.texts(),
        tensor.blobs().unwrap_or_default(),
        row * count..(row + 1) * count,
    ) {
        (Some(texts), _, own) => Tensor::from_texts(shape, texts[own].iter().map(|text| &**text)),
        (None, blobs, own) => Tensor::from_blobs(shape, blobs[own].iter().map(|blob| &**blob)),
    };
    rows.map(|index| row(index).map(Value::from)).collect::<Result<_>>().map(ColumnValues::Rows)
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        match self.decode() {
            Ok(decoded) => visit_columns(
                0..self.rows.len(),
                &|rows| self.read(&decoded, rows),
                &|row| self.origin(row),
                visit,
            ),
            Err(error) => visit(Err(error), Origin::File(self.path)),
        }
    }

    fn to_batch(&self, _: &Schema) -> Result<Batch<Dynamic>> {
        let decoded = self.decode().in_file(self.path.display())?;
        self.read(&decoded, 0..self.rows.len())
            .map_err(|error| self.origin(error.row().unwrap_or(0) as usize).locate(error))
    }
}
