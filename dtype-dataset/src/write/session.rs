//! A writer with no row type: checks rows, gathers them into row groups, and commits.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::terminal::Escaped;
use dtype_core::walk::any_field;
use dtype_core::{Error, ErrorKind, Result, Schema, Unischema, Value, err};

use super::destination::Destination;
use super::file::FileWriter;
use super::forms::Forms;
use super::publish::Publishing;
use super::rewrite::Rewrite;
use super::sizes::{MOST_FIELD_BYTES, check_field_sizes, field_sizes};
use super::{Mode, WriteOptions, times};
use crate::catalog::{Catalog, Listing};
use crate::exec;
use crate::exec::{Process, Work};
use crate::parquet::{block_bytes, rows_within};
use crate::schema::{Remap, evolution};
use crate::table::{GivenColumns, Table};

/// Rows wait until there is this much to encode on all cores.
const UNENCODED_BYTES: usize = 16 << 20;
const MOST_KEY_BYTES: usize = 1024;

pub(crate) struct Session {
    /// What rows are checked against.
    pub(crate) schema: Schema,
    forms: Forms,
    zstd: Option<i32>,
    destination: Destination,
    owner: Process,

    unencoded: Vec<Value<'static>>,
    unencoded_bytes: usize,
    group: Table,
    group_bytes: usize,
    full_bytes: usize,
    /// When the group has this many bytes, `submit_if_full` has something to do.
    due_bytes: usize,
    file: Option<FileWriter>,
    mode: Mode,

    offered: u64,
    pub(crate) uncommitted: u64,
    /// Set once rows have been lost, so that no later commit can hide the gap.
    failure: Option<Error>,
}

impl Session {
    pub(crate) fn open(location: &Path, schema: &Schema, mode: Mode, options: &WriteOptions) -> Result<Self> {
        options.check(mode)?;
        if cfg!(not(feature = "image")) && any_field(schema.fields(), &|field| field.codec().is_image()) {
            return Err(err!(Unsupported, "image fields need the `image` feature"));
        }
        let mut destination = Destination::open(location, mode, options)?;
        let mut forms = Forms::new(schema, &destination, options.petastorm);
        let is_newer = |(stored, _): &(Schema, u32)| {
            Remap::new(schema, stored).is_err()
                && (forms.is_err() || evolution::remap(stored, schema, &[]).is_ok())
        };
        if options.evolve && destination.stored.as_ref().is_some_and(is_newer) {
            let listing = Listing::new(location, &options.network, false)?;
            let mut rewrite = Rewrite::new(Arc::new(Catalog::open(listing, Limits::default())?), options)?;
            rewrite.evolve(schema, &[])?;
            rewrite.run(None, None, &|_, _| ())?;
            destination = Destination::open(location, mode, options)?;
            forms = Forms::new(schema, &destination, options.petastorm);
        }
        let forms = forms?;
        Ok(Self {
            schema: schema.clone(),
            file: Some(FileWriter::new(destination.stage()?, &forms.file, options.zstd_level())),
            group: Table::new(&forms.staged),
            full_bytes: options
                .row_group_bytes
                .unwrap_or(default_group_bytes(forms.file.descriptor.num_columns())),
            forms,
            zstd: options.zstd_level(),
            destination,
            owner: Process::current(),
            mode,
            unencoded: Vec::new(),
            unencoded_bytes: 0,
            group_bytes: 0,
            due_bytes: 0,
            offered: 0,
            uncommitted: 0,
            failure: None,
        })
    }

    pub(crate) fn describe(&self) -> String {
        self.destination.describe()
    }

    #[inline]
    pub(crate) fn write(&mut self, row: &Value<'_>) -> Result<()> {
        self.offer(|this| {
            this.schema.check(row)?;
            if let (true, Value::Struct(values)) = (this.forms.has_bounded_times, row) {
                times::check_row(&this.schema, values)?;
            }
            if this.changes_rows() { this.accept_changed(row) } else { this.stage(row) }
        })
    }

