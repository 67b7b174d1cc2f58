//! Writing values as arrays. An array's items all have the same size, so a first pass measures the values.

use std::slice;

use dtype_core::raw::{Dims, Elements, TensorView, element_count};
use dtype_core::rules::check_npy_strings;
use dtype_core::{Axis, DType, Error, ErrorKind, Kind, Locate, Result, Type, Value, err};

use super::{elements, header};

/// Appends a checked value as an `.npy` file.
#[inline]
pub(crate) fn write(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    if let Some(tensor) = value.view() {
        return write_tensor(tensor, out);
    }
    let mut layout = Layout::new(ty);
    layout.measure(ty, value, 0)?;
    layout.write_header(ty, &[], out)?;
    layout.write(ty, value, out)
}

/// Appends a tensor as an `.npy` file.
#[inline]
pub(crate) fn write_tensor(tensor: TensorView<'_>, out: &mut Vec<u8>) -> Result<()> {
    let TensorView { dtype, shape, fortran, elements } = tensor;
    check_npy_strings(elements)?;
    let (width, data_len) = padded_size(tensor);
    header::write(out, |out| write_typestr(out, dtype, width), fortran, shape, data_len)?;
    elements::write(out, dtype, elements, width)
}

/// The width to which a tensor's strings are padded, and the bytes of all its elements in an `.npy`.
#[inline]
pub(crate) fn padded_size(TensorView { dtype, shape, elements, .. }: TensorView<'_>) -> (usize, usize) {
    let width = elements::width(dtype, elements).max(1);
    (width, shape.iter().fold(element_size(dtype, width), |len, &size| len.saturating_mul(size)))
}

/// Appends the header of elements of fixed size in C order, and makes room for them.
#[inline(always)]
pub(super) fn write_plain_header(dtype: DType, shape: &[usize], out: &mut Vec<u8>) -> Result<()> {
    let data_len = element_count(shape)?.saturating_mul(element_size(dtype, 0));
    header::write(out, |out| write_typestr(out, dtype, 0), false, shape, data_len)
}

/// The header and the data of a tensor whose elements need no conversion.
pub(super) fn split(tensor: TensorView<'_>) -> Result<Option<(Vec<u8>, &[u8])>> {
    match tensor.elements {
        Elements::Raw(data) if !elements::is_string(tensor.dtype) => {
            let mut head = Vec::new();
            let typestr = |out: &mut _| write_typestr(out, tensor.dtype, 0);
            header::write(&mut head, typestr, tensor.fortran, tensor.shape, 0)?;
            Ok(Some((head, data)))
        }
        _ => Ok(None),
    }
}

#[inline]
pub(super) fn element_size(dtype: DType, width: usize) -> usize {
    match dtype {
        DType::Bytes => width,
        DType::Str | DType::Decimal { .. } => width.saturating_mul(4),
        _ => dtype.size().unwrap_or(0),
    }
}

#[inline]
pub(super) fn write_typestr(out: &mut Vec<u8>, dtype: DType, width: usize) {
    out.push(b'\'');
    match dtype.typestr() {
        Some(typestr) => out.extend_from_slice(typestr.as_bytes()),
        None => {
            out.extend_from_slice(if dtype == DType::Bytes { b"|S" } else { b"<U" });
            header::write_number(out, width);
        }
    }
    out.push(b'\'');
}

/// The sizes that all values of one type share in an array.
pub(super) struct Layout {
    /// The lengths of the lists, then the tensor's axes. A size is `None` until the type or a value gives it.
    sizes: Vec<Option<usize>>,
    dtype: DType,
    width: usize,
    fields: Vec<Self>,
}

impl Layout {
    pub(super) fn new(mut ty: Type<'_>) -> Self {
        let mut layout = Self { sizes: Vec::new(), dtype: DType::Str, width: 1, fields: Vec::new() };
        loop {
            match ty.kind() {
                Kind::List { len, item } => {
                    layout.sizes.push(len.size());
                    ty = item;
                    continue;
                }
                Kind::Tensor { dtype, shape } => {
                    layout.dtype = dtype;
                    layout.sizes.extend(shape.iter().map(Axis::size));
                }
                Kind::Struct(schema) => {
                    layout.fields = schema.fields().iter().map(|field| Self::new(field.ty())).collect()
                }
                Kind::Label(_) | Kind::Image => {}
            }
            return layout;
        }
    }

