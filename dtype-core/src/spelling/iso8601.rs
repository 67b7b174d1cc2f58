//! Times as ISO 8601 text, for every unit and the whole range of ticks.

use crate::types::calendar::{
    ATTO_DIGITS, DAY, date_of, date_of_month, days_of, divide, length, month_starting_on,
};
use crate::{TimeStep, TimeUnit};

/// Appends `ticks` as NumPy prints them. `ticks` must not be `NaT`, and `step` must have a unit.
pub(crate) fn format(ticks: i64, step: TimeStep, out: &mut Vec<u8>) {
    let units = i128::from(ticks) * i128::from(step.count);
    let (unit_seconds, fraction_digits) = length(step.unit);
    let (seconds, fraction) = divide(units * unit_seconds, 10i128.pow(fraction_digits));
    let (days, second) = divide(seconds, DAY);
    let (year, month, day) = match step.unit {
        TimeUnit::Years => (1970 + units, 1, 1),
        TimeUnit::Months => date_of_month(units),
        _ => date_of(days),
    };
    let mut part = |separator: &[u8], number: u64, digits: usize| {
        out.extend_from_slice(separator);
        let mut rest = number;
        out.resize(out.len() + digits, b'0');
        for digit in out.iter_mut().rev().take(digits) {
            *digit += (rest % 10) as u8;
            rest /= 10;
        }
    };
    match u64::try_from(year) {
        Ok(year @ ..10_000) => part(b"", year, 4),
        _ => part(format!("{year:04}").as_bytes(), 0, 0),
    }
    let shown = match step.unit {
        TimeUnit::Years => 0,
        TimeUnit::Months => 1,
        TimeUnit::Weeks | TimeUnit::Days => 2,
        TimeUnit::Hours => 3,
        TimeUnit::Minutes => 4,
        _ => 5,
    };
    let parts =
        [(b"-", month), (b"-", day), (b"T", second / 3600), (b":", second / 60 % 60), (b":", second % 60)];
    parts[..shown].iter().for_each(|&(separator, number)| part(separator, number, 2));
    if fraction_digits > 0 {
        part(b".", fraction, fraction_digits as usize);
    }
}

const INEXACT: &str = "which falls between two of its ticks";

/// The ticks of `text`, in UTC if it has an offset, and that offset in seconds. The error is a clause for a message.
pub(crate) fn parse(text: &str, step: TimeStep) -> Result<(i64, Option<i128>), &'static str> {
    let instant = Cursor(text).instant(step.unit);
    let (span, offset) = instant.ok_or("which is no ISO 8601 date such as \"2024-02-29T13:05:00\"")?;
    Ok((ticks(span, step)?, offset))
}

/// [`parse`] for a duration of days or less, as pandas and Polars write it.
pub(crate) fn parse_duration(text: &str, step: TimeStep) -> Result<i64, &'static str> {
    if matches!(step.unit, TimeUnit::Generic | TimeUnit::Years | TimeUnit::Months) {
        return Err("but its unit has no length in days; give a count");
    }
    let mut cursor = Cursor(text);
    let sign = cursor.sign().unwrap_or(1) as i64;
    let span = cursor.span().ok_or("which is neither a count nor an ISO 8601 duration such as \"PT1.5S\"")?;
    ticks(span, step).map(|ticks| sign * ticks)
}

/// Whole seconds, and the fraction in attoseconds. The fraction is `None` if it is finer than that.
pub(crate) type Span = (i128, Option<u64>);

