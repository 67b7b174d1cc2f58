//! From the elements that a leaf holds to those that the field wants, exactly or not at all.

use dtype_codec::image;
use dtype_core::rules::{check_null, unexpected};
use dtype_core::unit::Days;
use dtype_core::{DType, Datetime, ErrorKind, Kind, Name, Result, Rounding, Scalar, Type, err};

use crate::parquet::{Leaf, Physical, UNFIT_TIMESTAMP, cast_exactly};
use crate::table::{ColumnData, Faults, Pool, Shapes, Tensors, Values};

/// Cells that do not convert become null in `column`.
pub(super) fn to_type(
    mut tensors: Tensors,
    leaf: &Leaf,
    ty: Type<'_>,
    column: &mut ColumnData,
    pool: &Pool,
    faults: &mut Faults,
) -> Result<Tensors> {
    let before = faults.len();
    if leaf.physical == Physical::Int96 {
        let stamps = tensors.values.typed::<i64>();
        let unfit = (0..column.len)
            .filter(|&slot| stamps[tensors.elements(slot..slot + 1)].contains(&UNFIT_TIMESTAMP));
        let found = format!("an INT96 timestamp that is too fine or too far for {}", leaf.dtype);
        faults.extend(unfit.map(|slot| (slot, unexpected(ErrorKind::Value, ty, &found))));
    }
    if let (Some(day), Some(DType::Datetime(_))) = (leaf.calendar_starts, ty.field().dtype()) {
        let first = Scalar::new(Datetime::<Days>::new(day)).cast(leaf.dtype, Rounding::Exact)?;
        let (first, ticks) =
            (bytemuck::pod_read_unaligned::<i64>(first.bytes()), tensors.values.typed::<i64>());
        let old = (0..column.len)
            .filter(|&slot| ticks[tensors.elements(slot..slot + 1)].iter().any(|ticks| *ticks < first));
        let found = "a time so old that Spark's legacy calendar has shifted it; have Spark write it again with its rebase modes set to CORRECTED";
        faults.extend(old.map(|slot| (slot, unexpected(ErrorKind::Value, ty, found))));
    }
    if let (Some(numbers), Some(true)) = (&leaf.renumbering, ty.field().dtype().map(DType::is_numeric)) {
        let labels: &mut [i64] = bytemuck::cast_slice_mut(tensors.values.bytes.bytes_mut());
        for label in labels {
            *label = usize::try_from(*label).ok().and_then(|own| numbers.get(own).copied()).unwrap_or(*label);
        }
    }
    if leaf.is_grey_image && ty.field().dtype() == Some(DType::Bytes) && leaf.dtype == DType::Bytes {
        let has_palette =
            |slot: &usize| image::header(tensors.values.string(*slot)).is_ok_and(|file| file.has_palette);
        let error = err!(
            Unsupported,
            "the image has a palette, and dtype does not turn colours grey as its mode \"L\" asks"
        );
        faults.extend((0..column.len).filter(has_palette).map(|slot| (slot, error.clone())));
    }
    match ty.kind() {
        Kind::Label(names) => tensors = to_labels(tensors, leaf, ty, names, column, pool, faults),
        Kind::Tensor { dtype: DType::Str, .. } if let Some(names) = &leaf.labels => {
            let mut texts = Values::new(DType::Str);
            for slot in 0..column.len {
                for &index in &tensors.values.typed::<i64>()[tensors.elements(slot..slot + 1)] {
                    let name = label_name(index, names, ty, column, slot, faults);
                    texts.push_string(name.map_or("", |position| &names[position]).as_bytes());
                }
            }
            tensors.values = texts;
        }
        Kind::Tensor { dtype, .. } if !ty.field().stays_encoded() => {
            match (dtype.size(), tensors.values.size) {
                _ if leaf.untyped => {
                    let count = tensors.values.len();
                    tensors.values = Values::new(dtype.component());
                    tensors.values.push_blanks(count);
                }
                (None, 0) => tensors.values.dtype = dtype,
                (None, _) | (_, 0) => return Err(unexpected(ErrorKind::DType, ty, leaf.dtype)),
                _ => cast(&mut tensors, dtype.component(), column.len, pool, faults),
            }
            match dtype {
                DType::Str => check_text(&mut tensors, column.len, faults),
                DType::C64 | DType::C128 => join_halves(&mut tensors, dtype),
                _ => {}
            }
        }
        _ if tensors.values.size == 0 => tensors.values.dtype = DType::Bytes,
        _ => return Err(unexpected(ErrorKind::DType, ty, leaf.dtype)),
    }
    faults[before..].iter().for_each(|(slot, _)| column.set_null(*slot));
    Ok(tensors)
}

