//! Casts between types that count whole units of different sizes: times, decimals and integers.

use std::ops::RangeInclusive;

use super::Rounding;
use crate::types::calendar::{self, ATTO_DIGITS, first_day_of, month_starting_on};
use crate::{DType, TimeStep, TimeUnit};

const NAT: i128 = i64::MIN as i128;

/// A cast that multiplies each count by a ratio.
pub(super) struct Scaled {
    from: DType,
    change: Change,
    range: RangeInclusive<i128>,
}

enum Change {
    Linear(Ratio),
    /// From months or years: the months in a source tick, and the ratio from days to target ticks.
    FromMonths(i128, Ratio),
    /// To months or years: the ratio from source ticks to days, and the months in a target tick.
    ToMonths(Ratio, i128),
}

impl Scaled {
    pub(super) fn new(from: DType, to: DType) -> Option<Self> {
        use DType::{Datetime, Decimal, Timedelta};
        use Length::{Attoseconds, Months};
        let (change, range) = match (from, to) {
            (Datetime(old), Datetime(new)) | (Timedelta(old), Timedelta(new)) => {
                let is_date = matches!(from, Datetime(_));
                let change = match (Length::of(old), Length::of(new)?) {
                    // As in NumPy, a count without a unit takes the target's unit.
                    (None, _) => Change::Linear(Ratio::new(1, 1)),
                    (Some(Months(old)), Months(new)) | (Some(Attoseconds(old)), Attoseconds(new)) => {
                        Change::Linear(Ratio::new(old, new))
                    }
                    (Some(Months(old)), Attoseconds(new)) if is_date => {
                        Change::FromMonths(old, Ratio::new(DAY, new))
                    }
                    (Some(Attoseconds(old)), Months(new)) if is_date => {
                        Change::ToMonths(Ratio::new(old, DAY), new)
                    }
                    _ => return None,
                };
                (change, NAT + 1..=i64::MAX.into())
            }
            (Decimal { .. }, _) | (_, Decimal { .. }) => {
                let ((old, _), (new, range)) = (counts_in_one(from)?, counts_in_one(to)?);
                (Change::Linear(Ratio::new(new, old)), range)
            }
            _ => return None,
        };
        Some(Self { from, change, range })
    }

    #[inline]
    pub(super) fn cast(&self, element: &[u8], rounding: Rounding) -> Option<i128> {
        let count = read(self.from, element);
        if count == NAT && matches!(self.from, DType::Datetime(_) | DType::Timedelta(_)) {
            return Some(NAT);
        }
        match self.change {
            Change::Linear(ratio) => ratio.apply(count, rounding),
            Change::FromMonths(months, ratio) => ratio.apply(first_day_of(count * months)?, rounding),
            Change::ToMonths(ratio, months) => {
                let month = month_starting_on(ratio.apply(count, Rounding::Exact)?)?;
                (month % months == 0).then_some(month / months)
            }
        }
        .filter(|count| self.range.contains(count))
    }
}

/// The integer, tick count or unscaled decimal in `element`.
#[inline]
pub(crate) fn read(dtype: DType, element: &[u8]) -> i128 {
    use bytemuck::pod_read_unaligned as read;
    match dtype {
        DType::I8 => read::<i8>(element).into(),
        DType::I16 => read::<i16>(element).into(),
        DType::I32 => read::<i32>(element).into(),
        DType::Bool | DType::U8 => read::<u8>(element).into(),
        DType::U16 => read::<u16>(element).into(),
        DType::U32 => read::<u32>(element).into(),
        DType::U64 => read::<u64>(element).into(),
        DType::Decimal { .. } => read(element),
        _ => read::<i64>(element).into(),
    }
}

/// For an integer or decimal type: the stored integer that stands for 1, and the range of stored integers.
fn counts_in_one(dtype: DType) -> Option<(i128, RangeInclusive<i128>)> {
    let span = |size| 1i128 << (8 * size);
    Some(match (dtype, dtype.size()?) {
        (DType::I8 | DType::I16 | DType::I32 | DType::I64, size) => (1, -span(size) / 2..=span(size) / 2 - 1),
        (DType::U8 | DType::U16 | DType::U32 | DType::U64, size) => (1, 0..=span(size) - 1),
        (DType::Decimal { precision, scale }, _) => {
            let largest = 10i128.checked_pow(precision.into())? - 1;
            (10i128.checked_pow(scale.into())?, -largest..=largest)
        }
        _ => return None,
    })
}

/// A fraction in lowest terms.
#[derive(Clone, Copy)]
struct Ratio {
    times: i128,
    over: i128,
}

impl Ratio {
    fn new(times: i128, over: i128) -> Self {
        let (mut divisor, mut rest) = (times, over);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Self { times: times / divisor, over: over / divisor }
    }

    #[inline]
    fn apply(self, count: i128, rounding: Rounding) -> Option<i128> {
        let product = count.checked_mul(self.times)?;
        if self.over == 1 {
            return Some(product);
        }
        let (floor, rest) = (product.div_euclid(self.over), product.rem_euclid(self.over));
        let rounds_up = (rest, floor & 1) > (self.over - rest, 0);
        (rest == 0 || rounding == Rounding::Nearest).then_some(floor + i128::from(rounds_up))
    }
}

/// In attoseconds.
const DAY: i128 = calendar::DAY * 10i128.pow(ATTO_DIGITS);

enum Length {
    Months(i128),
    Attoseconds(i128),
}

impl Length {
    fn of(step: TimeStep) -> Option<Self> {
        let count = i128::from(std::num::NonZeroU32::new(step.count)?.get());
        match step.unit {
            TimeUnit::Generic => None,
            TimeUnit::Years => Some(Self::Months(12 * count)),
            TimeUnit::Months => Some(Self::Months(count)),
            unit => {
                let (seconds, digits) = calendar::length(unit);
                Some(Self::Attoseconds(seconds * 10i128.pow(ATTO_DIGITS - digits) * count))
            }
        }
    }
}
