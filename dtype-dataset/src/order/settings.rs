//! The settings that decide which units come in which order.

use std::fmt;
use std::ops::Range;

use dtype_core::Result;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::random::hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    #[serde(serialize_with = "write_seed", deserialize_with = "read_seed")]
    pub(crate) seed: Option<u64>,
    pub(crate) epoch: u64,
    pub(crate) rank: u64,
    pub(crate) world: u64,
    pub(crate) window_bytes: u64,
    pub(crate) drop_remainder: bool,
    /// The rows of a unit.
    pub(crate) span: u64,
    pub(crate) stride: u64,
    /// 0 where items are taken one at a time.
    pub(crate) batch_size: u64,
}

/// The positions of `rank` in a sequence of `len` items.
pub(crate) fn share(len: u64, rank: u64, world: u64) -> Range<u64> {
    let start = |rank: u64| rank * (len / world) + rank.min(len % world);
    start(rank)..start(rank + 1)
}

/// The rank whose [`share`] holds `position`.
pub(super) fn rank_at(position: u64, len: u64, world: u64) -> u64 {
    let (short, long_ranks) = (len / world, len % world);
    let in_long = long_ranks * (short + 1);
    if position < in_long { position / (short + 1) } else { long_ranks + (position - in_long) / short }
}

// A seed is stored as text, since many formats and languages lose the top bits of a `u64`. Some have no null either.
fn write_seed<S: Serializer>(seed: &Option<u64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&seed.map_or(String::new(), |seed| seed.to_string()))
}

fn read_seed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let text = String::deserialize(deserializer)?;
    (!text.is_empty()).then(|| text.parse().map_err(de::Error::custom)).transpose()
}

impl Settings {
    pub(crate) const DEFAULT: Self = Self {
        seed: None,
        epoch: 0,
        rank: 0,
        world: 1,
        window_bytes: 256 << 20,
        drop_remainder: false,
        span: 1,
        stride: 1,
        batch_size: 0,
    };

    /// What must stay when a job is resumed. The ranks and the batches may change.
    pub(super) fn lasting(self) -> (Option<(u64, u64)>, u64, u64, u64) {
        (self.seed.map(|seed| (seed, self.window_bytes)), self.epoch, self.span, self.stride)
    }

    /// Reads the settings of a position of version 1, such as `epoch(0).shard(1, 4).batches(64)`.
    pub(super) fn from_calls(calls: &str) -> Option<Self> {
        let mut settings = Self::DEFAULT;
        for call in calls.split('.') {
            let (name, arguments) = call.strip_suffix(')')?.split_once('(')?;
            let numbers = arguments.split_terminator(", ").map(|number| number.parse().ok());
            match (name, &numbers.collect::<Option<Vec<u64>>>()?[..]) {
                ("epoch", &[epoch]) => settings.epoch = epoch,
                ("shard", &[rank, world]) => (settings.rank, settings.world) = (rank, world),
                ("shuffle", &[seed]) => settings.seed = Some(seed),
                ("shuffle_window", &[bytes]) => settings.window_bytes = bytes,
                ("windows", &[span]) => settings.span = span,
                ("stride", &[stride]) => settings.stride = stride,
                ("drop_remainder", []) => settings.drop_remainder = true,
                ("batches", &[size]) => settings.batch_size = size,
                _ => return None,
            }
        }
        Some(settings)
    }

    fn epoch_seed(&self) -> [u64; 2] {
        [self.seed.map_or(0, |seed| hash([seed])), self.epoch]
    }

    /// The seed that the `map`th function on a batch gets, counted from 0, after `earlier_legs`.
    pub(crate) fn batch_seed(&self, earlier_legs: usize, batch: u64, map: u64) -> u64 {
        let [seed, epoch] = self.epoch_seed();
        let first = hash([seed, epoch, 4, self.rank, batch]);
        let first = if earlier_legs == 0 { first } else { hash([first, 0, earlier_legs as u64]) };
        if map == 0 { first } else { hash([first, map]) }
    }

    /// The seed of the random changes to a row of the `source`th dataset.
    pub(crate) fn row_seed(&self, source: usize, row: u64) -> u64 {
        let [seed, epoch] = self.epoch_seed();
        hash([seed, epoch, 6, source as u64, row])
    }
}

/// As a reader's calls, for messages.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, epoch, rank, world, window_bytes, drop_remainder, span, stride, batch_size } = *self;
        let calls = [
            seed.map(|seed| format!(".shuffle({seed}).shuffle_window({window_bytes})")),
            ((span, stride) != (1, 1)).then(|| format!(".windows({span}).stride({stride})")),
            drop_remainder.then(|| ".drop_remainder()".into()),
            (batch_size > 0).then(|| format!(".batches({batch_size})")),
        ];
        write!(f, "epoch({epoch}).shard({rank}, {world}){}", String::from_iter(calls.into_iter().flatten()))
    }
}