    /// `T` has the writer's schema.
    #[inline]
    pub(crate) fn write_typed<T: Unischema>(&mut self, row: &T) -> Result<()> {
        if self.changes_rows() {
            return self.write(&row.to_row());
        }
        self.offer(|this| {
            let (bytes, last) = (this.group.push_typed(row)?, this.group.len - 1);
            if this.forms.has_bounded_times && !times::all_fit(&this.group, last..last + 1) {
                this.group.truncate(last);
                let Value::Struct(values) = row.to_row() else { unreachable!("a row is a struct") };
                return times::check_row(&this.schema, &values);
            }
            this.count_last_row(bytes)
        })
    }

    #[inline]
    fn changes_rows(&self) -> bool {
        self.forms.has_encoded_cells
            || self.forms.has_more_rules
            || !matches!(self.forms.remap, Remap::Nothing)
    }

    /// `accept` takes one row or refuses it.
    #[inline]
    fn offer(&mut self, accept: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.check_usable()?;
        self.offered += 1;
        accept(self).map_err(|error| self.destination.locate(error.in_row(self.offered - 1)))?;
        self.uncommitted += 1;
        if self.unencoded_bytes >= UNENCODED_BYTES && self.unencoded.len() >= exec::cores()
            || self.group_bytes >= self.due_bytes
        {
            self.guard(Self::move_on)?;
        }
        Ok(())
    }

    /// Takes rows that have passed the check of `schema`.
    pub(crate) fn write_table(&mut self, schema: &Schema, table: &Table, rows: Range<usize>) -> Result<()> {
        self.check_usable()?;
        let remap = if *schema == self.schema {
            Remap::Nothing
        } else {
            Remap::new(schema, &self.schema).map_err(|error| self.destination.locate(error))?
        };
        let bytes = table.weight(rows.clone());
        let may_be_refused =
            bytes > MOST_FIELD_BYTES || self.forms.has_bounded_times && !times::all_fit(table, rows.clone());
        if self.changes_rows() || remap != Remap::Nothing || may_be_refused {
            return rows.into_iter().try_for_each(|index| {
                let mut row = table.row(schema, index)?;
                if !self.forms.is_petastorm {
                    table.restore_files(schema, index, &mut row);
                }
                remap.apply(&mut row);
                self.write(&row)
            });
        }
        self.append_in_blocks(rows, bytes, |group, slice| group.extend_from(table, slice))
    }

    pub(crate) fn write_columns(&mut self, given: &GivenColumns<'_>) -> Result<()> {
        self.check_usable()?;
        let (bytes, largest) = given.bytes();
        if given.is_plain()
            && !self.changes_rows()
            && !self.forms.has_bounded_times
            && largest <= MOST_FIELD_BYTES
        {
            return self.append_in_blocks(0..given.len, bytes, |group, slice| given.append_to(group, slice));
        }
        for index in (0..given.len).take_while(|_| self.forms.has_bounded_times) {
            let Value::Struct(values) = given.row(index) else { unreachable!("a row is a struct") };
            times::check_row(&self.schema, &values).map_err(|error| error.in_row(index as u64))?;
        }
        (0..given.len).try_for_each(|index| exec::checkpoint().and_then(|()| self.write(&given.row(index))))
    }

    /// Has `append` add `rows`, which take about `bytes`, so that each row group ends with a whole block.
    fn append_in_blocks(
        &mut self,
        rows: Range<usize>,
        bytes: usize,
        append: impl Fn(&mut Table, Range<usize>),
    ) -> Result<()> {
        let mut start = rows.start;
        while start < rows.end {
            let (step, before) = (rows_within(self.block_bytes(), rows.len(), bytes), self.group.len);
            let slice = start..rows.end.min(start + step - before % step);
            append(&mut self.group, slice.clone());
            self.group_bytes += self.group.weight(before..self.group.len);
            (self.offered, self.uncommitted, start) =
                (self.offered + slice.len() as u64, self.uncommitted + slice.len() as u64, slice.end);
            self.guard(|this| exec::checkpoint().and_then(|()| this.move_on()))?;
        }
        Ok(())
    }

