//! Times in Parquet's own types, with their zones and with `NaT` as null.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, TimestampMillisecondType};
use arrow_array::{Array, TimestampMicrosecondArray};
use dtype::unit::{Days, Micros, Millis, Months, Nanos, Picos, Seconds};
use dtype::{Datetime, ErrorKind, Result, Timedelta, Unischema};
use dtype_dataset::{Batch, Dataset, Mode, WriteOptions, Writer};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::files::{entries, read, refused, shared, write_plain, written};
use crate::trials::draw;

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Times {
    day: Datetime<Days>,
    #[unischema(zone = "America/New_York")]
    second: Option<Datetime<Seconds>>,
    months: Vec<Datetime<Months>>,
    spans: Vec<Option<Timedelta<Millis>>>,
    inner: Option<Inner>,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Inner {
    pair: [Datetime<Nanos>; 2],
    fine: Option<Timedelta<Picos>>,
    kind: Kind,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
enum Kind {
    Only,
}

/// `None`, `NaT` and other times, in runs of many lengths.
fn times(id: u64) -> Times {
    let ticks = |salt: u64| match draw(id / (1 + id / 5000 % 3 * 400) * 16 + salt, 4) {
        0 => None,
        1 => Some(i64::MIN),
        _ => Some(id as i64 - 500),
    };
    let required = |salt| ticks(salt).unwrap_or(0);
    Times {
        day: Datetime::new(required(0)),
        second: ticks(1).map(Datetime::new),
        months: (0..id % 3).map(|item| Datetime::new(required(2 + item))).collect(),
        spans: (0..id % 4).map(|item| ticks(5 + item).map(Timedelta::new)).collect(),
        inner: ticks(9).map(|first| Inner {
            pair: [first, required(10)].map(Datetime::new),
            fine: ticks(11).map(Timedelta::new),
            kind: Kind::Only,
        }),
    }
}

#[test]
fn nat_and_null_stay_apart_for_us_and_are_both_null_for_others() -> Result<()> {
    let (rows, folder) = (Vec::from_iter((0..20_000).map(times)), tempfile::tempdir()?);
    WriteOptions::new().row_group_bytes(600_000).open::<Times>(&folder, Mode::Create)?.write_all(&rows)?;
    assert_eq!(read::<Times>(&folder)?, rows);
    let picked = Dataset::open(&folder)?.read::<Times>()?.take((0..rows.len()).step_by(777))?;
    assert!(picked.iter().eq(rows.iter().step_by(777)));

    let theirs = ParquetRecordBatchReaderBuilder::try_new(File::open(&entries(&folder)[0])?).unwrap();
    let theirs = theirs.with_batch_size(1000).build().unwrap().next().unwrap().unwrap();
    let (days, stamps) = (
        theirs["day"].as_primitive::<Date32Type>(),
        theirs["second"].as_primitive::<TimestampMillisecondType>(),
    );
    assert_eq!((days.len(), stamps.timezone()), (1000, Some("America/New_York")));
    for ((row, day), stamp) in rows.iter().zip(days).zip(stamps) {
        assert_eq!(day.map(i64::from), (!row.day.is_nat()).then_some(row.day.ticks()));
        assert_eq!(stamp, row.second.filter(|time| !time.is_nat()).map(|time| 1000 * time.ticks()));
    }
    Ok(())
}

#[test]
fn arrow_shows_nat_as_null_and_gives_a_required_one_back() -> Result<()> {
    let row =
        Times { day: Datetime::NAT, second: None, months: vec![Datetime::NAT], spans: vec![], inner: None };
    let arrow = Batch::<Times>::from_rows([&row])?.to_arrow()?;
    assert!(arrow["day"].is_null(0));
    assert_eq!(Batch::<Times>::from_arrow(&arrow)?.to_rows()?, [row]);
    Ok(())
}

#[test]
fn a_time_past_parquets_range_is_refused_and_the_writer_goes_on() -> Result<()> {
    let (folder, far) = (tempfile::tempdir()?, Times { day: Datetime::new(1 << 31), ..times(0) });
    let mut writer = Writer::<Times>::create(&folder)?;
    refused(writer.write(&far), ErrorKind::Value, "`day`: 2147483648 ticks");
    refused(writer.write_batch(&Batch::from_rows([&far])?), ErrorKind::Value, "`day`: 2147483648 ticks");
    writer.write_all([times(1)])?;
    assert_eq!(read::<Times>(&folder)?, [times(1)]);
    Ok(())
}

#[test]
fn times_with_and_without_a_zone_are_never_merged() -> Result<()> {
    #[derive(Unischema)]
    struct Naive {
        at: Datetime<Micros>,
    }
    #[derive(Unischema)]
    struct Zoned {
        #[unischema(zone = "UTC")]
        at: Datetime<Micros>,
    }
    let folder = tempfile::tempdir()?;
    let add = |name: &str, zone: Option<&str>| {
        write_plain(
            &folder.path().join(name),
            &[("at", shared(TimestampMicrosecondArray::from(vec![1]).with_timezone_opt(zone)))],
        );
        Dataset::open(&folder)
            .and_then(|dataset| dataset.read_all())
            .map(|reader| reader.schema().fields()[0].to_string())
    };
    assert_eq!(add("a.parquet", Some("Asia/Tokyo"))?, "at: datetime64[us] in Asia/Tokyo");
    assert_eq!(add("b.parquet", Some("+01:00"))?, "at: datetime64[us] in UTC");
    refused(add("c.parquet", None), ErrorKind::Schema, "c.parquet");

    let naive = written(&[&[Naive { at: Datetime::new(1) }]]);
    refused(Writer::<Zoned>::append(&naive), ErrorKind::Schema, "in UTC");
    refused(Dataset::open(&naive)?.read::<Zoned>(), ErrorKind::DType, "without a zone");
    Ok(())
}
