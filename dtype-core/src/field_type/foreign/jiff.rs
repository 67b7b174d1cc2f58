//! jiff's times. `Zoned` is not among them, since a field has one zone for all rows.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};

use crate::field_type::converted::stored_as;
use crate::types::out_of_range;
use crate::unit::{Days, Nanos};
use crate::{Datetime, Timedelta};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

fn civil(nanos: i128) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanos)?).ok()
}

stored_as!(Timestamp => Datetime<Nanos>: in_utc, |time| Datetime::from_nanos(time.as_nanosecond()), |time| {
    Timestamp::from_nanosecond(time.to_nanos()?).map_err(|_| out_of_range("Timestamp", time))
});

stored_as!(DateTime => Datetime<Nanos>, |time| Datetime::from_nanos(time.duration_since(EPOCH).as_nanos()), |time| {
    civil(time.to_nanos()?).ok_or_else(|| out_of_range("DateTime", time))
});

stored_as!(Date => Datetime<Days>, |date| Datetime::from_nanos(date.duration_since(EPOCH.date()).as_nanos()), |date| {
    civil(date.to_nanos()?).map(DateTime::date).ok_or_else(|| out_of_range("Date", date))
});

stored_as!(SignedDuration => Timedelta<Nanos>, |duration| Timedelta::from_nanos(duration.as_nanos()), |duration| {
    duration.to_nanos().map(SignedDuration::from_nanos_i128)
});
