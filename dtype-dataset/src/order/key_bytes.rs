//! A row's key as bytes that are equal for equal keys. Splits hash them, so they must never change.

use dtype_core::raw::{Elements, format_decimal};
use dtype_core::{DType, Kind, Result, Rounding, Scalar, Schema, TimeStep, TimeUnit, Type, Value};

use crate::parquet::NAT;
use crate::table::Table;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Equality {
    /// For keys of one type.
    OfBits,
    /// For keys whose type may change as files are added: 7, 7.0 and `"7"` are equal, and so are NaN,
    /// `NaT` and null.
    OfValues,
}

/// Puts the key of the row at `position` in `out`.
pub(crate) fn key_bytes(
    schema: &Schema,
    table: &Table,
    position: usize,
    equality: Equality,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.clear();
    table.columns.iter().zip(schema.fields()).try_for_each(|(column, field)| {
        column.value(field.ty(), position).map(|value| append(field.ty(), &value, equality, out))
    })
}

fn append(ty: Type<'_>, value: &Value<'_>, equality: Equality, out: &mut Vec<u8>) {
    let by_value = equality == Equality::OfValues;
    let is_null = match value {
        Value::Scalar(scalar) if by_value => number(*scalar).is_none(),
        _ => matches!(value, Value::Null),
    };
    out.push((!is_null).into());
    let text = |text: &[u8], out: &mut Vec<u8>| match by_value.then(|| whole_number(text)).flatten() {
        Some(number) => out.extend(number.to_le_bytes()),
        None => append_string(text, out),
    };
    match (value, ty.kind(), value.view()) {
        _ if is_null => {}
        (Value::Label(index), Kind::Label(names), _) => append_string(names[*index].as_bytes(), out),
        (Value::Encoded(image), ..) => append_string(image.bytes(), out),
        (Value::List(items), Kind::List { item, .. }, _) => {
            out.extend((items.len() as u64).to_le_bytes());
            items.iter().for_each(|value| append(item, value, equality, out));
        }
        (Value::Struct(values), Kind::Struct(schema), _) => values
            .iter()
            .zip(schema.fields())
            .for_each(|(value, field)| append(field.ty(), value, equality, out)),
        (_, _, Some(tensor)) => {
            tensor.shape.iter().for_each(|size| out.extend((*size as u64).to_le_bytes()));
            match tensor.elements {
                Elements::Raw(bytes) => bytes.chunks(tensor.dtype.size().unwrap_or(1)).for_each(|element| {
                    let scalar = Scalar::from_bytes(tensor.dtype, element);
                    out.extend(
                        if by_value { number(scalar).unwrap_or(i128::MIN) } else { bits(scalar) }
                            .to_le_bytes(),
                    );
                }),
                Elements::Texts(texts) => texts.iter().for_each(|element| text(element.as_bytes(), out)),
                Elements::Blobs(blobs) => blobs.iter().for_each(|element| text(element, out)),
            }
        }
        _ => {}
    }
}

fn append_string(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// The value of an integer, and the bits of anything else.
fn bits(scalar: Scalar) -> i128 {
    let bits = i128::from_le_bytes(*scalar.padded_bytes());
    match scalar.dtype() {
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => {
            let unused = 128 - 8 * scalar.bytes().len();
            bits << unused >> unused
        }
        _ => bits,
    }
}

/// A whole number itself, a fraction's bits as an `f64`, and a time's microseconds. `None` for NaN and `NaT`.
fn number(scalar: Scalar) -> Option<i128> {
    let of_float = |float: f64| match float {
        _ if float.is_nan() => None,
        _ if float.fract() == 0.0 && float.abs() < 1e38 => Some(float as i128),
        _ => Some(float.to_bits().into()),
    };
    match scalar.dtype() {
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 | DType::F8E4M3FN | DType::F8E5M2 => {
            of_float(scalar.cast(DType::F64, Rounding::Exact).ok()?.get()?)
        }
        DType::Decimal { scale, .. } => match (bits(scalar), 10i128.pow(scale.into())) {
            (unscaled, one) if unscaled % one == 0 => Some(unscaled / one),
            (unscaled, _) => of_float(format_decimal(unscaled, scale).parse().ok()?),
        },
        DType::Datetime(_) | DType::Timedelta(_) if bits(scalar) as i64 == NAT => None,
        DType::Datetime(_) => Some(in_common_unit(scalar, DType::Datetime)),
        DType::Timedelta(_) => Some(in_common_unit(scalar, DType::Timedelta)),
        _ => Some(bits(scalar)),
    }
}

/// The ticks in the first unit that holds the time exactly, with that unit's position above them.
fn in_common_unit(time: Scalar, dtype: fn(TimeStep) -> DType) -> i128 {
    use TimeUnit::{Days, Femtos, Micros, Millis, Nanos, Picos, Seconds};
    let mut units = [Micros, Nanos, Picos, Femtos, Millis, Seconds, Days]
        .map(|unit| dtype(TimeStep::of(unit)))
        .into_iter()
        .zip(0..);
    let exact =
        |dtype| if dtype == time.dtype() { Some(time) } else { time.cast(dtype, Rounding::Exact).ok() };
    units
        .find_map(|(dtype, position): (_, i128)| Some(bits(exact(dtype)?) | position << 64))
        .unwrap_or(bits(time))
}

/// The integer that `text` spells, as `7`, `-7` or `7.0` do. `007` is a name and no number.
fn whole_number(text: &[u8]) -> Option<i128> {
    let text = str::from_utf8(text).ok()?;
    let (whole, zeros) = text.split_once('.').unwrap_or((text, "0"));
    let number: i128 = whole.parse().ok()?;
    (!zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') && number.to_string() == whole)
        .then_some(number)
}
