//! The rule book: the one place that decides whether a value fits a field.
//!
//! Writers walk a whole value with [`Schema::check`]. Readers call the single rules on what a
//! header claims, before they allocate. A fast path that has matched the dtype and shape may skip the rest
//! only where [`needs_element_check`] is false.

mod constraints;

pub use constraints::first_refused;
use smallvec::SmallVec;

use crate::schema::Attributes;
use crate::types::check_decimal;
use crate::value::{Dims, Elements, TensorView, element_count};
use crate::{
    Axis, AxisName, Codec, DType, Error, ErrorKind, Field, ImageHeader, Kind, Locate, Result, Schema, Type,
    Value, err,
};

/// The most axes of a tensor, as in NumPy.
pub const MAX_RANK: usize = 64;
/// The most lists around one field's item.
pub const MAX_LIST_DEPTH: usize = 16;
/// The most structs inside one another.
pub const MAX_STRUCT_DEPTH: usize = 32;

/// Whether [`check_elements`] can refuse a tensor that has its field's dtype and shape.
#[inline]
pub const fn needs_element_check(dtype: Option<DType>, attributes: &Attributes) -> bool {
    match (dtype, attributes.codec) {
        _ if attributes.constraints.are_given() => true,
        (Some(DType::Decimal { .. }), _) => true,
        (_, Codec::Native) => false,
        (_, Codec::Npy | Codec::Npz) => matches!(dtype, Some(DType::Str | DType::Bytes)),
        (_, Codec::Png | Codec::Jpeg { .. } | Codec::Image) => true,
    }
}

/// The sizes that the named axes of one struct value have taken so far.
#[derive(Default)]
pub struct NamedAxes<'s>(SmallVec<[(&'s AxisName, usize, &'s Field); 4]>);

impl<'s> NamedAxes<'s> {
    #[inline]
    fn bind(&mut self, axis: &'s Axis, size: usize, field: &'s Field) -> Result<()> {
        let Axis::Named(name) = axis else { return Ok(()) };
        match self.0.iter().find(|(bound, ..)| *bound == name) {
            None => self.0.push((name, size, field)),
            Some((_, bound, _)) if *bound == size => {}
            Some((_, bound, first)) => {
                let (name, first) = (name.as_str(), first.name());
                return Err(err!(Shape, "expected axis {name} to be {bound}, as in `{first}`, found {size}"));
            }
        }
        Ok(())
    }
}

/// `float32[3, 2]`, or `float32` at rank 0.
pub fn describe(dtype: impl std::fmt::Display, shape: &[usize]) -> String {
    if shape.is_empty() { dtype.to_string() } else { format!("{dtype}{shape:?}") }
}

/// The error for finding something else where `ty` is expected.
#[cold]
pub fn unexpected(kind: ErrorKind, ty: Type<'_>, found: impl std::fmt::Display) -> Error {
    Error::new(kind, format!("expected {}, found {found}", ty.kind()))
}

/// Fails unless `ty` is nullable.
#[inline]
pub fn check_null(ty: Type<'_>) -> Result<()> {
    if ty.is_nullable() { Ok(()) } else { Err(unexpected(ErrorKind::Null, ty, "null")) }
}

/// Fails unless a tensor of this dtype and shape fits `ty`.
#[inline]
pub fn check_tensor<'s>(
    ty: Type<'s>,
    dtype: DType,
    shape: &[usize],
    named: &mut NamedAxes<'s>,
) -> Result<()> {
    let unfit = |kind| Err(unexpected(kind, ty, describe(dtype, shape)));
    let axes = match ty.kind() {
        Kind::Tensor { dtype: expected, shape: axes } if expected == dtype => axes.axes(),
        _ => return unfit(ErrorKind::DType),
    };
    if axes.len() != shape.len() || axes.iter().zip(shape).any(|(axis, &size)| !admits(axis, size)) {
        return unfit(ErrorKind::Shape);
    }
    axes.iter().zip(shape).try_for_each(|(axis, &size)| named.bind(axis, size, ty.field()))
}

