//! The choices that a writer is opened with.

use dtype_core::{Error, ErrorKind, Result};

use crate::store::Network;

/// What a writer does with the data that is already at its location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Refuses a folder that holds anything.
    #[default]
    Create,
    /// Adds rows to a dataset with the same stored schema, or starts one.
    Append,
    /// Swaps the old dataset for the new in one step, at the first commit.
    Replace,
}

/// How pages are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Fastest. Integers and repeated values are still packed, and short texts use Snappy.
    #[default]
    None,
    /// Zstandard at a level from -7 to 22; 1 is fast and 3 is usual.
    Zstd(i32),
}

/// Opens a [`Writer`](crate::Writer) with other than the default choices.
///
/// ```
/// use dtype::{Compression, Mode, WriteOptions};
/// use dtype::Unischema;
///
/// #[derive(Unischema)]
/// struct Mask { pixels: Vec<bool> }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("masks");
/// let writer = WriteOptions::new().compression(Compression::Zstd(3)).open::<Mask>(&path, Mode::Create)?;
/// writer.write_all([Mask { pixels: vec![true; 4096] }])?;
/// # assert_eq!(dtype::Dataset::open(&path)?.len(), 1);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WriteOptions {
    compression: Compression,
    pub(crate) petastorm: bool,
    pub(crate) durable: bool,
    pub(crate) row_group_bytes: Option<usize>,
    pub(crate) allow_gaps: bool,
    pub(crate) evolve: bool,
    pub(crate) network: Network,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            compression: Compression::None,
            petastorm: false,
            durable: true,
            row_group_bytes: None,
            allow_gaps: false,
            evolve: false,
            network: Network::new(),
        }
    }
}

impl WriteOptions {
    /// The default choices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the compression.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// Writes Petastorm's layout, which its `make_reader` opens. It cannot be appended to, and a
    /// field that it cannot hold is refused when the writer is opened.
    pub fn petastorm(self, petastorm: bool) -> Self {
        Self { petastorm, ..self }
    }

    /// With `false`, a commit does not wait for the disk. It stays atomic if the process is
    /// killed, but a power cut may damage it. Only for data that can be made again.
    pub fn durable(self, durable: bool) -> Self {
        Self { durable, ..self }
    }

    /// Sets about how many bytes of rows make a row group. The default is 8 MiB, up to 16 MiB for
    /// many columns, and 16 KiB a column beyond a thousand. A writer holds about three.
    pub fn row_group_bytes(self, bytes: usize) -> Self {
        Self { row_group_bytes: Some(bytes), ..self }
    }

    /// With `true`, rows can be appended to a dataset that lacks some of its files.
    pub fn allow_gaps(self, allow_gaps: bool) -> Self {
        Self { allow_gaps, ..self }
    }

    /// With `true`, an append whose rows have a newer schema first [evolves](crate::Edit::evolve) the dataset.
    pub fn evolve(self, evolve: bool) -> Self {
        Self { evolve, ..self }
    }

    /// Sets how an object store is reached.
    pub fn network(self, network: Network) -> Self {
        Self { network, ..self }
    }

    pub(crate) fn zstd_level(&self) -> Option<i32> {
        if let Compression::Zstd(level) = self.compression { Some(level) } else { None }
    }

    pub(crate) fn check(&self, mode: Mode) -> Result<()> {
        let message = match self.zstd_level() {
            Some(level @ (..-7 | 23..)) => format!("expected a zstd level from -7 to 22, found {level}"),
            _ if self.petastorm && mode == Mode::Append => "Petastorm's layout cannot be appended to".into(),
            _ if self.row_group_bytes.is_some_and(|bytes| !(1..=1 << 40).contains(&bytes)) => {
                "a row group has from 1 byte to 1 TiB".into()
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Usage, message))
    }
}
