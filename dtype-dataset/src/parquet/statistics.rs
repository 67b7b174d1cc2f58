//! The least and the greatest value of a column chunk, by which readers skip row groups.

use dtype_core::DType;
use parquet::data_type::ByteArray;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::Physical;
use crate::table::Values;

/// Longer texts get no statistics, so that footers stay small.
pub(super) const MOST_TEXT_BYTES: usize = 64;

/// For the stored `values` of a chunk. Only a column of scalars gets extremes.
pub(super) fn of(values: &Values, physical: Physical, is_scalar: bool) -> Statistics {
    is_scalar
        .then(|| extremes(values, physical))
        .flatten()
        .unwrap_or(Statistics::boolean(None, None, None, None, false))
}

/// Without a null count, fastparquet reads integers as floats.
pub(super) fn with_nulls(statistics: Statistics, nulls: usize) -> Statistics {
    fn counted<T: Clone>(old: &ValueStatistics<T>, nulls: usize) -> ValueStatistics<T> {
        ValueStatistics::new(old.min_opt().cloned(), old.max_opt().cloned(), None, Some(nulls as u64), false)
    }
    match &statistics {
        Statistics::Int32(old) => Statistics::Int32(counted(old, nulls)),
        Statistics::Int64(old) => Statistics::Int64(counted(old, nulls)),
        Statistics::Float(old) => Statistics::Float(counted(old, nulls)),
        Statistics::Double(old) => Statistics::Double(counted(old, nulls)),
        Statistics::ByteArray(old) => Statistics::ByteArray(counted(old, nulls)),
        _ => Statistics::boolean(None, None, None, Some(nulls as u64), false),
    }
}

fn extremes(values: &Values, physical: Physical) -> Option<Statistics> {
    fn stated<T>([least, most]: [T; 2]) -> ValueStatistics<T> {
        ValueStatistics::new(Some(least), Some(most), None, None, false)
    }
    let all = 0..values.len();
    Some(match physical {
        // An unsigned integer is stored as its bits.
        Physical::Int32 | Physical::Int64 if !matches!(values.dtype, DType::Decimal { .. }) => {
            let extremes = values.integer_extremes(all)?;
            if physical == Physical::Int32 {
                Statistics::Int32(stated(extremes.map(|value| value as i32)))
            } else {
                Statistics::Int64(stated(extremes.map(|value| value as i64)))
            }
        }
        Physical::Float | Physical::Double => {
            let floats = values.as_floats(all)?;
            // Engines take NaN for the greatest value, and would skip it by extremes that leave it out.
            if floats.is_empty() || floats.iter().fold(false, |any, value| any | value.is_nan()) {
                return None;
            }
            let [least, most] =
                floats.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], &value| {
                    [if value < least { value } else { least }, if value > most { value } else { most }]
                });
            // Parquet asks that a zero be stated so that it takes in both signs.
            let extremes = [if least == 0.0 { -0.0 } else { least }, most + 0.0];
            if physical == Physical::Float {
                Statistics::Float(stated(extremes.map(|value| value as f32)))
            } else {
                Statistics::Double(stated(extremes))
            }
        }
        Physical::ByteArray if values.dtype == DType::Str => {
            let extremes = values
                .string_extremes(all)
                .filter(|both| both.iter().all(|text| text.len() <= MOST_TEXT_BYTES))?;
            Statistics::ByteArray(stated(extremes.map(|text| ByteArray::from(text.to_vec()))))
        }
        _ => return None,
    })
}

/// See [`Chunk::extremes`](super::Chunk::extremes).
pub(super) fn read(statistics: &Statistics) -> Option<[i64; 2]> {
    fn both<T: Copy>(stated: &ValueStatistics<T>) -> Option<[T; 2]> {
        Some([*stated.min_opt()?, *stated.max_opt()?])
    }
    match statistics {
        // The old fields were ordered as signed, whatever the type.
        _ if statistics.is_min_max_deprecated() => None,
        Statistics::Int32(stated) => Some(both(stated)?.map(i64::from)),
        Statistics::Int64(stated) => both(stated),
        Statistics::Float(stated) => Some(both(stated)?.map(|value| f64::from(value).to_bits() as i64)),
        Statistics::Double(stated) => Some(both(stated)?.map(|value| value.to_bits() as i64)),
        _ => None,
    }
}