/// Whether elements of `found` may be given for `wanted`, if each is cast exactly. A `bool` or a time is no number.
pub fn converts(found: DType, wanted: DType) -> bool {
    let is_time = |dtype| matches!(dtype, DType::Datetime(_) | DType::Timedelta(_));
    let has_bool = found == DType::Bool || wanted == DType::Bool;
    found == wanted || crate::raw::can_cast(found, wanted) && !has_bool && is_time(found) == is_time(wanted)
}

/// Fails unless a list of `len` items fits `ty`. Returns the type of the items.
#[inline]
pub fn check_list<'s>(ty: Type<'s>, len: usize, named: &mut NamedAxes<'s>) -> Result<Type<'s>> {
    let unfit = |kind| Err(unexpected(kind, ty, format_args!("a list of {len}")));
    match ty.kind() {
        Kind::List { len: axis, item } if admits(axis, len) => {
            named.bind(axis, len, ty.field()).map(|()| item)
        }
        Kind::List { .. } => unfit(ErrorKind::Shape),
        _ => unfit(ErrorKind::DType),
    }
}

#[inline]
fn admits(axis: &Axis, size: usize) -> bool {
    axis.size().is_none_or(|fixed| fixed == size)
}

/// Fails unless an image file fits `ty`. Returns the shape that its pixels take in that field.
pub fn check_image<'s>(ty: Type<'s>, header: &ImageHeader, named: &mut NamedAxes<'s>) -> Result<Dims> {
    let field = ty.field();
    let header = &if field.is_upright() { header.upright() } else { *header };
    let channels = match field.shape().axes() {
        _ if field.converts_to_rgb() => 3,
        [_, _] | [_, _, Axis::Fixed(1)] if header.has_palette => 1,
        [_, _, _] if header.has_palette => header.channels.max(3),
        _ => header.channels,
    };
    let mut shape = ImageHeader { channels, ..*header }.shape();
    if shape.len() < field.shape().len() {
        shape.push(1);
    }
    match ty.kind() {
        Kind::Image => Ok(shape),
        Kind::Tensor { .. } if field.codec().is_image() => {
            check_tensor(ty, header.dtype, &shape, named).map(|()| shape).map_err(|error| {
                let as_rgb = [header.height, header.width, 3];
                let fits_as_rgb = check_tensor(ty, header.dtype, &as_rgb, &mut NamedAxes::default()).is_ok();
                let hint =
                    if channels != 3 && fits_as_rgb { "; `convert = rgb` accepts such files" } else { "" };
                error.map_message(|cause| format!("{cause}{hint}"))
            })
        }
        _ => Err(unexpected(ErrorKind::DType, ty, header)),
    }
}

/// Fails unless an image file may be kept as it is in `ty`: [`check_image`], and the codec's format.
pub fn check_encoded<'s>(ty: Type<'s>, header: &ImageHeader, named: &mut NamedAxes<'s>) -> Result<()> {
    check_image(ty, header, named)?;
    let codec = ty.field().codec();
    if codec == Codec::Image || codec.image_format() == Some(header.format) {
        return Ok(());
    }
    Err(err!(DType, "expected a {} file, found {header}; `codec = image` takes any format", codec.name()))
}

/// Fails unless the elements of a tensor that passed [`check_tensor`] are valid, and fit its constraints and its codec.
#[inline]
pub fn check_elements(ty: Type<'_>, tensor: TensorView<'_>) -> Result<()> {
    if let (DType::Decimal { precision, scale }, Elements::Raw(bytes)) = (tensor.dtype, tensor.elements) {
        let mut numbers = bytes.as_chunks().0.iter().map(|number| i128::from_le_bytes(*number));
        return numbers.try_for_each(|number| check_decimal(number, precision, scale));
    }
    if let Elements::Raw(bytes) = tensor.elements
        && let Some(position) = first_refused(ty.field(), bytes)
    {
        return Err(constraints::refusal(ty.field(), tensor, bytes, position));
    }
    match ty.field().codec() {
        Codec::Native => Ok(()),
        Codec::Npy | Codec::Npz => check_npy_strings(tensor.elements),
        // libjpeg, which nearly every reader uses, stops a little short of the format's 65,535.
        codec @ Codec::Jpeg { .. } => check_pixels(codec, 65_500, &[1, 3], tensor),
        codec @ (Codec::Png | Codec::Image) => check_pixels(codec, i32::MAX as usize, &[1, 2, 3, 4], tensor),
    }
}

