//! What pandas stores in metadata and not in columns: a `RangeIndex`, and the units of periods.

use arrow_schema::Field as ArrowField;
use dtype_core::{DType, TimeStep, TimeUnit};
use serde::Deserialize;

/// A named index of evenly spaced integers, which pandas stores as three numbers.
#[derive(Debug, Deserialize)]
pub(crate) struct RangeIndex {
    pub(crate) name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// The key of pandas' metadata.
    pub(crate) const KEY: &str = "pandas";

    /// The index in that metadata. As in pandas, it is ignored unless its length is that which `rows` gives.
    pub(crate) fn of(metadata: &[u8], rows: impl FnOnce() -> Option<u64>) -> Option<Self> {
        #[derive(Deserialize)]
        struct Note {
            index_columns: (RangeIndex,),
        }
        let Note { index_columns: (index,) } = serde_json::from_slice(metadata).ok()?;
        let (span, step) = (i128::from(index.stop) - i128::from(index.start), i128::from(index.step));
        let len = (span + step - step.signum()).checked_div(step)?.max(0);
        (len == i128::from(rows()?)).then_some(index)
    }

    /// The index of a row of the file.
    pub(crate) fn at(&self, row: u64) -> i64 {
        // The product may overflow, but the sum lies between `start` and `stop`.
        self.start.wrapping_add(self.step.wrapping_mul(row as i64))
    }
}

/// The `datetime64` type of a `pandas.period` column, if the periods' ordinals equal that type's ticks.
pub(crate) fn period_dtype(field: &ArrowField) -> Option<DType> {
    field.extension_type_name().filter(|name| *name == "pandas.period")?;
    let note: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    let unit = match note["freq"].as_str()? {
        "Y-DEC" | "A-DEC" => TimeUnit::Years,
        "M" => TimeUnit::Months,
        "D" => TimeUnit::Days,
        "h" | "H" => TimeUnit::Hours,
        "min" | "T" => TimeUnit::Minutes,
        "s" | "S" => TimeUnit::Seconds,
        "ms" | "L" => TimeUnit::Millis,
        "us" | "U" => TimeUnit::Micros,
        "ns" | "N" => TimeUnit::Nanos,
        _ => return None,
    };
    Some(DType::Datetime(TimeStep::of(unit)))
}
