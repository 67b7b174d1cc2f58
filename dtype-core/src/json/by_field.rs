//! A line of JSON straight into columns, with no `Value` for the plain fields.

use super::parse::Parser;
use crate::field_type::glue::FieldSink;
use crate::{DType, Kind, Result, Rounding, Scalar, Schema, Type};

/// A [`FieldSink`] that takes its fields in any order.
pub trait SeekSink: FieldSink {
    /// Says which field comes next.
    fn seek(&mut self, index: usize);
    /// A valid scalar of the field's dtype.
    fn scalar(&mut self, scalar: &Scalar);
}

/// Gives `sink` each field of a row of `schema`, which has no codec.
///
/// `None` leaves the line to [`parse_row`](super::parse_row), which has the right words for an
/// error and settles the axes behind empty ones. `sink` may have taken some fields by then.
pub fn parse_fields(schema: &Schema, text: &str, rounding: Rounding, sink: &mut impl SeekSink) -> Option<()> {
    let (mut parser, fields) = (Parser::new(text, rounding), schema.fields());
    parser.scanner.eat(b'{').then_some(())?;
    let absent = parser.each_member(schema, |parser, index| {
        sink.seek(index);
        parser.field(fields[index].ty(), sink)
    });
    for index in absent.ok()? {
        sink.seek(index);
        sink.value(&fields[index].when_absent().ok()?);
    }
    parser.scanner.finish().ok().filter(|()| !parser.has_open_axis)
}

impl Parser<'_> {
    #[inline(always)]
    fn field(&mut self, ty: Type<'_>, sink: &mut impl SeekSink) -> Result<()> {
        if ty.is_nullable() && self.scanner.eat_word("null") {
            sink.none();
            return Ok(());
        }
        match ty.kind() {
            Kind::Tensor { dtype, shape } if shape.is_empty() => match dtype {
                DType::I32 => sink.element(self.integer::<i32>(dtype)?),
                DType::I64 => sink.element(self.integer::<i64>(dtype)?),
                DType::F32 => sink.element(self.single()?),
                DType::F64 => sink.element(self.double()?),
                DType::Str => sink.text(&self.text()?),
                DType::Bytes => sink.value(&self.value(ty)?),
                _ => {
                    self.is_zoned = ty.field().zone().is_some();
                    sink.scalar(&self.scalar(dtype)?)
                }
            },
            _ => sink.value(&self.value(ty)?),
        }
        Ok(())
    }
}
