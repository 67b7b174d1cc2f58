//! Times as text, their arithmetic, and conversions to and from the standard library's.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::calendar::length;
use super::unit::{Days, Unit};
use super::{Datetime, TimeUnit, Timedelta};
use crate::error::excerpt;
use crate::spelling::iso8601;
use crate::{Element, Error, Result, Rounding, Scalar, err};

const SECOND: i128 = 1_000_000_000;

/// Years and months have no fixed length, and a time without a unit has none at all.
fn has_length<U: Unit>() -> bool {
    !matches!(U::STEP.unit, TimeUnit::Generic | TimeUnit::Years | TimeUnit::Months)
}

pub(crate) fn out_of_range(target: &str, time: impl Display) -> Error {
    err!(Value, "expected a time that a `{target}` can hold, found {time}")
}

macro_rules! shared {
    ($name:ident) => {
        impl<U: Unit> $name<U> {
            /// The time of `ticks`, unless that is `NaT` or one of `operands` was.
            fn checked(operands: [i64; 2], ticks: Option<i64>) -> Option<Self> {
                ticks.filter(|ticks| *ticks != i64::MIN && !operands.contains(&i64::MIN)).map(Self::new)
            }

            /// The sum; `None` if it is out of range, or either is `NaT`.
            pub fn checked_add(self, duration: Timedelta<U>) -> Option<Self> {
                Self::checked([self.ticks(), duration.ticks()], self.ticks().checked_add(duration.ticks()))
            }

            /// The difference; `None` if it is out of range, or either is `NaT`.
            pub fn checked_sub(self, duration: Timedelta<U>) -> Option<Self> {
                Self::checked([self.ticks(), duration.ticks()], self.ticks().checked_sub(duration.ticks()))
            }

            pub(crate) fn from_nanos(nanos: i128) -> Result<Self> {
                let span = (nanos.div_euclid(SECOND), Some((nanos.rem_euclid(SECOND) * SECOND) as u64));
                let ticks = if Self::is_measured() {
                    iso8601::ticks(span, U::STEP)
                } else {
                    Err("but its unit has no length")
                };
                let refuse = |clause| {
                    err!(Value, "expected {}, found {} s, {clause}", Self::DTYPE, nanos as f64 / 1e9)
                };
                ticks.map(Self::new).map_err(refuse)
            }

            pub(crate) fn to_nanos(self) -> Result<i128> {
                let refuse = || err!(Value, "expected a time of whole nanoseconds, found {self}");
                if self.is_nat() || !Self::is_measured() {
                    return Err(refuse());
                }
                if !has_length::<U>() {
                    let days = Scalar::new(self).cast(Datetime::<Days>::DTYPE, Rounding::Exact)?;
                    return days.get::<Datetime<Days>>().ok_or_else(refuse)?.to_nanos();
                }
                let (seconds, digits) = length(U::STEP.unit);
                let units = i128::from(self.ticks()) * i128::from(U::STEP.count) * seconds;
                let (times, parts) =
                    (10i128.pow(9u32.saturating_sub(digits)), 10i128.pow(digits.saturating_sub(9)));
                (units % parts == 0)
                    .then_some(units / parts)
                    .and_then(|units| units.checked_mul(times))
                    .ok_or_else(refuse)
            }

            fn parse(text: &str, ticks: Result<i64, &str>) -> Result<Self> {
                let refuse =
                    |clause| err!(Value, "expected {}, found {:?}, {clause}", Self::DTYPE, excerpt(text));
                match text.parse() {
                    _ if text == "NaT" => Ok(Self::NAT),
                    Ok(count) if !Self::is_measured() => Ok(Self::new(count)),
                    _ => ticks.map(Self::new).map_err(refuse),
                }
            }
        }

        /// As its text in formats that people read, and else as its ticks.
        impl<U: Unit> Serialize for $name<U> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    self.ticks().serialize(serializer)
                }
            }
        }

        impl<'de, U: Unit> Deserialize<'de> for $name<U> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
                } else {
                    i64::deserialize(deserializer).map(Self::new)
                }
            }
        }
    };
}

shared!(Datetime);
shared!(Timedelta);

impl<U: Unit> Datetime<U> {
    /// Whether its ticks stand for seconds since 1970.
    fn is_measured() -> bool {
        U::STEP.unit != TimeUnit::Generic
    }

