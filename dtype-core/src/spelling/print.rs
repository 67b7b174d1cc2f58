//! Values to JSON.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::numbers::{self, Run};
use super::text::quote;
use super::verbatim;
use crate::rules::{describe, unexpected};
use crate::value::{Elements, TensorView};
use crate::{ErrorKind, Kind, Locate, Result, Schema, Type, Value, err};

/// How much text a [spilling](Printer::spilling) printer gathers at a time.
pub const SPILL_BYTES: usize = 48 << 10;
/// An empty tensor of a few bytes can claim any number of rows, and each would print as `[]`.
const MAX_EMPTY_LISTS: usize = 1 << 24;

/// Takes a piece of text, and says whether more is wanted.
type Spill<'w> = &'w mut dyn FnMut(&[u8]) -> Result<bool>;

/// Appends values to a buffer as JSON.
pub struct Printer<'w> {
    out: &'w mut Vec<u8>,
    spill: Option<Spill<'w>>,
    wants_text: bool,
    is_verbatim: bool,
    /// Whether the tensor that is being printed has a time zone.
    is_zoned: bool,
}

impl<'w> Printer<'w> {
    /// A printer that appends to `out`.
    #[inline]
    pub fn new(out: &'w mut Vec<u8>) -> Self {
        Self { out, spill: None, wants_text: true, is_verbatim: false, is_zoned: false }
    }

    /// A printer that empties `out` into `spill` whenever it holds [`SPILL_BYTES`]. Once `spill` wants no more,
    /// the printer skips the elements of tensors and only looks for errors.
    pub fn spilling(out: &'w mut Vec<u8>, spill: Spill<'w>) -> Self {
        Self { spill: Some(spill), ..Self::new(out) }
    }

    /// A printer that spells tensors as their bytes; see [`verbatim`].
    pub(crate) fn verbatim(out: &'w mut Vec<u8>) -> Self {
        Self { is_verbatim: true, ..Self::new(out) }
    }

    /// Called between items. Says whether more text is wanted.
    #[inline]
    fn spill(&mut self) -> Result<bool> {
        if self.out.len() >= SPILL_BYTES
            && let Some(spill) = &mut self.spill
        {
            self.wants_text = spill(self.out)?;
            self.out.clear();
        }
        Ok(self.wants_text)
    }

    /// Prints a struct as an object.
    pub fn members(&mut self, schema: &Schema, row: &Value<'_>) -> Result<()> {
        let values = crate::rules::row_values(schema, row)?;
        self.out.push(b'{');
        for (index, (field, value)) in schema.fields().iter().zip(values).enumerate() {
            self.comma(index);
            quote(field.name(), self.out);
            self.out.push(b':');
            match value {
                // A fast path for scalars, which are most of a table's fields.
                Value::Scalar(scalar) if !self.is_verbatim => {
                    let (is_zoned, bytes) = (field.zone().is_some(), scalar.padded_bytes());
                    numbers::print_elements(scalar.dtype(), is_zoned, bytes, Run::ONE, self.out, |_| ());
                }
                _ => self.value(field.ty(), value).in_field(field.name())?,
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

    /// Prints any value.
    pub fn value(&mut self, ty: Type<'_>, value: &Value<'_>) -> Result<()> {
        self.spill()?;
        if self.is_verbatim && verbatim::write(value, self.out) {
            return Ok(());
        }
        if let Some(tensor) = value.view() {
            self.is_zoned = ty.field().zone().is_some();
            return self.tensor(tensor);
        }
        match (value, ty.kind()) {
            (Value::Null, _) => self.text("null"),
            (Value::Invalid(error), _) => return Err(error.clone()),
            (Value::Label(index), Kind::Label(names)) if *index < names.len() => {
                quote(&names[*index], self.out)
            }
            (Value::Struct(_), Kind::Struct(schema)) => self.members(schema, value)?,
            (Value::List(items), Kind::List { item, .. }) => {
                self.out.push(b'[');
                for (index, value) in items.iter().enumerate() {
                    self.comma(index);
                    self.value(item, value).at_index(index)?;
                }
                self.out.push(b']');
            }
            (Value::Encoded(image), _) => {
                return Err(err!(Unsupported, "JSON holds pixels, not {}; decode it first", image.header()));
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
            return Err(err!(
                Limit,
                "{found} holds nothing, but would print as over {MAX_EMPTY_LISTS} empty lists"
            ));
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
                numbers::print_elements(tensor.dtype, self.is_zoned, bytes, run, self.out, |out| {
                    out.push(b',')
                });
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
        for chunk in bytes.chunks(SPILL_BYTES) {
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
