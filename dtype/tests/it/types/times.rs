//! `Datetime` and `Timedelta` as text, in arithmetic and beside the standard library's times.

use std::time::{Duration, SystemTime};

use dtype::unit::{Attos, Days, Generic, Millis, Months, Nanos, Seconds, Times};
use dtype::{Datetime, Timedelta};

#[test]
fn text_goes_both_ways() {
    macro_rules! spelled {
        ($($time:expr => $text:literal,)*) => {$(
            assert_eq!(($time.to_string(), $text.parse()), ($text.to_owned(), Ok($time)));
            assert_eq!(serde_json::from_str(&serde_json::to_string(&$time).unwrap()).ok(), Some($time));
            assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&$time).unwrap()), Ok($time));
        )*};
    }
    spelled! {
        Datetime::<Millis>::new(1_709_211_900_005) => "2024-02-29T13:05:00.005",
        Datetime::<Months>::new(-1) => "1969-12",
        Datetime::<Days>::NAT => "NaT",
        Datetime::<Generic>::new(5) => "5",
        Timedelta::<Times<10, Millis>>::new(-150) => "-PT1.500S",
        Timedelta::<Nanos>::new(i64::MAX) => "PT9223372036.854775807S",
        Timedelta::<Days>::new(3) => "P3D",
        Timedelta::<Months>::new(3) => "3",
    }
    assert_eq!("1970-01-01T02:00+02:00".parse(), Ok(Datetime::<Seconds>::new(0)));
    assert!(
        "1970-01-01T00:00:00.5".parse::<Datetime<Seconds>>().is_err()
            && "5".parse::<Timedelta<Seconds>>().is_err()
    );
}

#[test]
fn arithmetic_never_wraps_or_makes_a_nat() {
    let (time, step) = (Datetime::<Seconds>::new, Timedelta::<Seconds>::new);
    assert_eq!((time(5).checked_add(step(2)), time(5).checked_sub(step(2))), (Some(time(7)), Some(time(3))));
    assert_eq!((time(5).checked_since(time(7)), step(3).checked_mul(-2)), (Some(step(-2)), Some(step(-6))));
    assert_eq!(
        [
            time(i64::MAX).checked_add(step(1)),
            time(-i64::MAX).checked_sub(step(1)),
            Datetime::NAT.checked_add(step(1))
        ],
        [None; 3]
    );
    assert_eq!([time(-1).checked_since(Datetime::NAT), Timedelta::NAT.checked_mul(0)], [None; 2]);
}

#[test]
fn conversions_are_exact_or_fail() {
    let late = SystemTime::UNIX_EPOCH + Duration::from_secs(400 * 366 * 86_400);
    assert_eq!(Datetime::<Days>::try_from(late).and_then(SystemTime::try_from), Ok(late));
    assert_eq!(
        SystemTime::try_from(Datetime::<Months>::new(1)),
        Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(31 * 86_400))
    );
    assert_eq!(Duration::from_millis(1500).try_into(), Ok(Timedelta::<Millis>::new(1500)));
    assert!(
        Datetime::<Nanos>::try_from(late).is_err()
            && Timedelta::<Seconds>::try_from(Duration::from_millis(1500)).is_err()
    );
    assert!(
        Duration::try_from(Timedelta::<Attos>::new(1)).is_err()
            && Duration::try_from(Timedelta::<Months>::new(1)).is_err()
    );
}