fn cast(tensors: &mut Tensors, dtype: DType, cells: usize, pool: &Pool, faults: &mut Faults) {
    if tensors.values.dtype == dtype {
        return;
    }
    let mut cast = Values::new(dtype);
    cast.bytes = pool.take(dtype, tensors.values.len() * cast.size);
    let append = |cast: &mut Values, elements| {
        cast_exactly(tensors.values.dtype, dtype, tensors.values.raw(elements), &mut cast.bytes)
    };
    if append(&mut cast, tensors.elements(0..cells)).is_err() {
        for slot in 0..cells {
            let elements = tensors.elements(slot..slot + 1);
            if let Err((_, error)) = append(&mut cast, elements.clone()) {
                cast.push_blanks(elements.len());
                faults.push((slot, error));
            }
        }
    }
    pool.give(&mut std::mem::replace(&mut tensors.values, cast));
}

/// Empties the strings that are not UTF-8, since columns hand out `&str` without a check that can fail.
fn check_text(tensors: &mut Tensors, cells: usize, faults: &mut Faults) {
    let values = &tensors.values;
    let bytes = values.bytes.bytes();
    if bytes.is_ascii()
        || str::from_utf8(bytes)
            .is_ok_and(|text| values.offsets.iter().all(|offset| text.is_char_boundary(*offset)))
    {
        return;
    }
    let mut texts = Values::new(DType::Str);
    for slot in 0..cells {
        for element in tensors.elements(slot..slot + 1) {
            let text = str::from_utf8(values.string(element));
            faults.extend(
                text.err().map(|error| {
                    (slot, err!(Value, "expected str, found bytes that are not UTF-8: {error}"))
                }),
            );
            texts.push_string(text.unwrap_or("").as_bytes());
        }
    }
    tensors.values = texts;
}

/// Turns a last axis of two floats into complex elements.
fn join_halves(tensors: &mut Tensors, dtype: DType) {
    (tensors.values.dtype, tensors.values.size) = (dtype, 2 * tensors.values.size);
    match &mut tensors.shapes {
        Shapes::Fixed { shape, count } => {
            shape.pop();
            *count /= 2;
        }
        Shapes::Varying { rank, sizes, offsets } => {
            *sizes = sizes.chunks(*rank).flat_map(|shape| &shape[..*rank - 1]).copied().collect();
            *rank -= 1;
            offsets.iter_mut().for_each(|offset| *offset /= 2);
        }
    }
}

/// The position of a stored label. `None` for a null, for a negative number, which Hugging Face uses for one,
/// and for a fault.
fn label_name(
    index: i64,
    names: &[Name],
    ty: Type<'_>,
    column: &mut ColumnData,
    slot: usize,
    faults: &mut Faults,
) -> Option<usize> {
    let position = usize::try_from(index).ok().filter(|position| *position < names.len());
    if position.is_none() && column.is_valid(slot) {
        column.set_null(slot);
        let error = if index < 0 && ty.field().shape().is_empty() {
            check_null(ty).err().map(|error| {
                unexpected(
                    error.kind(),
                    ty,
                    format_args!("{index}, which marks a row without a label; make the field optional"),
                )
            })
        } else {
            Some(unexpected(
                ErrorKind::Value,
                ty,
                format_args!("label number {index}; an integer field holds it"),
            ))
        };
        faults.extend(error.map(|error| (slot, error)));
    }
    position.filter(|_| column.is_valid(slot))
}

fn to_labels(
    mut tensors: Tensors,
    leaf: &Leaf,
    ty: Type<'_>,
    names: &[Name],
    column: &mut ColumnData,
    pool: &Pool,
    faults: &mut Faults,
) -> Tensors {
    let stored_names = leaf.labels.as_deref().unwrap_or(names);
    let by_name: Option<foldhash::HashMap<&[u8], usize>> = (tensors.values.size == 0
        || stored_names != names)
        .then(|| names.iter().enumerate().map(|(position, name)| (name.as_bytes(), position)).collect());
    if tensors.values.size > 0 {
        cast(&mut tensors, DType::I64, column.len, pool, faults);
    }
    let values = &tensors.values;
    let mut position = |slot: usize| {
        let name = match values.size {
            0 => Some(values.string(slot)).filter(|_| column.is_valid(slot))?,
            _ => {
                let position =
                    label_name(values.typed::<i64>()[slot], stored_names, ty, column, slot, faults)?;
                if by_name.is_none() {
                    return Some(position);
                }
                stored_names[position].as_bytes()
            }
        };
        let position = by_name.as_ref()?.get(name).copied();
        if position.is_none() {
            faults.push((
                slot,
                unexpected(ErrorKind::Value, ty, format_args!("{:?}", String::from_utf8_lossy(name))),
            ));
        }
        position
    };
    let positions: Vec<i64> = (0..values.len()).map(|slot| position(slot).unwrap_or(0) as i64).collect();
    let mut labels = Tensors::new(DType::I64, &[]);
    labels.values.bytes.extend(bytemuck::cast_slice(&positions));
    labels
}
