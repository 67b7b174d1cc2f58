//! WebDataset: tar shards whose members are decoded by their suffix.

mod samples;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use dtype_core::spelling::{Observed, Parser, fit_number};

use self::samples::{Sample, Shard};
use super::chunk::{CHUNK_BYTES, Chunk, Chunks, Origin, Visit, chunks_of};
use super::files::{Files, RowFile};
use super::format::{Columns, Found, Inference, RowSource};
use super::{Extent, text};
use crate::{
    Codec, DType, Field, ImageFormat, Kind, Limits, Locate, Result, Rounding, Schema, Value, err, image, npy,
};

/// The column of the samples' keys, as WebDataset and Hugging Face call it.
const KEY: &str = "__key__";
const MOST_COLUMNS: usize = 10_000;

pub(super) struct WebDataset {
    pub(super) files: Files,
    pub(super) rounding: Rounding,
    pub(super) limits: Limits,
    pub(super) skips_other_files: bool,
    pub(super) inference: Inference,
}

/// What a member holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Image,
    Text,
    Integer,
    Json,
    Npy,
    Npz,
    Bytes,
}

impl Content {
    fn of(suffix: &str) -> Self {
        match suffix.rsplit('.').next().unwrap_or(suffix) {
            "txt" | "text" | "transcript" => Self::Text,
            "cls" | "cls2" | "class" | "count" | "index" | "inx" | "id" => Self::Integer,
            "json" | "jsn" => Self::Json,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            extension if ImageFormat::of_extension(extension).is_some() => Self::Image,
            _ => Self::Bytes,
        }
    }
}

/// A function that gives the next run of samples, and their bytes.
fn cut<W: Fn(&str) -> bool>(mut shard: Shard<W>) -> impl FnMut() -> Result<Option<(Vec<Sample>, usize)>> {
    // An error waits behind the samples before it.
    let (mut ended, mut failure) = (false, None);
    move || {
        let (mut samples, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK_BYTES && !ended {
            match shard.next_sample() {
                Ok(Some(sample)) => {
                    bytes += sample.members.iter().map(|(_, content)| 256 + content.len()).sum::<usize>();
                    samples.push(sample);
                }
                end => (ended, failure) = (true, end.err()),
            }
        }
        if samples.is_empty() { failure.take().map_or(Ok(None), Err) } else { Ok(Some((samples, bytes))) }
    }
}

impl WebDataset {
    /// The field of one member. That of JSON is a stand-in, since `json` gathers it.
    fn member_field(&self, suffix: &str, content: &[u8]) -> Result<Field> {
        let field = match Content::of(suffix) {
            Content::Image => Field::image(""),
            Content::Text | Content::Json => Field::scalar("", DType::Str),
            Content::Integer => Field::scalar("", DType::I64),
            Content::Bytes => Field::scalar("", DType::Bytes),
            Content::Npy => npy::infer_field(content, &self.limits).in_field(suffix)?,
            Content::Npz => {
                Field::structure("", crate::infer_schema(content, &self.limits).in_field(suffix)?)
            }
        };
        Ok(field.with_name(suffix))
    }

    fn infer(&self) -> Result<Found> {
        let open = |number, file: &RowFile| {
            let tells_type =
                |suffix: &str| matches!(Content::of(suffix), Content::Json | Content::Npy | Content::Npz);
            let (mut next, mut seen) =
                (cut(Shard::open(file, true, self.limits, self.skips_other_files, tells_type)?), 0);
            Ok(move || {
                let Some((samples, _)) = next()? else { return Ok(None) };
                seen += samples.len() as u64;
                Ok(Some(((number, seen - samples.len() as u64), samples)))
            })
        };
        let look = |((file, first), samples): ((usize, u64), Vec<Sample>)| {
            let (mut rows, mut json) = (Vec::new(), HashMap::<String, Observed>::new());
            for (Sample { key, members }, number) in samples.iter().zip(first..) {
                let locate = |error| Origin::Sample(&self.files.0[file].path, key).locate(error);
                for (suffix, content) in
                    members.iter().filter(|(suffix, _)| Content::of(suffix) == Content::Json)
                {
                    let observed = json.entry(suffix.clone()).or_default();
                    text::utf8(content)
                        .and_then(|text| observed.add(text, (file, number)))
                        .in_field(suffix)
                        .map_err(locate)?;
                }
                rows.push(Vec::from_iter(
                    members
                        .iter()
                        .map(|(suffix, content)| self.member_field(suffix, content).map_err(locate)),
                ));
            }
            Ok((file, rows, json))
        };
        let (mut columns, mut json, mut rows) = (Columns::default(), HashMap::<String, Observed>::new(), 0);
        self.files.survey(open, &look, |(file, samples, more): (usize, Vec<Vec<_>>, HashMap<_, _>)| {
            rows += samples.len() as u64;
            samples.into_iter().for_each(|fields| columns.add(fields, &self.files.0[file].path));
            more.into_iter().for_each(|(suffix, observed)| json.entry(suffix).or_default().merge(observed));
            if columns.len() > MOST_COLUMNS {
                return Err(self.files.locate(err!(
                    Limit,
                    "the members have over {MOST_COLUMNS} suffixes; a key must not hold a dot"
                )));
            }
            Ok(())
        })?;
        let Found { schema, unsupported, .. } = columns.finish(None)?;
        let fields = schema.fields().iter().map(|field| {
            let Some(observed) = json.get(field.name()) else { return Ok(field.clone()) };
            let own = observed
                .field(&|place| self.files.describe("sample", place))
                .in_field(field.name())?
                .with_name(field.name());
            Ok(if field.is_nullable() { own.nullable() } else { own })
        });
        let columns = [Ok(Field::scalar(KEY, DType::Str))]
            .into_iter()
            .chain(fields)
            .chain(unsupported.into_iter().map(Err));
        Found::new(columns.map(|column| column.map_err(|error| self.files.locate(error))), Some(rows))
    }

    fn value<'c>(&self, field: &Field, suffix: &str, content: &'c [u8]) -> Result<Value<'c>> {
        let (ty, text) = (field.ty(), || text::utf8(content).map(|text| text.trim_start_matches('\u{feff}')));
        match (Content::of(suffix), ty.kind()) {
            _ if field.dtype() == Some(DType::Bytes)
                && field.all_axes().is_empty()
                && field.codec() == Codec::Native =>
            {
                Ok(Value::Bytes(content.into()))
            }
            (Content::Npy, _) => crate::decode_field(field, content, &self.limits),
            (Content::Npz, Kind::Struct(schema)) => crate::decode_value(schema, content, &self.limits),
            (Content::Image | Content::Bytes, _) if field.codec().is_image() => {
                image::open(content).map(Value::from)
            }
            (Content::Text | Content::Integer | Content::Bytes, Kind::Tensor { dtype: DType::Str, .. }) => {
                text().map(Value::from)
            }
            (Content::Text, Kind::Label(_)) => ty.label(text()?.trim_ascii()),
            (Content::Integer, Kind::Label(_)) => {
                fit_number(text()?, DType::U32, Rounding::Exact).map(|position| {
                    Value::Label(Value::Scalar(position).get::<u32>().unwrap_or(u32::MAX) as usize)
                })
            }
            (Content::Integer | Content::Json | Content::Text, _) => {
                Parser::new(text()?, self.rounding).whole_value(ty)
            }
            (Content::Image | Content::Npz | Content::Bytes, _) => {
                Err(err!(DType, "expected {ty}, found a member `.{suffix}`"))
            }
        }
    }
}

