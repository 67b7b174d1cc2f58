//! Times as the integers and nulls that Parquet holds.

use dtype_core::raw::cast_elements;
use dtype_core::{DType, Result, Rounding};

use crate::parquet::NAT;
use crate::table::Values;

/// For each of `times`, whether it is `NaT`; nothing if none is.
pub(crate) fn find_nats(times: &Values) -> Vec<bool> {
    let ticks = times.typed::<i64>();
    if ticks.contains(&NAT) { ticks.iter().map(|ticks| *ticks == NAT).collect() } else { Vec::new() }
}

/// Converts `times` to the integers that Parquet holds for `stored`. They must be in range and hold no `NaT`.
pub(crate) fn to_stored(times: &Values, stored: DType, is_date: bool) -> Result<Values> {
    let mut ticks = Values::new(stored);
    cast_elements(times.dtype, stored, Rounding::Exact, times.bytes.bytes(), &mut ticks.bytes)
        .map_err(|(_, error)| error)?;
    if !is_date {
        return Ok(ticks);
    }
    let mut days = Values::new(DType::I32);
    cast_elements(DType::I64, DType::I32, Rounding::Exact, ticks.bytes.bytes(), &mut days.bytes)
        .map_err(|(_, error)| error)?;
    Ok(days)
}
