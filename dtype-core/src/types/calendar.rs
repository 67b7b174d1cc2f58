//! The Gregorian calendar, and the lengths of the time units.

use super::TimeUnit;

/// In seconds.
pub(crate) const DAY: i128 = 86_400;
const DAYS_IN_400_YEARS: i128 = 146_097;
/// From 0000-03-01 to 1970-01-01. Years that start in March have their leap day last.
const DAYS_BEFORE_EPOCH: i128 = 719_468;
pub(crate) const ATTO_DIGITS: u32 = 18;

/// A unit below months: its seconds, and the digits of a second that it counts.
pub(crate) fn length(unit: TimeUnit) -> (i128, u32) {
    match unit {
        TimeUnit::Weeks => (7 * DAY, 0),
        TimeUnit::Generic | TimeUnit::Years | TimeUnit::Months | TimeUnit::Days => (DAY, 0),
        TimeUnit::Hours => (3600, 0),
        TimeUnit::Minutes => (60, 0),
        TimeUnit::Seconds => (1, 0),
        TimeUnit::Millis => (1, 3),
        TimeUnit::Micros => (1, 6),
        TimeUnit::Nanos => (1, 9),
        TimeUnit::Picos => (1, 12),
        TimeUnit::Femtos => (1, 15),
        TimeUnit::Attos => (1, ATTO_DIGITS),
    }
}

/// Floored quotient and remainder. Nearly all values fit the much faster 64-bit division.
#[inline]
pub(crate) fn divide(number: i128, by: i128) -> (i128, u64) {
    match i64::try_from(number) {
        Ok(number) => (number.div_euclid(by as i64).into(), number.rem_euclid(by as i64) as u64),
        Err(_) => (number.div_euclid(by), number.rem_euclid(by) as u64),
    }
}

/// The Gregorian year, month and day that lie `days` after 1970-01-01.
pub(crate) fn date_of(days: i128) -> (i128, u64, u64) {
    let (cycle, day) = divide(days + DAYS_BEFORE_EPOCH, DAYS_IN_400_YEARS);
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let from_march = (5 * day + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    (cycle * 400 + i128::from(year) + i128::from(month <= 2), month, day - (153 * from_march + 2) / 5 + 1)
}

/// The inverse of [`date_of`]; `None` if there is no such date.
pub(crate) fn days_of(date: (i128, u64, u64)) -> Option<i128> {
    let (cycle, year) = divide(date.0 - i128::from(date.1 <= 2), 400);
    let day = 365 * year + year / 4 - year / 100 + (153 * ((date.1 + 9) % 12) + 2) / 5 + date.2;
    let days = cycle * DAYS_IN_400_YEARS + i128::from(day) - 1 - DAYS_BEFORE_EPOCH;
    (date_of(days) == date).then_some(days)
}

/// The first day of a month that is counted from January 1970.
pub(crate) fn date_of_month(month: i128) -> (i128, u64, u64) {
    (1970 + month.div_euclid(12), month.rem_euclid(12) as u64 + 1, 1)
}

/// The day on which a month starts, both counted from 1970.
pub(crate) fn first_day_of(month: i128) -> Option<i128> {
    days_of(date_of_month(month))
}

/// The inverse of [`first_day_of`].
pub(crate) fn month_starting_on(day: i128) -> Option<i128> {
    let (year, month, day) = date_of(day);
    (day == 1).then_some((year - 1970) * 12 + i128::from(month) - 1)
}
