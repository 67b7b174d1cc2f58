//! Values to JSON.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::pod_read_unaligned as read;

use super::floats::{format_f32, shortest};
use super::text::quote;
use super::{calendar, verbatim};
use crate::rules::{describe, unexpected};
use crate::types::format_decimal;
use crate::value::{Dims, Elements, TensorView};
use crate::{DType, Error, ErrorKind, Kind, Result, Schema, TimeUnit, Type, Value};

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
}

impl Writer<'_> {
    fn append(
        out: &mut Vec<u8>,
        verbatim: bool,
        write: impl FnOnce(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        let start = out.len();
        let target = if verbatim { Target::Verbatim } else { Target::Memory };
        write(&mut Writer { out, target }).inspect_err(|_| out.truncate(start))
    }

    fn stream(sink: &mut dyn Write, write: impl Fn(&mut Writer<'_>) -> Result<()>) -> Result<()> {
        let out = &mut Vec::with_capacity(1000);
        let mut trial = Writer { out, target: Target::Trial { outgrown: false } };
        write(&mut trial)?;
        if trial.is_outgrown() {
            out.clear();
            write(&mut Writer { out, target: Target::Stream(sink) })?;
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
            self.value(field.ty(), value).map_err(|error| error.in_field(field.name()))?;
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
            return self.element(&tensor, 0);
        }
        if let Some(empty) = shape.iter().position(|&size| size == 0)
            && shape[..empty].iter().product::<usize>() > MAX_EMPTY_LISTS
        {
            let found = describe(tensor.dtype, shape);
            let message =
                format!("{found} holds nothing, but would print as over {MAX_EMPTY_LISTS} empty lists");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let faster = |axis: usize| if tensor.fortran { &shape[..axis] } else { &shape[axis + 1..] };
        let strides: Dims = (0..shape.len()).map(|axis| faster(axis).iter().product()).collect();
        self.axis(&tensor, &strides, 0, 0)
    }

    fn axis(&mut self, tensor: &TensorView<'_>, strides: &[usize], axis: usize, first: usize) -> Result<()> {
        self.out.push(b'[');
        for index in 0..tensor.shape[axis] {
            if !self.spill()? {
                break;
            }
            self.comma(index);
            let position = first + index * strides[axis];
            if axis + 1 == strides.len() {
                self.element(tensor, position)?;
            } else {
                self.axis(tensor, strides, axis + 1, position)?;
            }
        }
        self.out.push(b']');
        Ok(())
    }

    #[inline(always)]
    fn element(&mut self, tensor: &TensorView<'_>, index: usize) -> Result<()> {
        match tensor.elements {
            Elements::Raw(bytes) => self.fixed(tensor.dtype, bytes, index),
            Elements::Texts(texts) => quote(&texts[index], self.out),
            Elements::Blobs(blobs) => self.blob(&blobs[index])?,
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

    #[inline(always)]
    fn fixed(&mut self, dtype: DType, bytes: &[u8], index: usize) {
        macro_rules! get {
            ($type:ty) => {
                read::<$type>(&bytes[index * size_of::<$type>()..][..size_of::<$type>()])
            };
        }
        match dtype {
            DType::Bool => self.text(if bytes[index] == 0 { "false" } else { "true" }),
            DType::I8 => self.integer(get!(i8)),
            DType::I16 => self.integer(get!(i16)),
            DType::I32 => self.integer(get!(i32)),
            DType::I64 => self.integer(get!(i64)),
            DType::U8 => self.integer(get!(u8)),
            DType::U16 => self.integer(get!(u16)),
            DType::U32 => self.integer(get!(u32)),
            DType::U64 => self.integer(get!(u64)),
            DType::F16 | DType::BF16 => self.single(shortest(dtype, get!(u16))),
            DType::F8E4M3FN | DType::F8E5M2 => self.single(shortest(dtype, get!(u8).into())),
            DType::F32 => self.single(get!(f32)),
            DType::F64 => self.double(get!(f64)),
            DType::C64 => self.pair(get!([f32; 2]), Self::single),
            DType::C128 => self.pair(get!([f64; 2]), Self::double),
            DType::Datetime(_) | DType::Timedelta(_) if get!(i64) == i64::MIN => self.text("null"),
            DType::Datetime(step) if step.unit != TimeUnit::Generic => {
                self.out.push(b'"');
                calendar::format(get!(i64), step, self.out);
                self.out.push(b'"');
            }
            DType::Datetime(_) | DType::Timedelta(_) => self.integer(get!(i64)),
            DType::Decimal { scale, .. } => quote(&format_decimal(get!(i128), scale), self.out),
            DType::Str | DType::Bytes => unreachable!("strings have no fixed size"),
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn integer(&mut self, number: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(number));
    }

    fn pair<T>(&mut self, [re, im]: [T; 2], write: fn(&mut Self, T)) {
        self.out.push(b'[');
        write(self, re);
        self.out.push(b',');
        write(self, im);
        self.out.push(b']');
    }

    #[inline]
    fn single(&mut self, number: f32) {
        match number.is_finite() {
            true => self.text(format_f32(number, &mut zmij::Buffer::new())),
            false => self.double(number.into()),
        }
    }

    #[inline]
    fn double(&mut self, number: f64) {
        match number {
            f64::INFINITY => self.text("\"Infinity\""),
            f64::NEG_INFINITY => self.text("\"-Infinity\""),
            _ if number.is_nan() => self.text("\"NaN\""),
            _ => self.text(zmij::Buffer::new().format_finite(number)),
        }
    }
}
