//! A writer with no row type: checks rows, gathers them into row groups, and commits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dtype_core::__private::{any_field, change_row, map_items, with_item};
use dtype_core::{Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema, Type, Unischema, Value};
use parquet::file::metadata::KeyValue;

use super::destination::Destination;
use super::file::FileWriter;
use super::group::rows_within;
use super::output::{self, Unfinished};
use super::remap::Remap;
use super::sizes::{MOST_FIELD_BYTES, check_field_sizes, field_sizes};
use super::{Mode, WriteOptions, times};
use crate::batch::cell_of;
use crate::column::Table;
use crate::format::footer::{COMMIT_KEY, SCHEMA_KEY, VERSION_KEY};
use crate::layout::arrow_schema::FileSchema;
use crate::layout::petastorm;
use crate::layout::times::stored_time;
use crate::order::block_bytes;
use crate::store::{Commit, Ending, Entry};
use crate::workers;

/// Rows wait until there is this much to encode on all cores.
const UNENCODED_BYTES: usize = 16 << 20;
const MOST_KEY_BYTES: usize = 1024;

pub(super) struct Session {
    /// What rows are checked against.
    pub(super) schema: Schema,
    remap: Remap,
    /// The fields in the dataset's order, with the codecs that encode them.
    target: Schema,
    /// What the footer says.
    stored: Schema,
    /// What a row group holds: `bytes` in place of each cell.
    staged: Schema,
    file_schema: Arc<FileSchema>,
    options: WriteOptions,
    pub(super) destination: Destination,

    unencoded: Vec<Value<'static>>,
    unencoded_bytes: usize,
    group: Table,
    group_bytes: usize,
    full_bytes: usize,
    /// When the group has this many bytes, `submit_if_full` has something to do.
    due_bytes: usize,
    file: Option<FileWriter>,
    has_cells: bool,
    /// Some field has times of which its stored type cannot hold all.
    has_bounded_times: bool,
    mode: Mode,

    offered: u64,
    pub(super) uncommitted: u64,
    /// Set once rows have been lost, so that no later commit can hide the gap.
    failure: Option<Error>,
}

impl Session {
    pub(super) fn open(location: &Path, schema: &Schema, mode: Mode, options: &WriteOptions) -> Result<Self> {
        options.check(mode)?;
        if cfg!(not(feature = "image")) && any_field(schema.fields(), &|field| field.codec().is_image()) {
            return Err(Error::new(ErrorKind::Unsupported, "image fields need the `image` feature"));
        }
        let storable =
            if options.petastorm { crate::petastorm::storable_schema(schema)? } else { schema.clone() };
        let destination = Destination::open(location, mode, options)?;
        let (existing, version) =
            (destination.stored.clone().map(|(schema, _)| schema), destination.version());
        let remap = existing
            .as_ref()
            .map_or(Ok(Remap::Nothing), |existing| Remap::new(schema, existing))
            .map_err(|error| destination.locate(error))?;
        let target = existing.as_ref().map_or(Ok(storable), |existing| with_our_codecs(existing, schema))?;

        let staged = map_items(&target, &|field| match field.item().kind() {
            Kind::Label(_) if options.petastorm => with_item(field, Field::scalar("", DType::Str)),
            _ if field.codec().is_image() && !options.petastorm => with_item(field, image_parts()),
            _ if field.codec() != Codec::Native => with_item(field, Field::scalar("", DType::Bytes)),
            _ => field.clone(),
        })?;
        // Defaults and `Encoded` say how one program reads, not what the data is.
        let as_stored = |field: &Field| {
            field.clone().with_default(None).keep_encoded(matches!(field.item().kind(), Kind::Image))
        };
        let stored = existing
            .map_or_else(|| map_items(if options.petastorm { &staged } else { &target }, &as_stored), Ok)?;
        let file_schema = Arc::new(FileSchema::new(&stored, version)?);
        let file = Some(FileWriter::new(destination.stage()?, &file_schema, options.zstd_level()));
        Ok(Self {
            schema: schema.clone(),
            remap,
            has_cells: any_field(target.fields(), &|field| {
                field.codec() != Codec::Native
                    || options.petastorm && matches!(field.item().kind(), Kind::Label(_))
            }),
            has_bounded_times: version > 1
                && any_field(staged.fields(), &|field| {
                    field.dtype().is_some_and(|dtype| stored_time(dtype).1.is_some())
                }),
            mode,
            target,
            stored,
            group: Table::new(&staged),
            staged,
            full_bytes: options
                .row_group_bytes
                .unwrap_or(default_group_bytes(file_schema.descriptor.num_columns())),
            file_schema,
            options: options.clone(),
            destination,
            unencoded: Vec::new(),
            unencoded_bytes: 0,
            group_bytes: 0,
            due_bytes: 0,
            file,
            offered: 0,
            uncommitted: 0,
            failure: None,
        })
    }