/// Fails unless, of the fields of an enum with data, exactly the one that its label names is not null. `label` is a
/// valid position.
pub fn check_variant(variants: &Schema, label: usize, is_null: impl Fn(usize) -> bool) -> Result<()> {
    let Some(Kind::Label(names)) = variants.fields().first().map(|field| field.ty().kind()) else {
        return Ok(());
    };
    let (name, mut data) = (&*names[label], variants.fields().iter().enumerate().skip(1));
    match data.find(|(index, field)| is_null(*index) == (field.name() == name)) {
        Some((_, field)) if field.name() == name => {
            Err(err!(Null, "expected data, since the variant is {name:?}, found null").in_field(name))
        }
        Some((_, field)) => {
            Err(err!(Value, "expected null, since the variant is {name:?}, found data")
                .in_field(field.name()))
        }
        None => Ok(()),
    }
}

/// [`check_variant`] for a struct of `ty` whose fields have been checked. It passes any struct that is no enum.
#[inline]
pub fn check_struct(ty: Type<'_>, value: &Value<'_>) -> Result<()> {
    match (ty.kind(), value) {
        (Kind::Struct(schema), Value::Struct(values))
            if ty.field().is_enum()
                && let (Some(Value::Label(label)), Kind::Label(names)) =
                    (values.first(), schema.fields()[0].ty().kind())
                && *label < names.len() =>
        {
            check_variant(schema, *label, |index| matches!(values[index], Value::Null))
        }
        _ => Ok(()),
    }
}

/// Fails unless NumPy's `U` and `S`, which are padded with NUL, can hold these elements.
pub fn check_npy_strings(elements: Elements<'_>) -> Result<()> {
    let cut = match elements {
        Elements::Raw(_) => None,
        Elements::Texts(texts) => texts.iter().position(|text| text.ends_with('\0')),
        Elements::Blobs(blobs) => blobs.iter().position(|blob| blob.ends_with(&[0])),
    };
    cut.map_or(Ok(()), |index| {
        Err(err!(
            Value,
            "expected a string that NumPy can hold, found one that ends in NUL at element {index}"
        ))
    })
}

fn check_pixels(
    codec: Codec,
    longest: usize,
    channel_counts: &[usize],
    tensor: TensorView<'_>,
) -> Result<()> {
    // A field that never went through `Schema::new` may have any rank.
    if let Some((sides, channels)) = tensor.shape.split_at_checked(2)
        && sides.iter().all(|side| (1..=longest).contains(side))
        && channels.iter().all(|count| channel_counts.contains(count))
    {
        return Ok(());
    }
    let (codec, found) = (codec.name(), describe(tensor.dtype, tensor.shape));
    Err(err!(
        Shape,
        "expected [height, width, channels] for `{codec}`, with sides from 1 to {longest} and {channel_counts:?} channels, found {found}"
    ))
}

/// The values of `row`, if it has one for each field.
#[inline]
pub(crate) fn row_values<'v, 'a>(schema: &Schema, row: &'v Value<'a>) -> Result<&'v [Value<'a>]> {
    let count = schema.fields().len();
    match row {
        Value::Struct(values) if values.len() == count => Ok(values),
        _ => Err(err!(DType, "expected a struct of {count} fields, found {}", row.describe())),
    }
}

/// Walks values and gathers what the rules refuse.
struct Walk {
    faults: Vec<Error>,
    stop_at_first: bool,
}

