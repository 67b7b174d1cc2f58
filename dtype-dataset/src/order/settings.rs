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
    /// 0 where units are taken one at a time.
    pub(crate) batch_size: u64,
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

    /// This rank's part of a sequence of `units`.
    pub(super) fn share(&self, units: u64) -> Range<u64> {
        let start = |rank: u64| rank * (units / self.world) + rank.min(units % self.world);
        start(self.rank)..start(self.rank + 1)
    }

    /// The same, without the window where no shuffle uses it.
    pub(super) fn effective(self) -> Self {
        Self { window_bytes: self.seed.map_or(Self::DEFAULT.window_bytes, |_| self.window_bytes), ..self }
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

    /// The seed that the `map`th function on a batch gets, counted from 0.
    pub(crate) fn batch_seed(&self, batch: u64, map: u64) -> u64 {
        let first = hash([self.seed.map_or(0, |seed| hash([seed])), self.epoch, 4, self.rank, batch]);
        if map == 0 { first } else { hash([first, map]) }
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
