//! Values to JSON.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::numbers::{self, Run};
use super::text::quote;
use super::verbatim;
use crate::rules::{describe, unexpected};

use crate::value::{Elements, TensorView};
use crate::{Error, ErrorKind, Kind, Result, Schema, Type, Value};

/// How much text a stream gathers before it writes.
const CHUNK: usize = 48 << 10;
/// An empty tensor of a few bytes can claim any number of rows, and each would print as `[]`.
const MAX_EMPTY_LISTS: usize = 1 << 24;

/// Appends a row as one object, without a line break.
///
/// Tensors print as they are, whatever their fields declare, so decoded pixels may stand in an
/// image field.
///
/// # Errors
/// Fails, and appends nothing, if the row's structs, lists or labels are not the schema's, if it
/// holds a [`Value::Encoded`], or if an empty tensor would print as over 2²⁴ empty lists.
pub fn write_row(schema: &Schema, row: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    Writer::append(out, false, |writer| writer.row(schema, row))
}

/// Appends one value.
///
/// # Errors
/// As for [`write_row`].
pub fn write_value(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    Writer::append(out, false, |writer| writer.value(ty, value))
}

/// [`write_row`] in pieces, so that the text of a huge tensor is never in memory at once.
///
/// # Errors
/// As for [`write_row`], before anything is written, and if `sink` fails.
pub fn stream_row(schema: &Schema, row: &Value<'_>, sink: &mut dyn Write) -> Result<()> {
    Writer::stream(sink, |writer| writer.row(schema, row))
}

/// [`write_value`] in pieces.
///
/// # Errors
/// As for [`stream_row`].
pub fn stream_value(ty: Type<'_>, value: &Value<'_>, sink: &mut dyn Write) -> Result<()> {
    Writer::stream(sink, |writer| writer.value(ty, value))
}

/// One value in the spelling of [`verbatim`].
pub(super) fn write_verbatim(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    Writer::append(out, true, |writer| writer.value(ty, value))
}

enum Target<'w> {
    Memory,
    Verbatim,
    /// Stops once the text outgrows a chunk, and then only looks for errors.
    Trial {
        outgrown: bool,
    },
    Stream(&'w mut dyn Write),
}

struct Writer<'w> {
    out: &'w mut Vec<u8>,
    target: Target<'w>,
    /// Whether the tensor that is being written has a time zone.
    is_zoned: bool,
}