    /// Updates the sizes and string width from a checked value that lies inside `depth` of this layout's lists.
    pub(super) fn measure(&mut self, ty: Type<'_>, value: &Value<'_>, depth: usize) -> Result<()> {
        match (value, ty.kind()) {
            (Value::List(items), Kind::List { item, .. }) => {
                self.agree(depth, &[items.len()])?;
                items.iter().enumerate().try_for_each(|(index, value)| match value {
                    Value::Text(text) if text.len() <= self.width && !text.ends_with('\0') => Ok(()),
                    _ => self.measure(item, value, depth + 1).at_index(index),
                })
            }
            (Value::Struct(values), Kind::Struct(schema)) => {
                schema.fields().iter().zip(values).zip(&mut self.fields).try_for_each(
                    |((field, value), layout)| match value {
                        Value::Scalar(_) if !elements::is_string(layout.dtype) => Ok(()),
                        _ => layout.measure(field.ty(), value, 0).in_field(field.name()),
                    },
                )
            }
            _ => {
                let tensor = leaf(ty, value)?;
                check_npy_strings(tensor.elements)?;
                self.width = self.width.max(elements::width(tensor.dtype, tensor.elements));
                self.agree(depth, tensor.shape)
            }
        }
    }

    fn agree(&mut self, depth: usize, shape: &[usize]) -> Result<()> {
        let sizes = &mut self.sizes[depth..][..shape.len()];
        if sizes.iter_mut().zip(shape).all(|(size, found)| size.get_or_insert(*found) == found) {
            return Ok(());
        }
        let expected: Vec<_> = sizes.iter().flatten().collect();
        Err(err!(
            Shape,
            "expected the shape {expected:?} of the earlier items, since an .npy array cannot be ragged, found {shape:?}"
        ))
    }

    fn shape(&self) -> impl Iterator<Item = usize> {
        self.sizes.iter().map(|size| size.unwrap_or(0))
    }

    fn byte_len(&self, ty: Type<'_>) -> usize {
        let element = match ty.field().item().kind() {
            Kind::Struct(schema) => schema
                .fields()
                .iter()
                .zip(&self.fields)
                .map(|(field, layout)| layout.byte_len(field.ty()))
                .fold(0, usize::saturating_add),
            _ => element_size(self.dtype, self.width),
        };
        self.shape().fold(element, usize::saturating_mul)
    }

    /// Appends the header of an array of shape `outer` whose items have this layout.
    pub(super) fn write_header(&self, ty: Type<'_>, outer: &[usize], out: &mut Vec<u8>) -> Result<()> {
        let shape: Dims = outer.iter().copied().chain(self.shape()).collect();
        element_count(&shape)?;
        let data_len = element_count(outer)?.saturating_mul(self.byte_len(ty));
        header::write(out, |out| self.write_descr(ty, out), false, &shape, data_len)
    }

    fn write_descr(&self, ty: Type<'_>, out: &mut Vec<u8>) {
        let Kind::Struct(schema) = ty.field().item().kind() else {
            return write_typestr(out, self.dtype, self.width);
        };
        out.push(b'[');
        for (index, (field, layout)) in schema.fields().iter().zip(&self.fields).enumerate() {
            out.extend_from_slice(if index == 0 { b"(" } else { b", (" });
            header::write_string(out, field.name());
            out.extend_from_slice(b", ");
            layout.write_descr(field.ty(), out);
            if !layout.sizes.is_empty() {
                out.extend_from_slice(b", ");
                header::write_shape(out, &layout.shape().collect::<Dims>());
            }
            out.push(b')');
        }
        out.push(b']');
    }

    /// Appends the data of a value that was measured.
    pub(super) fn write(&self, ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        match (value, ty.kind()) {
            (Value::List(items), Kind::List { item, .. }) => {
                items.iter().enumerate().try_for_each(|(index, value)| match value {
                    Value::Text(text) => elements::write_text(out, text, self.width),
                    _ => self.write(item, value, out).at_index(index),
                })
            }
            (Value::Struct(values), Kind::Struct(schema)) => {
                schema.fields().iter().zip(values).zip(&self.fields).try_for_each(
                    |((field, value), layout)| match value {
                        Value::Scalar(scalar)
                            if layout.dtype.is_numeric() && out.capacity() - out.len() >= 16 =>
                        {
                            // One wide store is faster than a copy of the exact size.
                            let end = out.len() + scalar.bytes().len();
                            out.extend_from_slice(scalar.padded_bytes());
                            out.truncate(end);
                            Ok(())
                        }
                        _ => layout.write(field.ty(), value, out).in_field(field.name()),
                    },
                )
            }
            _ => leaf(ty, value)?
                .in_c_order(|tensor| elements::write(out, tensor.dtype, tensor.elements, self.width)),
        }
    }
}

/// A tensor, or a label as its name.
#[inline]
fn leaf<'v>(ty: Type<'v>, value: &'v Value<'_>) -> Result<TensorView<'v>> {
    match (value, ty.kind()) {
        (&Value::Label(index), Kind::Label(names)) => {
            let elements = Elements::Texts(slice::from_ref(&names[index]));
            Ok(TensorView { dtype: DType::Str, shape: &[], fortran: false, elements })
        }
        _ => value.view().ok_or_else(|| {
            let kind = if *value == Value::Null { ErrorKind::Null } else { ErrorKind::Unsupported };
            Error::new(
                kind,
                format!("expected a value that an .npy array can hold, found {}", value.describe()),
            )
        }),
    }
}
