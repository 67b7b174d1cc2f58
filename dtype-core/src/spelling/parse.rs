//! JSON to values, led by the schema.

use smallvec::{SmallVec, smallvec};

use super::scan::Scanner;
use super::verbatim::Verbatim;
use super::{Observed, empty_axes};
use crate::error::excerpt;
use crate::rules::{NamedAxes, check_value, unexpected};
use crate::typed::Sink;
use crate::value::{Buffer, Data, Dims};
use crate::{
    Axis, DType, Error, ErrorKind, Field, Kind, Locate, Result, Rounding, Schema, Shape, Tensor, Type, Value,
    err,
};

/// Reads the default of a field in a schema.
pub(crate) fn parse_default(ty: Type<'_>, text: &str) -> Result<Value<'static>> {
    Parser { in_default: true, ..Parser::new(text, Rounding::Exact) }.whole_value(ty).map(Value::into_owned)
}

/// Reads JSON text as values of given types. Strings without escapes borrow from the text.
pub struct Parser<'a> {
    pub(super) scanner: Scanner<'a>,
    pub(super) rounding: Rounding,
    pub(super) in_default: bool,
    /// Whether the field that is being read has a time zone.
    pub(super) is_zoned: bool,
    /// The current struct has a named axis after an empty one, so that axis' size is not known yet.
    pub(super) has_open_axis: bool,
    skips_other_keys: bool,
}

/// A tensor that is being read.
struct Partial<'a> {
    dtype: DType,
    /// The length of the first list at each depth.
    sizes: SmallVec<[Option<usize>; 4]>,
    data: Data<'a>,
    /// The index at which an error occurred. It is filled in as the error propagates, innermost axis first.
    position: Vec<usize>,
}

impl<'a> Parser<'a> {
    /// A parser at the start of `text`.
    #[inline]
    pub fn new(text: &'a str, rounding: Rounding) -> Self {
        Self {
            scanner: Scanner::new(text),
            rounding,
            in_default: false,
            is_zoned: false,
            has_open_axis: false,
            skips_other_keys: false,
        }
    }

    /// Passes over the keys that are no fields, which are else an error.
    #[must_use]
    pub fn skipping_other_keys(self) -> Self {
        Self { skips_other_keys: true, ..self }
    }