pub(crate) fn ticks((seconds, attos): Span, step: TimeStep) -> Result<i64, &'static str> {
    let whole = |(quotient, remainder): (i128, u64)| (remainder == 0).then_some(quotient).ok_or(INEXACT);
    let (unit_seconds, fraction_digits) = length(step.unit);
    let fraction = whole(divide(attos.ok_or(INEXACT)?.into(), 10i128.pow(ATTO_DIGITS - fraction_digits)))?;
    let count = whole(divide(seconds, unit_seconds))?;
    let units = match step.unit {
        TimeUnit::Years => whole(divide(month_starting_on(count).ok_or(INEXACT)?, 12))?,
        TimeUnit::Months => month_starting_on(count).ok_or(INEXACT)?,
        _ => count.saturating_mul(10i128.pow(fraction_digits)).saturating_add(fraction),
    };
    let ticks = i64::try_from(whole(divide(units, step.count.into()))?);
    ticks.ok().filter(|&ticks| ticks != i64::MIN).ok_or("which is out of its range")
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, any_of: &[char]) -> bool {
        self.0.strip_prefix(any_of).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    fn two_digits(&mut self, most: u64) -> Option<u64> {
        let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] = *self.0.as_bytes() else { return None };
        self.0 = &self.0[2..];
        Some(u64::from((tens - b'0') * 10 + (ones - b'0'))).filter(|&number| number <= most)
    }

    fn sign(&mut self) -> Option<i128> {
        [('-', -1), ('+', 1)].into_iter().find_map(|(mark, sign)| self.eat(&[mark]).then_some(sign))
    }

    /// The time since 1970, and the offset that it was given with.
    fn instant(mut self, unit: TimeUnit) -> Option<(Span, Option<i128>)> {
        let (sign, digits) = (self.sign(), self.digits());
        // Refuse `24-02-29` and `20240229`, which mean dates and not the years 24 and 20,240,229.
        let too_short = digits.len() + usize::from(sign == Some(-1)) < 4;
        let too_long = digits.len() > if self.0.is_empty() && unit != TimeUnit::Years { 4 } else { 30 };
        let year = digits.parse::<i128>().ok().filter(|_| !too_short && !too_long)? * sign.unwrap_or(1);
        let (mut date, mut time, mut offset) = ((year, 1, 1), (0, Some(0)), None);
        if self.eat(&['-']) {
            date.1 = self.two_digits(12)?;
            if self.eat(&['-']) {
                date.2 = self.two_digits(31)?;
                if self.eat(&['T', 't', ' ']) {
                    (time, offset) = (self.time()?, self.offset()?);
                }
            }
        }
        self.0.is_empty().then_some(((days_of(date)? * DAY + time.0 - offset.unwrap_or(0), time.1), offset))
    }

    fn time(&mut self) -> Option<Span> {
        let (mut seconds, mut attos) = (self.two_digits(23)? * 3600, Some(0));
        if self.eat(&[':']) {
            seconds += self.two_digits(59)? * 60;
            if self.eat(&[':']) {
                seconds += self.two_digits(59)?;
                if self.eat(&['.', ',']) {
                    attos = self.fraction()?;
                }
            }
        }
        Some((seconds.into(), attos))
    }

    /// A fraction of a second as attoseconds. `None` if there are no digits, and `Some(None)` if it is finer than that.
    fn fraction(&mut self) -> Option<Option<u64>> {
        let digits = Some(self.digits()).filter(|digits| !digits.is_empty())?.trim_end_matches('0');
        let padding = (ATTO_DIGITS as usize).checked_sub(digits.len());
        Some(padding.map(|padding| digits.parse().unwrap_or(0) * 10u64.pow(padding as u32)))
    }

    /// A duration such as `P1DT2H3M4.5S`, with any of those parts. pandas puts a sign on the days only.
    fn span(mut self) -> Option<Span> {
        if !self.eat(&['P']) || matches!(self.0, "" | "T") {
            return None;
        }
        let (mut seconds, mut attos) = (0, Some(0));
        for (mark, length) in [('D', DAY), ('H', 3600), ('M', 60), ('S', 1)] {
            if mark == 'H' && !self.eat(&['T']) {
                break;
            }
            let mut part = Self(self.0);
            let sign = if mark == 'D' { part.sign().unwrap_or(1) } else { 1 };
            let Ok(count) = part.digits().parse::<u64>() else { continue };
            if mark == 'S' && part.eat(&['.', ',']) {
                attos = part.fraction()?;
            }
            if part.eat(&[mark]) {
                (seconds, self) = (seconds + sign * i128::from(count) * length, part);
            }
        }
        self.0.is_empty().then_some((seconds, attos))
    }

    /// The offset from UTC in seconds. `None` if it is malformed, and `Some(None)` if there is none.
    fn offset(&mut self) -> Option<Option<i128>> {
        self.eat(&[' ']);
        let Some(sign) = self.sign() else {
            return Some(self.eat(&['Z', 'z']).then_some(0));
        };
        let hours = self.two_digits(23)?;
        let minutes = if self.eat(&[':']) || !self.0.is_empty() { self.two_digits(59)? } else { 0 };
        Some(Some(sign * i128::from(hours * 3600 + minutes * 60)))
    }
}