    #[inline]
    pub(super) fn write(&mut self, row: &Value<'_>) -> Result<()> {
        self.offer(|this| {
            this.schema.check(row)?;
            if let (true, Value::Struct(values)) = (this.has_bounded_times, row) {
                times::check_row(&this.schema, values)?;
            }
            if this.changes_rows() { this.accept_changed(row) } else { this.stage(row) }
        })
    }

    /// `T` has the writer's schema.
    #[inline]
    pub(super) fn write_typed<T: Unischema>(&mut self, row: &T) -> Result<()> {
        if self.changes_rows() {
            return self.write(&row.to_row());
        }
        self.offer(|this| {
            let (bytes, last) = (this.group.push_typed(row)?, this.group.len - 1);
            if this.has_bounded_times && !times::all_fit(&this.group, last..last + 1) {
                this.group.truncate(last);
                let Value::Struct(values) = row.to_row() else { unreachable!("a row is a struct") };
                return times::check_row(&this.schema, &values);
            }
            this.count_last_row(bytes)
        })
    }

    #[inline]
    fn changes_rows(&self) -> bool {
        self.has_cells || !matches!(self.remap, Remap::Nothing)
    }

    /// `accept` takes one row or refuses it.
    #[inline]
    fn offer(&mut self, accept: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.check_usable()?;
        self.offered += 1;
        accept(self).map_err(|error| self.destination.locate(error.in_row(self.offered - 1)))?;
        self.uncommitted += 1;
        if self.unencoded_bytes >= UNENCODED_BYTES && self.unencoded.len() >= workers::cores()
            || self.group_bytes >= self.due_bytes
        {
            self.guard(Self::move_on)?;
        }
        Ok(())
    }

    /// Takes rows that have passed the check of `schema`.
    pub(super) fn write_table(&mut self, schema: &Schema, table: &Table, rows: Range<usize>) -> Result<()> {
        self.check_usable()?;
        let remap = if *schema == self.schema {
            Remap::Nothing
        } else {
            Remap::new(schema, &self.schema).map_err(|error| self.destination.locate(error))?
        };
        let bytes = table.weight(rows.clone());
        let may_be_refused =
            bytes > MOST_FIELD_BYTES || self.has_bounded_times && !times::all_fit(table, rows.clone());
        if self.changes_rows() || remap != Remap::Nothing || may_be_refused {
            return rows.into_iter().try_for_each(|index| {
                let mut row = table.row(schema, index)?;
                if !self.options.petastorm {
                    table.restore_files(schema, index, &mut row);
                }
                remap.apply(&mut row);
                self.write(&row)
            });
        }
        let mut start = rows.start;
        while start < rows.end {
            let step = rows_within(self.block_bytes(), rows.len(), bytes);
            let slice = start..rows.end.min(start + step - self.group.len % step);
            self.group.extend_from(table, slice.clone());
            self.group_bytes += table.weight(slice.clone());
            (self.offered, self.uncommitted, start) =
                (self.offered + slice.len() as u64, self.uncommitted + slice.len() as u64, slice.end);
            self.guard(Self::move_on)?;
        }
        Ok(())
    }

    fn accept_changed(&mut self, row: &Value<'_>) -> Result<()> {
        let mut row = row.borrowed();
        self.remap.apply(&mut row);
        if !self.has_cells {
            return self.stage(&row);
        }
        if self.options.petastorm {
            // Its codecs hold less than ours.
            self.target.check(&row)?;
        }
        let Value::Struct(values) = &row else { unreachable!("the row was checked") };
        self.unencoded_bytes += check_field_sizes(&self.target, field_sizes(&self.target, values))?;
        self.unencoded.push(row.into_owned());
        Ok(())
    }