    /// Reads all of the text as a checked struct.
    pub fn whole_struct(mut self, schema: &Schema) -> Result<Value<'a>> {
        self.open_object()?;
        let row = self.members(schema)?;
        self.scanner.finish()?;
        schema.check(&row).map(|()| row)
    }

    /// Reads all of the text as a struct. For each field, calls `seek` with its position and then writes it to `sink`.
    ///
    /// The result is false if a tensor had a named axis after an empty one. Only
    /// [`whole_struct`](Self::whole_struct) can find the size of such an axis.
    #[inline]
    pub fn write_fields<S: Sink>(
        mut self,
        schema: &Schema,
        sink: &mut S,
        seek: impl Fn(&mut S, usize),
    ) -> Result<bool> {
        self.open_object()?;
        let absent = self.each_member(schema, |parser, index| {
            seek(sink, index);
            parser.write_to(schema.fields()[index].ty(), sink)
        })?;
        for index in absent {
            seek(sink, index);
            sink.value(&schema.fields()[index].when_absent()?);
        }
        self.scanner.finish().map(|()| !self.has_open_axis)
    }

    /// Reads all of the text as one value, and writes it to `sink`. False as for [`write_fields`](Self::write_fields).
    #[inline(always)]
    pub fn write_value(mut self, ty: Type<'_>, sink: &mut impl Sink) -> Result<bool> {
        self.write_to(ty, sink)?;
        self.scanner.finish().map(|()| !self.has_open_axis)
    }

    #[inline(always)]
    fn write_to(&mut self, ty: Type<'_>, sink: &mut impl Sink) -> Result<()> {
        match ty.kind() {
            _ if ty.is_nullable() && self.scanner.eat_word("null") => sink.null(),
            Kind::Tensor { dtype, shape } if shape.is_empty() => match dtype {
                DType::I32 => sink.element(self.integer::<i32>(dtype)?),
                DType::I64 => sink.element(self.integer::<i64>(dtype)?),
                DType::F32 => sink.element(self.single()?),
                DType::F64 => sink.element(self.double()?),
                DType::Str => sink.text(&self.text()?),
                _ => sink.value(&self.value(ty)?),
            },
            _ => sink.value(&self.value(ty)?),
        }
        Ok(())
    }

    #[inline]
    fn open_object(&mut self) -> Result<()> {
        if self.scanner.eat(b'{') {
            return Ok(());
        }
        Err(self.scanner.mismatch(ErrorKind::DType, &"an object with a key for each field"))
    }

    /// Reads all of the text as a checked value.
    pub fn whole_value(mut self, ty: Type<'_>) -> Result<Value<'a>> {
        let mut value = self.value(ty)?;
        self.scanner.finish()?;
        if self.has_open_axis {
            empty_axes::settle_alone(ty, &mut value)?;
        }
        check_value(ty, &value, &mut NamedAxes::default()).map(|()| value)
    }

    /// Parses an object after its opening brace, calling `member` with each field's position to read the value. Returns
    /// the positions of the fields that were left out.
    #[inline(always)]
    pub(super) fn each_member(
        &mut self,
        schema: &Schema,
        mut member: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let fields = schema.fields();
        let mut given: SmallVec<[bool; 64]> = smallvec![false; fields.len()];
        let (given, mut count, mut next) = (&mut given[..], 0, 0);
        let mut skipped = 0;
        while self.scanner.has_item(count + skipped, b'}')? {
            let index = match fields.get(next) {
                Some(field) if self.scanner.eat_key(field.name()) => next,
                _ if let Some(index) = self.key(schema)? => index,
                _ => {
                    skipped += 1;
                    continue;
                }
            };
            if std::mem::replace(&mut given[index], true) {
                Err(err!(Format, "this key is given twice"))
            } else {
                member(self, index)
            }
            .in_field(fields[index].name())?;
            (count, next) = (count + 1, index + 1);
        }
        Ok((0..fields.len()).filter(|&index| !given[index]).take(fields.len() - count).collect())
    }

    /// The position of the field that the next key names. `None` if the key and its value were skipped.
    fn key(&mut self, schema: &Schema) -> Result<Option<usize>> {
        let key = self.scanner.string()?.ok_or_else(|| self.scanner.syntax("a key in double quotes"))?;
        self.scanner.expect(b':')?;
        if self.skips_other_keys && !schema.fields().iter().flat_map(Field::names).any(|name| name == key) {
            return Observed::default().value(&mut self.scanner, (0, 0), 0).map(|()| None);
        }
        schema.require_any(&key).map(Some)
    }

    /// Parses a struct after its opening brace.
    fn members(&mut self, schema: &Schema) -> Result<Value<'a>> {
        let fields = schema.fields();
        let outer_has_open_axis = std::mem::take(&mut self.has_open_axis);
        let mut values = Vec::new();
        values.resize_with(fields.len(), Value::default);
        let absent = self.each_member(schema, |parser, index| {
            values[index] = parser.value(fields[index].ty())?;
            Ok(())
        })?;
        for index in absent {
            let field = &fields[index];
            // Defaults made of other defaults would let a short schema expand without bound.
            let value = if self.in_default {
                Err(err!(Missing, "a default must give every field of a struct"))
            } else {
                field.when_absent()
            };
            values[index] = value.in_field(field.name())?;
        }
        if std::mem::replace(&mut self.has_open_axis, outer_has_open_axis) {
            empty_axes::settle(fields, &mut values)?;
        }
        Ok(Value::Struct(values))
    }

    pub(super) fn value(&mut self, ty: Type<'_>) -> Result<Value<'a>> {
        if ty.is_nullable() && self.scanner.eat_word("null") {
            return Ok(Value::Null);
        }
        self.is_zoned = ty.field().zone().is_some();
        match ty.kind() {
            Kind::Tensor { dtype, .. } if self.in_default && self.scanner.peek() == b'{' => {
                self.scanner.deserialize::<Verbatim>()?.into_value(dtype)
            }
            Kind::Tensor { dtype, shape } if shape.is_empty() => Ok(match dtype {
                DType::Str => Value::Text(self.text()?),
                DType::Bytes => Value::Bytes(self.blob()?.into()),
                _ => Value::Scalar(self.scalar(dtype)?),
            }),
            Kind::Tensor { dtype, shape } if self.scanner.peek() == b'[' => self.tensor(ty, dtype, shape),
            Kind::Struct(schema) if self.scanner.eat(b'{') => self.members(schema),
            Kind::List { item, .. } if self.scanner.eat(b'[') => {
                let mut items = Vec::new();
                while self.scanner.has_item(items.len(), b']')? {
                    items.push(self.value(item).at_index(items.len())?);
                }
                Ok(Value::List(items))
            }
            Kind::Label(_) if let Some(name) = self.scanner.string()? => {
                ty.label(&name).map_err(|_| unexpected(ErrorKind::Value, ty, format!("{:?}", excerpt(&name))))
            }
            Kind::Image => Err(err!(
                Unsupported,
                "JSON cannot hold an image file; to read pixels, give the field a dtype, a shape and an image codec"
            )),
            kind @ (Kind::Tensor { .. } | Kind::List { .. }) => {
                Err(self.scanner.mismatch(ErrorKind::Shape, &kind))
            }
            kind => Err(self.scanner.mismatch(ErrorKind::DType, &kind)),
        }
    }

    fn tensor(&mut self, ty: Type<'_>, dtype: DType, axes: &Shape) -> Result<Value<'a>> {
        let data = match dtype {
            DType::Str => Data::Texts(Vec::new()),
            DType::Bytes => Data::Blobs(Vec::new()),
            _ => Data::Owned(Buffer::new(dtype)),
        };
        let mut tensor = Partial { dtype, sizes: smallvec![None; axes.len()], data, position: Vec::new() };
        if let Err(error) = self.axis(&mut tensor, 0) {
            tensor.position.reverse();
            let place =
                if tensor.position.is_empty() { "in".into() } else { format!("at {:?} of", tensor.position) };
            return Err(Error::new(error.kind(), format!("{} ({place} {})", error.message(), ty.kind())));
        }
        let size = |(found, axis): (&Option<usize>, &Axis)| {
            self.has_open_axis |= found.is_none() && matches!(axis, Axis::Named(_));
            found.or(axis.size()).unwrap_or(0)
        };
        let shape: Dims = tensor.sizes.iter().zip(axes.iter()).map(size).collect();
        Ok(Tensor::from_data(dtype, &shape, false, tensor.data)?.into())
    }

    fn axis(&mut self, tensor: &mut Partial<'a>, axis: usize) -> Result<()> {
        if !self.scanner.eat(b'[') {
            return Err(self.scanner.mismatch(ErrorKind::Shape, &"a list"));
        }
        let is_last = axis + 1 == tensor.sizes.len();
        let mut len = 0;
        match &mut tensor.data {
            Data::Owned(buffer) if is_last => self.elements(tensor.dtype, buffer, &mut len),
            _ => self.items(tensor, axis, &mut len),
        }
        .inspect_err(|_| tensor.position.push(len))?;
        match *tensor.sizes[axis].get_or_insert(len) {
            first if first == len => Ok(()),
            first => Err(err!(
                Shape,
                "ragged lists: expected a list of {first} like those before it, found one of {len}"
            )),
        }
    }

    /// The rest of a list of strings or of further lists. `len` counts those that were read.
    fn items(&mut self, tensor: &mut Partial<'a>, axis: usize, len: &mut usize) -> Result<()> {
        let is_last = axis + 1 == tensor.sizes.len();
        while self.scanner.has_item(*len, b']')? {
            match &mut tensor.data {
                Data::Texts(texts) if is_last => texts.push(self.text()?),
                Data::Blobs(blobs) if is_last => blobs.push(self.blob()?.into()),
                _ => self.axis(tensor, axis + 1)?,
            }
            *len += 1;
        }
        Ok(())
    }
}
