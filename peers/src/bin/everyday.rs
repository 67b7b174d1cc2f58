//! Writes a dataset of the types that ordinary structs have. With a second path, also reads that one as the same rows.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::IpAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dtype::{Adapter, Dataset, Result, Unischema, Writer, err};

struct AsText;

impl Adapter<IpAddr> for AsText {
    type Stored = String;

    fn store(address: &IpAddr) -> Result<String> {
        Ok(address.to_string())
    }

    fn load(text: String) -> Result<IpAddr> {
        text.parse().map_err(|cause| err!(Value, "{cause}"))
    }
}

#[derive(Unischema, Debug, PartialEq)]
enum Event {
    Idle,
    Moved { x: f32 },
    Said { text: String },
}

#[derive(Unischema, Debug, PartialEq)]
#[unischema(rename_all = "camelCase")]
struct Common {
    robot_id: NonZero<u16>,
}

#[derive(Unischema, Debug, PartialEq)]
struct Step {
    index: usize,
    #[unischema(flatten)]
    common: Common,
    shift: Box<isize>,
    letter: char,
    name: Arc<str>,
    samples: Cow<'static, [i16]>,
    queue: VecDeque<u8>,
    pair: (u8, String),
    path: PathBuf,
    taken_at: SystemTime,
    took: Duration,
    gains: BTreeMap<String, f32>,
    counts: HashMap<i32, u8>,
    #[unischema(with = AsText)]
    peers: Vec<IpAddr>,
    event: Event,
    #[unischema(finite, range = -1.0..=1.0)]
    action: [f32; 2],
    #[unischema(range = 0..100)]
    percent: u8,
    id: uuid::Uuid,
    stamp: jiff::Timestamp,
    day: chrono::NaiveDate,
    matrix: nalgebra::Matrix2<f32>,
    grey: image::GrayImage,
}

fn step(index: usize) -> Step {
    Step {
        index,
        common: Common { robot_id: NonZero::<u16>::MAX },
        shift: Box::new(-1),
        letter: 'é',
        name: "arm".into(),
        samples: vec![-1, 2].into(),
        queue: [1, 2].into(),
        pair: (1, "b".into()),
        path: "a/b.png".into(),
        taken_at: SystemTime::UNIX_EPOCH + Duration::new(1_700_000_000, 123_456_000),
        took: Duration::from_millis(1500),
        gains: [("p".into(), 0.5), ("d".into(), 2.)].into(),
        counts: [(10, 1), (-2, 3)].into(),
        peers: vec![[10, 0, 0, 1].into()],
        event: [Event::Idle, Event::Moved { x: 1.5 }, Event::Said { text: "hi".into() }]
            .into_iter()
            .nth(index)
            .unwrap(),
        action: [-1., 0.25],
        percent: 99,
        id: uuid::Uuid::from_u128(10),
        stamp: jiff::Timestamp::UNIX_EPOCH,
        day: chrono::NaiveDate::from_ymd_opt(2024, 2, 29).unwrap(),
        matrix: nalgebra::Matrix2::new(1., 2., 3., 4.),
        grey: image::GrayImage::from_raw(2, 1, vec![7, 8]).unwrap(),
    }
}

fn main() -> Result<()> {
    let (mut paths, steps) = (std::env::args().skip(1), Vec::from_iter((0..3).map(step)));
    Writer::<Step>::create(paths.next().expect("a folder"))?.write_all(&steps)?;
    for path in paths {
        assert_eq!(Dataset::open(path)?.read::<Step>()?.rows().collect::<Result<Vec<_>>>()?, steps);
    }
    Ok(())
}
