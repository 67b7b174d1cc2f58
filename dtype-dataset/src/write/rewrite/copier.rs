//! Writes the rows of some of our files as one file of a schema that may be newer.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::walk::{any_field, change_value};
use dtype_core::{Codec, DType, Field, Kind, Result, Schema, Value, err};

use super::new_rules::{alone, check_new_rules};
use crate::catalog::Catalog;
use crate::order::RowSet;
use crate::parquet::{Compressor, Footer, Node, Output, Piece, SpareBuffers, StoredChunk, Unfinished, group};
use crate::scan::Scan;
use crate::schema::evolution::predecessor;
use crate::schema::{FileSchema, Remap, is_time};
use crate::store::Staged;
use crate::table::{ColumnData, Faults, Pool, Table};
use crate::write::forms::{image_parts, staged_cell};
use crate::write::session::default_group_bytes;
use crate::write::times;

/// A row group is cut if its new columns would take more than this.
const MOST_NEW_BYTES: usize = 32 << 20;

/// Gives the added columns in their stored form, for the first rows of the range: at least one, and perhaps not all.
pub(crate) type AddedRows<'a> = dyn FnMut(&Arc<Catalog>, Range<u64>) -> Result<Table> + 'a;

/// One file to write.
pub(crate) struct Job<'a> {
    /// The positions of the files whose rows it takes.
    pub(crate) files: Range<usize>,
    /// Without it, all rows stay.
    pub(crate) kept: Option<&'a RowSet>,
}

impl Job<'_> {
    pub(crate) fn whole(files: Range<usize>) -> Self {
        Self { files, kept: None }
    }
}

pub(crate) struct Copier<'c> {
    catalog: &'c Arc<Catalog>,
    pub(super) file: FileSchema,
    version: u32,
    /// For each field, the leaf columns in the old files if they can be copied.
    copied: Vec<Option<Range<usize>>>,
    /// Reads the fields that can be copied, for the row groups that cannot.
    unchanged: Option<Scan>,
    /// Reads the other fields, but for the added ones.
    changed: Option<Scan>,
    pool: Arc<Pool>,
    spare: SpareBuffers,
}

impl<'c> Copier<'c> {
    /// The last `added` fields of `stored` are given by the caller. Checks the rows against the rules that are new.
    pub(crate) fn new(
        catalog: &'c Arc<Catalog>,
        stored: &Schema,
        version: u32,
        added: usize,
    ) -> Result<Self> {
        let layout = &catalog.layouts[catalog.files[0].layout];
        let old = layout.stored.as_ref().expect("only our own files are rewritten");
        let (file, old_file) = (FileSchema::new(stored, version)?, FileSchema::new(old, layout.version)?);
        let inherited = &stored.fields()[..stored.fields().len() - added];
        let (mut copied, mut read) = (Vec::<Option<Range<usize>>>::new(), [Vec::new(), Vec::new()]);
        for (field, column) in inherited.iter().zip(file.arrow.fields()) {
            let before = predecessor(old, field);
            let same = before.filter(|&index| {
                let (own, has_times) =
                    (old_file.arrow.field(index), |field: &Field| field.dtype().is_some_and(is_time));
                (own.data_type(), own.is_nullable()) == (column.data_type(), column.is_nullable())
                    && Remap::new(&alone(&old.fields()[index]), &alone(field))
                        .is_ok_and(|remap| remap == Remap::Nothing)
                    && (version == layout.version || !any_field(std::slice::from_ref(field), &has_times))
            });
            copied.push(same.map(|index| leaf_columns(&old_file.nodes[index])));
            read[usize::from(same.is_none())]
                .push(as_cells(field, before.map(|index| &old.fields()[index]))?);
        }
        copied.resize(stored.fields().len(), None);
        check_new_rules(catalog, old, inherited)?;
        let [unchanged, changed] = read.map(|fields: Vec<Field>| {
            (!fields.is_empty())
                .then(|| Schema::new("", fields).and_then(|schema| Scan::new(catalog, &schema)))
                .transpose()
        });
        let (pool, spare) = (Arc::new(Pool::new(0)), SpareBuffers::default());
        Ok(Self { catalog, file, version, copied, unchanged: unchanged?, changed: changed?, pool, spare })
    }