    #[inline]
    fn stage(&mut self, row: &Value<'_>) -> Result<()> {
        let bytes = self.group.push(row);
        self.count_last_row(bytes)
    }

    #[inline]
    fn count_last_row(&mut self, bytes: usize) -> Result<()> {
        let last = self.group.len - 1;
        if bytes > MOST_FIELD_BYTES {
            let sizes = self.group.columns.iter().map(|column| column.weight(last..last + 1));
            check_field_sizes(&self.target, sizes).inspect_err(|_| self.group.truncate(last))?;
        }
        self.group_bytes += bytes;
        Ok(())
    }

    fn block_bytes(&self) -> usize {
        block_bytes(self.file_schema.descriptor.num_columns()).min(self.full_bytes / 4)
    }

    /// Encodes the waiting rows if they are enough, and hands over the row group if it is full.
    fn move_on(&mut self) -> Result<()> {
        if self.unencoded_bytes >= UNENCODED_BYTES { self.encode_cells() } else { self.submit_if_full() }
    }

    fn encode_cells(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.unencoded);
        let change = |ty: Type<'_>, value: &Value<'_>| match (value, ty.kind()) {
            (Value::Label(index), Kind::Label(names)) if self.options.petastorm => {
                Ok(Some(names[*index].to_string().into()))
            }
            (Value::Encoded(_), _) => Ok(None),
            _ if ty.field().codec().is_image() && !self.options.petastorm => {
                Ok(Some(Value::Struct(vec![cell_of(ty, value)?, Value::Null])))
            }
            _ => (ty.field().codec() != Codec::Native).then(|| cell_of(ty, value)).transpose(),
        };
        let encoded = workers::map(&rows, false, |row| {
            let mut row = row.borrowed();
            change_row(&self.target, &mut row, &change).map(|()| row)
        })?;
        self.unencoded_bytes = 0;
        // These rows were accepted, and a page has room for twice what they were taken for.
        encoded.iter().try_for_each(|row| {
            self.group_bytes += self.group.push(row);
            self.submit_if_full()
        })
    }

    fn submit_if_full(&mut self) -> Result<()> {
        let (rows, bytes) = (self.group.len, self.group_bytes);
        if self.due_bytes < self.full_bytes {
            // A first group that has come this far will likely fill, and growing would copy it often.
            let sample = self.full_bytes / 16;
            self.due_bytes = if bytes < sample { sample } else { self.full_bytes };
            if (sample.max(1)..self.full_bytes).contains(&bytes) {
                self.group
                    .reserve(&self.group.leaf_bytes(), 1.125 * self.full_bytes as f64 / bytes as f64 - 1.0);
            }
        }
        // Whole blocks, so that batches of a power of two of rows start where pages do.
        if bytes < self.full_bytes
            || !rows.is_multiple_of(rows_within(self.block_bytes(), rows, bytes))
                && bytes < self.full_bytes + self.full_bytes / 2
        {
            return Ok(());
        }
        let like = self.group.leaf_bytes();
        let group = std::mem::replace(&mut self.group, Table::new(&self.staged));
        match self.take_file().and_then(|file| self.file.insert(file).submit(group))? {
            Some(emptied) => self.group = emptied,
            None => self.group.reserve(&like, 1.125),
        }
        self.group_bytes = 0;
        Ok(())
    }

    fn take_file(&mut self) -> Result<FileWriter> {
        self.file.take().map_or_else(
            || Ok(FileWriter::new(self.destination.stage()?, &self.file_schema, self.options.zstd_level())),
            Ok,
        )
    }

    /// Whether a file was added.
    pub(super) fn commit(&mut self, is_last: bool, key: Option<&str>) -> Result<bool> {
        self.check_usable()?;
        let misuse = match key {
            _ if self.options.petastorm && !is_last => {
                "Petastorm's layout lists its files, so it is committed once, by `finish`"
            }
            Some(_) if self.mode != Mode::Append => "only a writer that appends can commit with a key",
            Some(key) if !(1..=MOST_KEY_BYTES).contains(&key.len()) => {
                "the key of a commit has 1 to 1,024 bytes"
            }
            _ => "",
        };
        if !misuse.is_empty() {
            return Err(Error::new(ErrorKind::Usage, misuse));
        }
        let needs_a_file = is_last && self.destination.stored.is_none();
        if self.uncommitted == 0 && key.is_none() && !needs_a_file {
            return Ok(false);
        }
        if !is_last {
            self.destination.check_not_being_read()?;
        }
        self.guard(|this| {
            this.encode_cells()?;
            let (staged, file) = this.take_file()?.finish(&this.group)?.finish()?;
            let was_added = staged.publish(&mut Publishing { session: this, file, key })?;
            this.destination.after_commit();
            this.group.truncate(0);
            (this.group_bytes, this.uncommitted) = (0, 0);
            Ok(was_added)
        })
    }

    #[inline]
    fn check_usable(&self) -> Result<()> {
        self.failure.as_ref().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Runs a step whose failure loses the rows since the last commit.
    fn guard<R>(&mut self, step: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        step(self).map_err(|error| {
            let error = self.destination.locate(error);
            self.file = None;
            self.failure = Some(error.clone());
            // These kinds speak of one commit's rows, and must not be said of later ones.
            if matches!(error.kind(), ErrorKind::NotDurable | ErrorKind::Unconfirmed) {
                let message = format!("an earlier commit has ended this writer: {}", error.message());
                (self.failure, self.uncommitted) =
                    (Some(self.destination.locate(Error::new(ErrorKind::Io, message))), 0);
            }
            error
        })
    }
}