impl RowSource for WebDataset {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer())
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.inference.rows())
    }

    fn chunks(&self, schema: Arc<Schema>, _: u64) -> Result<Chunks<'_>> {
        Ok(chunks_of(self.files.numbered(), move |(_, file)| {
            let (schema, wanted) = (schema.clone(), schema.clone());
            let is_wanted =
                move |suffix: &str| wanted.fields().iter().flat_map(Field::names).any(|name| name == suffix);
            let mut next = cut(Shard::open(file, false, self.limits, self.skips_other_files, is_wanted)?);
            let chunk = move |(samples, bytes)| {
                Box::new(Rows { source: self, samples, bytes, schema: schema.clone(), path: &file.path }) as _
            };
            Ok(move || Ok(next()?.map(&chunk)))
        }))
    }

    /// Arrays and JSON hold images as pixels.
    fn image_file_fields(&self, wanted: &Schema) -> Result<Schema> {
        let is_file = |name: &&str| matches!(Content::of(name), Content::Image | Content::Bytes);
        wanted.select(wanted.fields().iter().map(Field::name).filter(is_file))
    }
}

struct Rows<'s> {
    source: &'s WebDataset,
    samples: Vec<Sample>,
    bytes: usize,
    schema: Arc<Schema>,
    path: &'s Path,
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.samples.iter().try_for_each(|Sample { key, members }| {
            let values = self.schema.fields().iter().map(|field| {
                match field.names().find_map(|name| members.iter().find(|(suffix, _)| suffix == name)) {
                    Some((suffix, content)) => self.source.value(field, suffix, content),
                    None if field.names().any(|name| name == KEY) => Ok(key.as_str().into()),
                    None => field.when_absent(),
                }
                .map_err(|error| {
                    if error.path().fields().next() == Some(field.name()) {
                        error
                    } else {
                        error.in_field(field.name())
                    }
                })
            });
            let row = values.collect::<Result<_>>().map(Value::Struct);
            visit(row.and_then(|row| self.schema.check(&row).map(|()| row)), Origin::Sample(self.path, key))
        })
    }
}