    fn accept_changed(&mut self, row: &Value<'_>) -> Result<()> {
        let mut row = row.borrowed();
        self.forms.remap.apply(&mut row);
        if self.forms.has_more_rules {
            self.forms.target.check(&row)?;
        }
        if !self.forms.has_encoded_cells {
            return self.stage(&row);
        }
        let Value::Struct(values) = &row else { unreachable!("the row was checked") };
        self.unencoded_bytes +=
            check_field_sizes(&self.forms.target, field_sizes(&self.forms.target, values))?;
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
            check_field_sizes(&self.forms.target, sizes).inspect_err(|_| self.group.truncate(last))?;
        }
        self.group_bytes += bytes;
        Ok(())
    }

    fn block_bytes(&self) -> usize {
        block_bytes(self.forms.file.descriptor.num_columns()).min(self.full_bytes / 4)
    }

    /// Encodes the waiting rows if they are enough, and hands over the row group if it is full.
    fn move_on(&mut self) -> Result<()> {
        if self.unencoded_bytes >= UNENCODED_BYTES { self.encode_cells() } else { self.submit_if_full() }
    }

    fn encode_cells(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.unencoded);
        let encoded = exec::map(Work::Compute, &rows, |row| self.forms.encode(row))?;
        self.unencoded_bytes = 0;
        // No row is too large now: each was measured before it was encoded, and a page holds twice the limit.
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
        let group = std::mem::replace(&mut self.group, Table::new(&self.forms.staged));
        match self.take_file().and_then(|file| self.file.insert(file).submit(group))? {
            Some(emptied) => self.group = emptied,
            None => self.group.reserve(&like, 1.125),
        }
        self.group_bytes = 0;
        Ok(())
    }

    fn take_file(&mut self) -> Result<FileWriter> {
        self.file
            .take()
            .map_or_else(|| Ok(FileWriter::new(self.destination.stage()?, &self.forms.file, self.zstd)), Ok)
    }

    /// Whether a file was added.
    pub(crate) fn commit(&mut self, is_last: bool, key: Option<&str>) -> Result<bool> {
        self.check_usable()?;
        let misuse = match key {
            _ if self.forms.is_petastorm && !is_last => {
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
            let columns = this.forms.file.clone();
            let (staged, file) = this.take_file()?.finish(&this.group)?.finish()?;
            let mut publishing = Publishing {
                destination: &mut this.destination,
                schema: &this.schema,
                forms: &mut this.forms,
                file,
                key,
            };
            let was_added = staged.publish(&mut publishing)?;
            this.destination.after_commit();
            if Arc::ptr_eq(&columns, &this.forms.file) {
                this.group.truncate(0);
            } else {
                this.group = Table::new(&this.forms.staged);
            }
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
        self.owner.require("writer")?;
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

impl Drop for Session {
    fn drop(&mut self) {
        if self.owner != Process::current() {
            // The staged file and its threads are the parent's.
            std::mem::forget(self.file.take());
        } else if self.uncommitted > 0 {
            let (rows, noun) =
                (self.uncommitted, if self.uncommitted == 1 { "row was" } else { "rows were" });
            let place = Escaped(&self.describe()).to_string();
            _ = writeln!(
                std::io::stderr(),
                "dtype: {rows} {noun} not written to {place}, since the writer was dropped without `finish`"
            );
        }
    }
}

/// Each column of each group costs a dictionary and a place in the footer.
pub(super) fn default_group_bytes(leaves: usize) -> usize {
    (leaves * (400 << 10)).clamp(8 << 20, 16 << 20).max(leaves * (16 << 10))
}