/// A file that lacks only its footer, whose commit record depends on the files that it joins.
struct Publishing<'a> {
    session: &'a mut Session,
    file: Unfinished,
    key: Option<&'a str>,
}

impl Commit for Publishing<'_> {
    #[cfg(feature = "cloud")]
    fn key(&self) -> Option<&str> {
        self.key
    }

    fn prepare(&mut self, present: &[Entry], name: Option<&str>) -> Result<Option<Ending>> {
        let Session { destination, stored, target, file_schema, options, .. } = &mut *self.session;
        let Some(record) = destination.prepare(present, stored, name, self.key)? else { return Ok(None) };
        let ours = [
            (VERSION_KEY, destination.version().to_string()),
            (SCHEMA_KEY, stored.to_json()),
            (COMMIT_KEY, serde_json::to_string(&record).expect("a record is plain JSON")),
        ];
        let notes = Vec::from_iter(
            ours.into_iter().map(|(key, value)| KeyValue::new(key.into(), value)).chain(file_schema.notes()),
        );
        let companion = options.petastorm.then(|| {
            let notes =
                [notes.clone(), petastorm::notes(target, &record.name, self.file.row_groups())].concat();
            output::empty_file(&file_schema.descriptor, notes)
                .map(|bytes| (petastorm::COMMON_METADATA, bytes))
        });
        Ok(Some(Ending {
            companion: companion.transpose()?,
            footer: self.file.footer(notes)?,
            name: record.name,
        }))
    }
}

/// An image as a row group holds it, which is how Hugging Face stores one.
fn image_parts() -> Field {
    let parts = [Field::scalar("bytes", DType::Bytes), Field::scalar("path", DType::Str).nullable()];
    Field::structure("", Schema::new("", parts).expect("the parts are valid fields"))
}

/// Each column of each group costs a dictionary and a place in the footer.
fn default_group_bytes(leaves: usize) -> usize {
    (leaves * (400 << 10)).clamp(8 << 20, 16 << 20).max(leaves * (16 << 10))
}

/// `existing`, with the JPEG qualities of `ours`.
fn with_our_codecs(existing: &Schema, ours: &Schema) -> Result<Schema> {
    let fields = existing.fields().iter().map(|field| {
        let ours = &ours.fields()[ours.require(field.name())?];
        Ok(match (field.item().kind(), ours.item().kind()) {
            (Kind::Struct(existing), Kind::Struct(ours)) => {
                with_item(field, Field::structure("", with_our_codecs(existing, ours)?))
            }
            _ => field.clone().with_codec(ours.codec()),
        })
    });
    Schema::new(existing.name(), fields.collect::<Result<Vec<_>>>()?)
}