    /// Writes all but the footer. `advance` is told how many of the old rows have been passed.
    pub(crate) fn write(
        &self,
        job: &Job<'_>,
        staged: Box<dyn Staged>,
        mut added: Option<&mut AddedRows<'_>>,
        advance: &dyn Fn(u64),
    ) -> Result<(Box<dyn Staged>, Unfinished)> {
        let catalog = self.catalog;
        let mut out = Groups {
            output: Output::new(staged, self.file.descriptor.clone()),
            copier: self,
            pending: None,
            zstd: None,
        };
        let first = catalog.groups.partition_point(|group| group.file < job.files.start);
        let mut opened = None::<(usize, Box<dyn crate::store::Source>, Footer)>;
        for (index, group) in
            catalog.groups.iter().enumerate().skip(first).take_while(|(_, group)| group.file < job.files.end)
        {
            let is_zstd =
                group.chunks.iter().any(|chunk| chunk.codec == Compressor::Zstd(ZSTD_LEVEL).codec());
            out.zstd = is_zstd.then_some(ZSTD_LEVEL);
            let stored_bytes: u64 = group.chunks.iter().map(|chunk| chunk.uncompressed_bytes).sum();
            let is_large =
                stored_bytes >= out.full_bytes() as u64 / 8 || group.rows.end - group.rows.start >= 1 << 16;
            let mut start = group.rows.start;
            while start < group.rows.end {
                let (end, new) = self.new_columns(index, start..group.rows.end, added.as_deref_mut())?;
                let kept = job.kept.map_or_else(
                    || std::iter::once(start..end).collect(),
                    |kept| Vec::from_iter(kept.runs_within(start..end)),
                );
                if kept == std::slice::from_ref(&group.rows) && (is_large || job.files.len() == 1) {
                    let file = &catalog.files[group.file];
                    let locate = |error: dtype_core::Error| error.in_file(catalog.describe(file));
                    opened.take_if(|(position, ..)| *position != group.file);
                    if opened.is_none() {
                        let source = catalog.store.open(&file.entry).map_err(locate)?;
                        let footer =
                            Footer::read(&*source, file.entry.size, &catalog.limits).map_err(locate)?;
                        opened = Some((group.file, source, footer));
                    }
                    let (_, source, footer) = opened.as_ref().expect("it was just opened");
                    let position = index - catalog.groups.partition_point(|other| other.file < group.file);
                    let metadata =
                        footer.metadata.row_groups().iter().filter(|own| own.num_rows() > 0).nth(position);
                    let metadata = metadata.ok_or_else(|| {
                        locate(err!(Io, "the file was changed after the dataset was opened"))
                    })?;
                    out.copy(&new, |leaf| StoredChunk {
                        file: &**source,
                        chunk: &group.chunks[leaf],
                        metadata: metadata.column(leaf),
                    })
                    .map_err(locate)?;
                } else if !kept.is_empty() {
                    let old = self.load(self.unchanged.as_ref(), &kept)?;
                    out.gather(self.interleave(old, new))?;
                }
                advance(end - start);
                start = end;
            }
        }
        out.flush()?;
        out.output.finish()
    }

    /// The columns that cannot be copied, for as many of the first of `rows` as memory allows, and where those end.
    fn new_columns(
        &self,
        group: usize,
        rows: Range<u64>,
        added: Option<&mut AddedRows<'_>>,
    ) -> Result<(u64, Table)> {
        let most = self
            .changed
            .as_ref()
            .map_or(u64::MAX, |scan| (MOST_NEW_BYTES / scan.row_bytes(group)).max(1) as u64);
        let (mut end, mut given) = (rows.end.min(rows.start.saturating_add(most)), None::<Table>);
        if let Some(added) = added {
            let mut table = added(self.catalog, rows.start..end)?;
            while rows.start + (table.len as u64) < end && table.weight(0..table.len) < MOST_NEW_BYTES {
                table.append(&added(self.catalog, rows.start + table.len as u64..end)?)?;
            }
            (end, given) = (rows.start + table.len as u64, Some(table));
        }
        let mut table = self.load(self.changed.as_ref(), std::slice::from_ref(&(rows.start..end)))?;
        if let Some(schema) = self
            .changed
            .as_ref()
            .map(Scan::stored_schema)
            .filter(|_| self.version > 1 && !times::all_fit(&table, 0..table.len))
        {
            for (index, row) in (rows.start..end).enumerate() {
                let Value::Struct(values) = table.row(schema, index)? else {
                    unreachable!("a row is a struct")
                };
                times::check_row(schema, &values).map_err(|error| self.catalog.locate(error, row))?;
            }
        }
        table.columns.extend(given.iter_mut().flat_map(|given| given.columns.drain(..)));
        Ok((end, table))
    }