impl Writer<'_> {
    fn append(
        out: &mut Vec<u8>,
        verbatim: bool,
        write: impl FnOnce(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        let start = out.len();
        let target = if verbatim { Target::Verbatim } else { Target::Memory };
        write(&mut Writer { out, is_zoned: false, target }).inspect_err(|_| out.truncate(start))
    }

    fn stream(sink: &mut dyn Write, write: impl Fn(&mut Writer<'_>) -> Result<()>) -> Result<()> {
        let out = &mut Vec::with_capacity(1000);
        let mut trial = Writer { out, is_zoned: false, target: Target::Trial { outgrown: false } };
        write(&mut trial)?;
        if trial.is_outgrown() {
            out.clear();
            write(&mut Writer { out, is_zoned: false, target: Target::Stream(sink) })?;
        }
        Ok(sink.write_all(out)?)
    }

    fn is_outgrown(&self) -> bool {
        matches!(self.target, Target::Trial { outgrown: true })
    }

    /// Called between items. Says whether more text is wanted.
    #[inline]
    fn spill(&mut self) -> Result<bool> {
        if self.out.len() >= CHUNK {
            match &mut self.target {
                Target::Memory | Target::Verbatim => return Ok(true),
                Target::Trial { outgrown } => *outgrown = true,
                Target::Stream(sink) => sink.write_all(self.out)?,
            }
            self.out.clear();
        }
        Ok(!self.is_outgrown())
    }

    fn row(&mut self, schema: &Schema, row: &Value<'_>) -> Result<()> {
        let values = crate::rules::row_values(schema, row)?;
        self.out.push(b'{');
        for (index, (field, value)) in schema.fields().iter().zip(values).enumerate() {
            self.comma(index);
            quote(field.name(), self.out);
            self.out.push(b':');
            match value {
                // Most cells of a table.
                Value::Scalar(scalar) if matches!(self.target, Target::Memory) => {
                    numbers::write(
                        scalar.dtype(),
                        field.zone().is_some(),
                        scalar.padded_bytes(),
                        Run::ONE,
                        self.out,
                        |_| (),
                    );
                }
                _ => self.value(field.ty(), value).map_err(|error| error.in_field(field.name()))?,
            }
        }
        self.out.push(b'}');
        Ok(())
    }

    #[inline]
    fn comma(&mut self, index: usize) {
        if index > 0 {
            self.out.push(b',');
        }
    }

    fn value(&mut self, ty: Type<'_>, value: &Value<'_>) -> Result<()> {
        self.spill()?;
        if matches!(self.target, Target::Verbatim) && verbatim::write(value, self.out) {
            return Ok(());
        }
        if let Some(tensor) = value.view() {
            self.is_zoned = ty.field().zone().is_some();
            return self.tensor(tensor);
        }
        match (value, ty.kind()) {
            (Value::Null, _) => self.text("null"),
            (Value::Label(index), Kind::Label(names)) if *index < names.len() => {
                quote(&names[*index], self.out)
            }
            (Value::Struct(_), Kind::Struct(schema)) => self.row(schema, value)?,
            (Value::List(items), Kind::List { item, .. }) => {
                self.out.push(b'[');
                for (index, value) in items.iter().enumerate() {
                    self.comma(index);
                    self.value(item, value).map_err(|error| error.at_index(index))?;
                }
                self.out.push(b']');
            }
            (Value::Encoded(image), _) => {
                let message = format!("JSON holds pixels, not {}; decode it first", image.header());
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            _ => return Err(unexpected(ErrorKind::DType, ty, value.describe())),
        }
        Ok(())
    }

    #[inline]
    fn tensor(&mut self, tensor: TensorView<'_>) -> Result<()> {
        let shape = tensor.shape;
        if shape.is_empty() {
            return self.elements(&tensor, Run::ONE);
        }
        if let Some(empty) = shape.iter().position(|&size| size == 0)
            && shape[..empty].iter().product::<usize>() > MAX_EMPTY_LISTS
        {
            let found = describe(tensor.dtype, shape);
            let message =
                format!("{found} holds nothing, but would print as over {MAX_EMPTY_LISTS} empty lists");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.axis(&tensor, 0, 0)
    }

    fn axis(&mut self, tensor: &TensorView<'_>, axis: usize, first: usize) -> Result<()> {
        let (len, after) = (tensor.shape[axis], &tensor.shape[axis + 1..]);
        let stride = if tensor.fortran { &tensor.shape[..axis] } else { after }.iter().product::<usize>();
        self.out.push(b'[');
        let step = if after.is_empty() && matches!(tensor.elements, Elements::Raw(_)) { 256 } else { 1 };
        let mut index = 0;
        while index < len && self.spill()? {
            self.comma(index);
            let first = first + index * stride;
            match after {
                [] => self.elements(tensor, Run { first, stride, count: step.min(len - index) })?,
                _ => self.axis(tensor, axis + 1, first)?,
            }
            index += step;
        }
        self.out.push(b']');
        Ok(())
    }

    #[inline]
    fn elements(&mut self, tensor: &TensorView<'_>, run: Run) -> Result<()> {
        match tensor.elements {
            Elements::Raw(bytes) => {
                numbers::write(tensor.dtype, self.is_zoned, bytes, run, self.out, |out| out.push(b','));
                self.out.pop();
            }
            Elements::Texts(texts) => quote(&texts[run.first], self.out),
            Elements::Blobs(blobs) => self.blob(&blobs[run.first])?,
        }
        Ok(())
    }

    fn blob(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.push(b'"');
        // A chunk is a multiple of 3 bytes, so only the last is padded.
        for chunk in bytes.chunks(CHUNK) {
            self.text(&BASE64_STANDARD.encode(chunk));
            if !self.spill()? {
                break;
            }
        }
        self.out.push(b'"');
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
