//! The samples of a tar shard: runs of members whose names agree up to the first dot.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Read, Seek};

use dtype_core::raw::memory;

use crate::source::detect::start_of;
use crate::source::files::{RowFile, Stream, is_compressed};
use crate::source::location::is_ignored;
use crate::{Limits, Result, err};

const BLOCK: u64 = 512;
/// The most bytes of a member's headers, with its long name and attributes.
const MOST_HEADER_BYTES: u64 = 1 << 20;

pub(super) struct Sample {
    pub(super) key: String,
    /// Each member's name after the first dot, and its content, if that was wanted.
    pub(super) members: Vec<(String, Vec<u8>)>,
}

enum Input {
    /// Members that are not wanted are not read.
    File(BufReader<File>),
    Stream(BufReader<Stream>),
}

impl Input {
    fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::File(file) => file,
            Self::Stream(stream) => stream,
        }
    }

    /// Skipping past the end is noticed at the next header.
    fn skip(&mut self, len: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.seek_relative(len.min(i64::MAX as u64 / 2) as i64),
            Self::Stream(stream) => io::copy(&mut stream.take(len), &mut io::sink()).map(drop),
        }
    }
}

pub(super) struct Shard<W> {
    input: Input,
    limits: Limits,
    /// Whether the members with a suffix are read.
    is_wanted: W,
    skips_other_files: bool,
    /// The last block was one of the zeros that end an archive.
    is_after_end: bool,
    current: Option<Sample>,
    /// The hashes of the keys so far.
    keys: HashSet<u128>,
    hasher: RandomState,
}

impl<W: Fn(&str) -> bool> Shard<W> {
    pub(super) fn open(
        file: &RowFile,
        is_read_again: bool,
        limits: Limits,
        skips_other_files: bool,
        is_wanted: W,
    ) -> Result<Self> {
        let mut plain = (is_read_again || file.is_on_disk()).then(|| file.open()).transpose()?;
        if let Some(opened) = &mut plain
            && is_compressed(&start_of(opened)?)
        {
            plain = None;
        }
        let input = match plain {
            Some(mut opened) => opened.rewind().map(|()| Input::File(BufReader::new(opened)))?,
            None => Input::Stream(BufReader::with_capacity(64 << 10, file.stream(is_read_again)?)),
        };
        Ok(Self {
            input,
            limits,
            is_wanted,
            skips_other_files,
            is_after_end: false,
            current: None,
            keys: HashSet::new(),
            hasher: RandomState::new(),
        })
    }

    /// The name and size of the next member that is no folder. Archives that were joined are read on.
    fn next_header(&mut self) -> Result<Option<(String, u64)>> {
        loop {
            let mut headers = self.input.reader().take(MOST_HEADER_BYTES);
            let mut archive = tar::Archive::new(&mut headers);
            let entry = archive
                .entries()?
                .next()
                .transpose()
                .map_err(|cause| err!(Format, "the tar archive is damaged or cut off: {cause}"))?;
            let Some((name, len, kind)) = entry
                .map(|entry| (entry.path_bytes().into_owned(), entry.size(), entry.header().entry_type()))
            else {
                match headers.limit() == MOST_HEADER_BYTES {
                    true if self.is_after_end => return Ok(None),
                    true => return Err(err!(Format, "the tar archive is cut off")),
                    false => self.is_after_end = true,
                }
                continue;
            };
            self.is_after_end = false;
            let name = String::from_utf8(name).map_err(|error| {
                err!(Unsupported, "the member name \"{}\" is not UTF-8", error.as_bytes().escape_ascii())
            })?;
            let is_litter =
                name.split('/').any(|part| part != "." && part != ".." && is_ignored(part.as_ref()));
            // WebDataset keeps what is no sample under names such as `__meta__`.
            let is_meta =
                name.split('/').next().is_some_and(|first| first.starts_with("__") && first.ends_with("__"));
            if kind.is_dir() || kind.is_pax_global_extensions() || is_litter || is_meta {
                self.input.skip(padded(len))?;
            } else if kind.is_file() || kind.is_contiguous() {
                return Ok(Some((name, len)));
            } else {
                return Err(err!(
                    Unsupported,
                    "the member `{name}` is a link or a special file; pack it with `tar --dereference --hard-dereference`"
                ));
            }
        }
    }

    pub(super) fn next_sample(&mut self) -> Result<Option<Sample>> {
        while let Some((name, len)) = self.next_header()? {
            let name = name.trim_start_matches("./");
            let base = name.rfind('/').map_or(0, |slash| slash + 1);
            let Some((key, suffix)) = name[base..]
                .find('.')
                .map(|dot| (&name[..base + dot], name[base + dot + 1..].to_lowercase()))
            else {
                if !self.skips_other_files {
                    return Err(err!(
                        Format,
                        "the member `{name}` has no suffix, and so no column; to leave it out, add the option `skip_other_files`"
                    ));
                }
                self.input.skip(padded(len))?;
                continue;
            };
            let content = self
                .content(len, (self.is_wanted)(&suffix))
                .map_err(|error| error.map_message(|cause| format!("`{name}`: {cause}")))?;
            match &mut self.current {
                Some(sample) if sample.key == key && sample.members.iter().any(|(own, _)| *own == suffix) => {
                    return Err(err!(Format, "two members are called `{name}`"));
                }
                Some(sample) if sample.key == key && sample.members.len() >= 10_000 => {
                    return Err(err!(Limit, "the sample `{key}` has over 10,000 members"));
                }
                Some(sample) if sample.key == key => sample.members.push((suffix, content)),
                _ if !self.keys.insert(
                    u128::from(self.hasher.hash_one((0, key))) << 64
                        | u128::from(self.hasher.hash_one((1, key))),
                ) =>
                {
                    return Err(err!(
                        Format,
                        "`{name}` lies apart from other members with its key; pack the files with `tar --sort=name`, and give each sample its own key"
                    ));
                }
                current => {
                    if let Some(done) =
                        current.replace(Sample { key: key.into(), members: vec![(suffix, content)] })
                    {
                        return Ok(Some(done));
                    }
                }
            }
        }
        Ok(self.current.take())
    }

    fn content(&mut self, len: u64, is_wanted: bool) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        if is_wanted {
            self.limits.check_decoded("the member", len)?;
            memory::try_reserve(&mut content, len as usize)?;
            if self.input.reader().take(len).read_to_end(&mut content)? < len as usize {
                return Err(err!(Format, "the tar archive is cut off"));
            }
        }
        Ok(self.input.skip(padded(len) - content.len() as u64).map(|()| content)?)
    }
}

fn padded(len: u64) -> u64 {
    len.checked_next_multiple_of(BLOCK).unwrap_or(u64::MAX)
}