    fn load(&self, scan: Option<&Scan>, rows: &[Range<u64>]) -> Result<Table> {
        crate::exec::checkpoint()?;
        let Some(scan) = scan else {
            return Ok(Table::from_columns(
                rows.iter().map(|run| (run.end - run.start) as usize).sum(),
                Vec::new(),
            ));
        };
        let mut faults = Faults::new();
        let table = scan.load(rows, &self.pool, &mut faults)?;
        faults.into_iter().next().map_or(Ok(table), |(position, error)| {
            let row = rows.iter().cloned().flatten().nth(position).unwrap_or(rows[0].start);
            Err(self.catalog.locate(error, row))
        })
    }

    /// All columns, in the order of the new schema.
    fn interleave(&self, mut old: Table, mut new: Table) -> Table {
        let (len, mut old, mut new) = (old.len, old.columns.drain(..), new.columns.drain(..));
        let columns =
            self.copied.iter().filter_map(|copied| if copied.is_some() { old.next() } else { new.next() });
        Table::from_columns(len, columns.collect::<Vec<ColumnData>>())
    }
}

/// A file does not say at which level it was compressed.
const ZSTD_LEVEL: i32 = 3;

/// The row groups of the new file.
struct Groups<'a> {
    output: Output,
    copier: &'a Copier<'a>,
    /// Decoded rows that wait for more, and their bytes.
    pending: Option<(Table, usize)>,
    zstd: Option<i32>,
}

impl Groups<'_> {
    fn full_bytes(&self) -> usize {
        default_group_bytes(self.copier.file.descriptor.num_columns())
    }

    fn gather(&mut self, more: Table) -> Result<()> {
        let bytes = more.weight(0..more.len);
        match &mut self.pending {
            Some((table, before)) => table.append(&more).map(|()| *before += bytes)?,
            None => self.pending = Some((more, bytes)),
        }
        if self.pending.as_ref().is_some_and(|(_, bytes)| *bytes >= self.full_bytes() * 3 / 4) {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        let (Some((table, _)), Copier { file, spare, .. }) = (self.pending.take(), self.copier) else {
            return Ok(());
        };
        self.output.append(group::encode(&table, &file.nodes, self.zstd, spare)?, &table, spare)
    }

    /// Writes a row group of the columns `new`, and of the old chunks that `stored` gives by their position.
    fn copy<'f>(&mut self, new: &Table, stored: impl Fn(usize) -> StoredChunk<'f>) -> Result<()> {
        self.flush()?;
        let Copier { file, copied, spare, .. } = self.copier;
        let fields = || file.nodes.iter().zip(copied);
        let nodes =
            Vec::from_iter(fields().filter(|(_, copied)| copied.is_none()).map(|(node, _)| node.clone()));
        let (mut encoded, mut pieces) =
            (group::encode(new, &nodes, self.zstd, spare)?.chunks.into_iter(), Vec::new());
        for (node, copied) in fields() {
            match copied {
                Some(leaves) => pieces.extend(leaves.clone().map(&stored).map(Piece::Copied)),
                None => pieces.extend(
                    encoded.by_ref().take(leaf_columns(node).len()).map(Box::new).map(Piece::Encoded),
                ),
            }
        }
        self.output.append_pieces(pieces, new, spare)
    }
}

fn leaf_columns(node: &Node) -> Range<usize> {
    let mut columns = Vec::new();
    node.each_leaf(&mut |leaf| columns.push(leaf.column));
    columns[0]..columns[0] + columns.len()
}

/// The field that reads `field` in its stored form, with no cell decoded. `before` is that field in the old schema.
fn as_cells(field: &Field, before: Option<&Field>) -> Result<Field> {
    let mut default = field.default_value().filter(|_| before.is_none());
    default.iter_mut().try_for_each(|value| change_value(field.ty(), value, &staged_cell))?;
    let own = field.clone().with_default(None);
    let cells = match (field.item().kind(), before.map(|before| before.item().kind())) {
        (Kind::Struct(inner), old) => {
            let before = |field| {
                if let Some(Kind::Struct(old)) = old {
                    predecessor(old, field).map(|index| &old.fields()[index])
                } else {
                    None
                }
            };
            let fields = inner.fields().iter().map(|field| as_cells(field, before(field)));
            own.with_item(Field::structure(
                "",
                Schema::new(inner.name(), fields.collect::<Result<Vec<_>>>()?)?,
            ))
        }
        _ if field.codec().is_image() => own.with_item(image_parts()),
        // A load leaves the cells of a stored column as they are.
        _ if field.codec() == Codec::Native || before.is_some() => own,
        _ => own.with_item(Field::scalar("", DType::Bytes)),
    };
    Ok(cells.with_default(default))
}