    /// The time since `earlier`; `None` if it is out of range, or either is `NaT`.
    pub fn checked_since(self, earlier: Self) -> Option<Timedelta<U>> {
        Timedelta::new(self.ticks()).checked_sub(Timedelta::new(earlier.ticks()))
    }
}

impl<U: Unit> Timedelta<U> {
    fn is_measured() -> bool {
        has_length::<U>()
    }

    /// The product; `None` if it is out of range, or this is `NaT`.
    pub fn checked_mul(self, factor: i64) -> Option<Self> {
        Self::checked([self.ticks(), 0], self.ticks().checked_mul(factor))
    }
}

/// ISO 8601, as NumPy prints it: `2024-02-29T13:05:00`.
impl<U: Unit> Display for Datetime<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        match self.ticks() {
            i64::MIN => return f.pad("NaT"),
            ticks if !Self::is_measured() => return ticks.fmt(f),
            ticks => iso8601::format(ticks, U::STEP, &mut text),
        }
        f.pad(&String::from_utf8_lossy(&text))
    }
}

/// ISO 8601. A time with an offset becomes UTC, and one between two ticks is an error.
impl<U: Unit> FromStr for Datetime<U> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = if Self::is_measured() {
            iso8601::parse(text, U::STEP)
        } else {
            Err("but it has no unit; give a count")
        };
        Self::parse(text, time.map(|(ticks, _)| ticks))
    }
}

/// ISO 8601, in days or seconds: `P3D` or `-PT1.500S`. Years and months are a bare count.
impl<U: Unit> Display for Timedelta<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, (seconds, digits)) = (if self.ticks() < 0 { "-" } else { "" }, length(U::STEP.unit));
        let units = i128::from(self.ticks()).abs() * i128::from(U::STEP.count) * seconds;
        let (one, width) = (10i128.pow(digits), digits as usize);
        f.pad(&match U::STEP.unit {
            _ if self.is_nat() => "NaT".into(),
            _ if !Self::is_measured() => self.ticks().to_string(),
            TimeUnit::Weeks | TimeUnit::Days => format!("{sign}P{}D", units / 86_400),
            _ if digits == 0 => format!("{sign}PT{units}S"),
            _ => format!("{sign}PT{}.{:0width$}S", units / one, units % one),
        })
    }
}

/// ISO 8601, such as `P1DT2H3M4.5S`. One between two ticks is an error.
impl<U: Unit> FromStr for Timedelta<U> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, iso8601::parse_duration(text, U::STEP))
    }
}

/// Fails unless the time is exactly one of the unit's. `SystemTime::now()` needs `Nanos`.
impl<U: Unit> TryFrom<SystemTime> for Datetime<U> {
    type Error = Error;

    fn try_from(time: SystemTime) -> Result<Self> {
        Self::from_nanos(match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        })
    }
}

/// Fails on `NaT`, and where this system's clock cannot hold the time.
impl<U: Unit> TryFrom<Datetime<U>> for SystemTime {
    type Error = Error;

    fn try_from(time: Datetime<U>) -> Result<Self> {
        let (nanos, epoch) = (time.to_nanos()?, Self::UNIX_EPOCH);
        let shift = if nanos < 0 { Self::checked_sub } else { Self::checked_add };
        // Windows counts in steps of 100 ns, and would round.
        let is_exact = |found: &Self| {
            Datetime::try_from(*found).is_ok_and(|back: Datetime<U>| back.ticks() == time.ticks())
        };
        duration(nanos.abs())
            .and_then(|since| shift(&epoch, since))
            .filter(is_exact)
            .ok_or_else(|| out_of_range("SystemTime", time))
    }
}

/// Fails unless the duration is a whole number of ticks.
impl<U: Unit> TryFrom<Duration> for Timedelta<U> {
    type Error = Error;

    fn try_from(duration: Duration) -> Result<Self> {
        Self::from_nanos(duration.as_nanos() as i128)
    }
}

/// Fails on `NaT`, on a negative time, and on a fraction of a nanosecond.
impl<U: Unit> TryFrom<Timedelta<U>> for Duration {
    type Error = Error;

    fn try_from(time: Timedelta<U>) -> Result<Self> {
        duration(time.to_nanos()?).ok_or_else(|| out_of_range("Duration", time))
    }
}

fn duration(nanos: i128) -> Option<Duration> {
    Some(Duration::new(nanos.div_euclid(SECOND).try_into().ok()?, nanos.rem_euclid(SECOND) as u32))
}