impl Walk {
    fn run(stop_at_first: bool, walk: impl FnOnce(&mut Self) -> Result<()>) -> Vec<Error> {
        let mut this = Self { faults: Vec::new(), stop_at_first };
        if let Err(error) = walk(&mut this) {
            this.faults.push(error);
        }
        this.faults
    }

    /// Checks one part of a list or struct, and says whether to go on.
    #[inline]
    fn part<'s>(
        &mut self,
        ty: Type<'s>,
        value: &Value<'_>,
        named: &mut NamedAxes<'s>,
        locate: impl Fn(Error) -> Error,
    ) -> bool {
        // A shortcut for the commonest values, which are scalars of the right dtype.
        let found = match value {
            Value::Scalar(scalar) => Some(scalar.dtype()),
            Value::Text(_) => Some(DType::Str),
            _ => None,
        };
        if matches!(ty.kind(), Kind::Tensor { dtype, shape } if shape.is_empty() && Some(dtype) == found)
            && !ty.field().needs_element_check()
        {
            return true;
        }
        let before = self.faults.len();
        if let Err(error) = self.value(ty, value, named) {
            self.faults.push(error);
        }
        if self.faults.len() == before {
            return true;
        }
        let found = self.faults.split_off(before);
        self.faults.extend(found.into_iter().map(locate));
        !self.stop_at_first
    }

    fn value<'s>(&mut self, ty: Type<'s>, value: &Value<'_>, named: &mut NamedAxes<'s>) -> Result<()> {
        if let Some(tensor) = value.view() {
            check_tensor(ty, tensor.dtype, tensor.shape, named)?;
            element_count(tensor.shape)?;
            return check_elements(ty, tensor);
        }
        match (value, ty.kind()) {
            (Value::Null, _) => check_null(ty),
            (Value::Encoded(image), _) => check_encoded(ty, image.header(), named),
            (Value::Label(index), Kind::Label(names)) if *index < names.len() => Ok(()),
            (Value::Label(_), Kind::Label(_)) => Err(unexpected(ErrorKind::Value, ty, value.describe())),
            (Value::Struct(_), Kind::Struct(schema)) => {
                self.row(schema, value).and_then(|()| check_struct(ty, value))
            }
            (Value::Invalid(error), _) => Err(error.clone()),
            (Value::List(items), _) => {
                let item = check_list(ty, items.len(), named)?;
                for (index, value) in items.iter().enumerate() {
                    if !self.part(item, value, named, |error| error.at_index(index)) {
                        break;
                    }
                }
                Ok(())
            }
            _ => Err(unexpected(ErrorKind::DType, ty, value.describe())),
        }
    }

    fn row(&mut self, schema: &Schema, row: &Value<'_>) -> Result<()> {
        let fields = schema.fields();
        let values = row_values(schema, row)?;
        let named = &mut NamedAxes::default();
        for (field, value) in fields.iter().zip(values) {
            if !self.part(field.ty(), value, named, |error| error.in_field(field.name())) {
                break;
            }
        }
        Ok(())
    }
}

/// Fails unless `value` fits `ty`, among the other fields of its struct. The path starts below `ty`.
pub fn check_value<'s>(ty: Type<'s>, value: &Value<'_>, named: &mut NamedAxes<'s>) -> Result<()> {
    Error::all(Walk::run(true, |walk| walk.value(ty, value, named)))
}

impl Schema {
    /// Checks a row, as every codec does before it writes one.
    ///
    /// # Errors
    /// Returns the first violation.
    pub fn check(&self, row: &Value<'_>) -> Result<()> {
        Error::all(Walk::run(true, |walk| walk.row(self, row)))
    }

    /// All violations of a row, in field order; none if it fits.
    pub fn validate(&self, row: &Value<'_>) -> Vec<Error> {
        Walk::run(false, |walk| walk.row(self, row))
    }
}

impl Field {
    /// Checks one value against this field alone.
    ///
    /// # Errors
    /// Returns the first violation.
    pub fn check(&self, value: &Value<'_>) -> Result<()> {
        check_value(self.ty(), value, &mut NamedAxes::default()).in_field(self.name())
    }
}
