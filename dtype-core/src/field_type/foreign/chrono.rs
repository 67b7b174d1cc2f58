//! chrono's times. A `DateTime` must be in UTC, since a field has one zone for all rows.

use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta, Utc};

use crate::field_type::converted::stored_as;
use crate::types::out_of_range;
use crate::unit::{Days, Nanos};
use crate::{Datetime, Result, Timedelta, err};

const SECOND: i128 = 1_000_000_000;

fn store(time: &DateTime<Utc>) -> Result<Datetime<Nanos>> {
    match i128::from(time.timestamp_subsec_nanos()) {
        nanos @ ..SECOND => Datetime::from_nanos(i128::from(time.timestamp()) * SECOND + nanos),
        _ => Err(err!(Value, "expected a time that NumPy can hold, found a leap second")),
    }
}

fn load(time: Datetime<Nanos>) -> Result<DateTime<Utc>> {
    time.to_nanos().map(|_| DateTime::from_timestamp_nanos(time.ticks()))
}

stored_as!(DateTime<Utc> => Datetime<Nanos>: in_utc, |time| store(time), |time| load(time));
stored_as!(NaiveDateTime => Datetime<Nanos>, |time| store(&time.and_utc()), |time| Ok(load(time)?.naive_utc()));

stored_as!(NaiveDate => Datetime<Days>, |date| Ok(Datetime::new(date.to_epoch_days().into())), |date| {
    date.ticks().try_into().ok().and_then(NaiveDate::from_epoch_days).ok_or_else(|| out_of_range("NaiveDate", date))
});

stored_as!(
    TimeDelta => Timedelta<Nanos>,
    |duration| Timedelta::from_nanos(i128::from(duration.num_seconds()) * SECOND + i128::from(duration.subsec_nanos())),
    |duration| duration.to_nanos().map(|_| TimeDelta::nanoseconds(duration.ticks()))
);
