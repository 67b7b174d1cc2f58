//! From chosen rows of a dataset to checked columns.
//!
//! [`bind`] ties the wanted schema to each file's leaf columns. Their decoded cells are nested into columns
//! by [`assemble`], and get the wanted types from [`convert`]. [`finish`] then decodes encoded cells, and
//! checks what spans several fields.

pub(crate) mod arrow;
mod assemble;
mod bind;
mod convert;
mod finish;
mod shaped;
mod unstored;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use dtype_core::walk::any_field;
use dtype_core::{Codec, Error, Field, Kind, Locate, Result, Schema};

use self::assemble::Assembler;
use self::bind::{Binding, filler};
use self::finish::{Finisher, is_encoded};
use crate::catalog::{Catalog, DataFile, Group};
use crate::exec::{PerProcess, lock};
use crate::parquet::{Caches, Chunk, ChunkSource, LeafReader, LeafRows, Scratch};
use crate::schema::Fit;
use crate::store::Source;
use crate::table::{Faults, Pool, Table};

pub(crate) struct Scan {
    pub(crate) catalog: Arc<Catalog>,
    /// As the user asked for it.
    pub(crate) schema: Arc<Schema>,
    fit: Fit,
    /// By layout; `None` for one that no file has.
    bindings: Vec<Option<Binding>>,
    /// The most leaf columns that a read of one file touches.
    most_leaves: usize,
    kept: PerProcess<Kept>,
    /// The bytes that each row takes whatever the files hold, as stored and as decoded.
    least_row_bytes: [usize; 2],
    pub(crate) has_encoded_cells: bool,
    /// Some cells or strings decode to a size that neither the schema nor the footers tell.
    inflates: bool,
    /// What decoded rows have taken lately.
    seen_row_bytes: AtomicUsize,
}

/// What one read leaves for the next.
struct Kept {
    caches: Caches,
    scratch: Mutex<Vec<Scratch>>,
}

/// The wanted rows of one row group, counted within it.
pub(super) struct Part {
    pub(super) group: usize,
    pub(super) rows: Vec<Range<u64>>,
    pub(super) len: usize,
}

impl Scan {
    pub(crate) fn new(catalog: &Arc<Catalog>, schema: &Schema) -> Result<Self> {
        let fit = catalog.columns.fit(schema).map_err(|error| error.in_file(catalog.store.describe("")))?;
        let least_row_bytes = [&fit.stored, &fit.decoded].map(|schema| fixed_bytes(schema.fields()));
        catalog
            .limits
            .check_decoded("one row", least_row_bytes[1] as u64)
            .map_err(|error| error.in_file(catalog.store.describe("")))?;

        let largest_file = catalog.files.iter().map(|file| file.entry.size).max().unwrap_or(0);
        let mut bindings: Vec<_> = catalog.layouts.iter().map(|_| None).collect();
        for file in &catalog.files {
            let locate = |error: Error| error.in_file(catalog.describe(file));
            if bindings[file.layout].is_none() {
                if !file.sealed {
                    catalog
                        .limits
                        .check_inflated("one row", largest_file, least_row_bytes[0] as u64)
                        .map_err(locate)?;
                }
                let binding =
                    Binding::new(&fit.stored, &catalog.layouts[file.layout].nodes).map_err(locate)?;
                let absent = fit.stored.fields().iter().zip(&binding.fields).filter(|(field, bound)| {
                    bound.is_none()
                        && !catalog.columns.untyped.contains(field.name())
                        && !file.implies(field.name())
                });
                Error::all(
                    absent.filter_map(|(field, _)| {
                        filler(field).err().map(|error| error.in_field(field.name()))
                    }),
                )
                .map_err(locate)?;
                bindings[file.layout] = Some(binding);
            }
        }
        let most_leaves = bindings.iter().flatten().map(|binding| binding.leaves.len()).max().unwrap_or(0);
        let has_encoded_cells = has_encoded_cells(fit.decoded.fields(), fit.stored.fields());
        let decodes = |field: &Field| field.codec() != Codec::Native && !field.stays_encoded();
        let hides_size = |group: &Group| {
            let mut leaves =
                bindings[catalog.files[group.file].layout].iter().flat_map(|binding| &binding.leaves);
            leaves.any(|reader| group.chunks[reader.leaf.column].hides_size)
        };
        Ok(Self {
            catalog: catalog.clone(),
            schema: Arc::new(schema.clone()),
            has_encoded_cells,
            inflates: has_encoded_cells && any_field(fit.decoded.fields(), &decodes)
                || catalog.groups.iter().any(hides_size),
            seen_row_bytes: AtomicUsize::new(0),
            fit,
            bindings,
            most_leaves,
            kept: PerProcess::new(),
            least_row_bytes,
        })
    }

    fn file(&self, group: usize) -> &DataFile {
        &self.catalog.files[self.catalog.groups[group].file]
    }

    fn binding(&self, group: usize) -> &Binding {
        self.bindings[self.file(group).layout].as_ref().expect("every file's layout is bound")
    }

    /// The schema of the tables that [`load`](Self::load) gives.
    pub(crate) fn stored_schema(&self) -> &Schema {
        &self.fit.stored
    }

    /// The leaf columns that a read of `group` touches, each with its chunk.
    pub(crate) fn leaves(&self, group: usize) -> impl ExactSizeIterator<Item = (&LeafReader, &Chunk)> {
        let chunks = &self.catalog.groups[group].chunks;
        self.binding(group).leaves.iter().map(|reader| (reader, &chunks[reader.leaf.column]))
    }

    /// Whether we wrote `group`.
    pub(crate) fn is_ours(&self, group: usize) -> bool {
        self.file(group).sealed
    }

    /// Whether a row of `group` is so large that it has its pages to itself, and they are near.
    pub(crate) fn has_page_per_row(&self, group: usize) -> bool {
        self.is_ours(group)
            && !self.catalog.store.profile().has_latency
            && self.row_bytes(group) > (64 << 10) * self.leaves(group).len().div_ceil(4)
    }

    /// About how many bytes a row of `group` takes once loaded.
    pub(crate) fn row_bytes(&self, group: usize) -> usize {
        let Group { rows, .. } = &self.catalog.groups[group];
        let bytes = self.binding(group).leaves.iter().map(|reader| {
            let shapes = 8
                * (reader.spec.lists.len() as u64 + 1)
                * u64::from(reader.spec.max_rep() > 0 || reader.leaf.dtype.size().is_none());
            self.value_bytes(group, reader).div_ceil(rows.end - rows.start).saturating_add(shapes)
        });
        (bytes.fold(0, u64::saturating_add).min(1 << 40) as usize).max(self.least_row_bytes[0]).max(1)
    }

    /// About how many bytes a row of `row_bytes` takes once its cells are decoded.
    pub(crate) fn decoded_bytes(&self, row_bytes: usize) -> usize {
        row_bytes.max(self.least_row_bytes[1]).max(match self.seen_row_bytes.load(Ordering::Relaxed) {
            // A mask can be a thousand times its cell, so jobs stay small until one has shown the size.
            0 if self.inflates => 1 << 20,
            seen => seen,
        })
    }

    fn value_bytes(&self, group: usize, reader: &LeafReader) -> u64 {
        let chunk = &self.catalog.groups[group].chunks[reader.leaf.column];
        let size = reader.leaf.dtype.size();
        size.map_or(chunk.uncompressed_bytes, |size| chunk.num_values.saturating_mul(size as u64))
    }

    /// Reads `rows`, and leaves codec cells as bytes. It is fastest if they ascend and do not touch.
    pub(crate) fn load(&self, rows: &[Range<u64>], pool: &Arc<Pool>, faults: &mut Faults) -> Result<Table> {
        let kept =
            self.kept.get(|| Kept { caches: Caches::new(self.most_leaves), scratch: Mutex::default() });
        let scratch = lock(&kept.scratch).pop();
        let mut scratch = scratch.unwrap_or_default();
        let mut table: Option<Table> = None;
        for parts in self
            .split(rows)
            .chunk_by(|left, right| self.file(left.group).layout == self.file(right.group).layout)
        {
            let mut found = Faults::new();
            let mut more = self.load_parts(parts, &kept.caches, &mut scratch, pool, &mut found)?;
            more.pool = Arc::downgrade(pool);
            let before = table.as_ref().map_or(0, |table| table.len);
            faults.extend(found.into_iter().map(|(row, error)| (before + row, error)));
            match &mut table {
                Some(table) => table
                    .append(&more)
                    .map_err(|error| error.in_file(self.catalog.describe(self.file(parts[0].group))))?,
                None => table = Some(more),
            }
        }
        let mut idle = lock(&kept.scratch);
        if idle.is_empty() || scratch.weight() < 8 << 20 {
            idle.push(scratch);
        }
        Ok(table.unwrap_or_else(|| Table::new(&self.fit.stored)))
    }

    /// Decodes the cells of a loaded table, and checks its named axes. With `goes_on`, no bad cell ends the read.
    pub(crate) fn finish(
        &self,
        table: &mut Table,
        pool: &Pool,
        faults: &mut Faults,
        goes_on: bool,
    ) -> Result<()> {
        Finisher { limits: &self.catalog.limits, pool, goes_on }.table(
            &self.schema,
            &self.fit,
            table,
            faults,
        )?;
        if self.inflates {
            let before = self.seen_row_bytes.load(Ordering::Relaxed);
            self.seen_row_bytes.store(
                (table.weight(0..table.len) / table.len.max(1)).max(before - before / 8).max(1),
                Ordering::Relaxed,
            );
        }
        Ok(())
    }

    fn split(&self, rows: &[Range<u64>]) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        for mut rows in rows.iter().cloned() {
            while !rows.is_empty() {
                let goes_on = |part: &Part| {
                    let group = &self.catalog.groups[part.group].rows;
                    part.rows
                        .last()
                        .is_some_and(|last| (group.start + last.end + 1..group.end).contains(&rows.start))
                };
                if !parts.last().is_some_and(goes_on) {
                    parts.push(Part { group: self.catalog.group_of(rows.start), rows: Vec::new(), len: 0 });
                }
                let part = parts.last_mut().expect("one was just pushed");
                let group = &self.catalog.groups[part.group].rows;
                let end = rows.end.min(group.end);
                part.rows.push(rows.start - group.start..end - group.start);
                part.len += (end - rows.start) as usize;
                rows.start = end;
            }
        }
        parts
    }

    /// All `parts` have one layout.
    fn load_parts(
        &self,
        parts: &[Part],
        caches: &Caches,
        scratch: &mut Scratch,
        pool: &Pool,
        faults: &mut Faults,
    ) -> Result<Table> {
        let binding = self.binding(parts[0].group);
        let start = |reader: &LeafReader| {
            let share = |part: &Part| {
                let rows = &self.catalog.groups[part.group].rows;
                // A null of fixed shape is not stored, but will need its room.
                (self.value_bytes(part.group, reader).div_ceil(rows.end - rows.start) as usize)
                    .max(reader.least_row_bytes().min(self.least_row_bytes[0]))
                    .saturating_mul(part.len)
            };
            let mut rows = reader.empty();
            rows.values.bytes =
                pool.take(reader.leaf.dtype, parts.iter().map(share).fold(0, usize::saturating_add));
            rows
        };
        let mut leaves: Vec<_> = binding.leaves.iter().map(start).collect();
        for parts in parts.chunk_by(|left, right| {
            self.catalog.groups[left.group].file == self.catalog.groups[right.group].file
        }) {
            let file = self.file(parts[0].group);
            if !leaves.is_empty() {
                self.read_file(file, parts, caches, scratch, &mut leaves)
                    .map_err(|error| error.in_file(self.catalog.describe(file)))?;
            }
        }

        let len = parts.iter().map(|part| part.len).sum();
        Assembler { readers: &binding.leaves, leaves, pool }
            .table(&self.fit.stored, binding, len, faults, |field, faults| {
                unstored::column(&self.catalog, field, parts, faults)
            })
            .map_err(|error| error.in_file(self.catalog.describe(self.file(parts[0].group))))
    }

    /// Fetches first all indexes and then all pages at once, so that a network is waited for twice.
    fn read_file(
        &self,
        file: &DataFile,
        parts: &[Part],
        caches: &Caches,
        scratch: &mut Scratch,
        leaves: &mut [LeafRows],
    ) -> Result<()> {
        let readers = &self.binding(parts[0].group).leaves;
        let chunks = || {
            parts.iter().flat_map(|part| {
                readers.iter().enumerate().map(move |(position, reader)| (part, position, reader))
            })
        };
        let mut source = self.catalog.store.open(&file.entry)?;
        let has_latency = self.catalog.store.profile().has_latency;
        if has_latency {
            let unknown = chunks().filter(|(part, _, reader)| {
                !caches.indexes.contains((part.group, reader.leaf.column as u64))
            });
            let indexes = unknown.filter_map(|(part, _, reader)| {
                self.catalog.groups[part.group].chunks[reader.leaf.column].index.clone()
            });
            source.prefetch(&Vec::from_iter(indexes))?;
        }
        let indexes = chunks().map(|(part, position, reader)| {
            reader.index(&self.chunk(&*source, caches, part, position), caches).in_field(&reader.column)
        });
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        // The system reads ahead only in order, so announce the pages of a remote or scattered read.
        if has_latency || parts.len() > 2 || parts.iter().any(|part| part.rows.len() > 1) {
            let mut bytes = Vec::new();
            chunks().zip(&indexes).for_each(|((part, position, reader), index)| {
                reader.plan(part.group, index, &part.rows, (caches, &caches.memos[position]), &mut bytes)
            });
            source.prefetch(&bytes)?;
        }
        parts.iter().zip(indexes.chunks(readers.len())).try_for_each(|(part, indexes)| {
            let mut read = |position: usize| {
                let (reader, chunk) = (&readers[position], self.chunk(&*source, caches, part, position));
                reader
                    .read(&chunk, &indexes[position], &part.rows, caches, scratch, &mut leaves[position])
                    .in_field(&reader.column)
            };
            // Neighbouring jobs share pages and dictionaries. A column that another is reading comes
            // last, when those are ready and need not be waited for.
            let mut later = Vec::new();
            for position in 0..readers.len() {
                match caches.memos[position].in_use.try_lock() {
                    Ok(_in_use) => read(position)?,
                    Err(_) => later.push(position),
                }
            }
            later.into_iter().try_for_each(read)
        })
    }

    fn chunk<'a>(
        &'a self,
        source: &'a dyn Source,
        caches: &'a Caches,
        part: &Part,
        position: usize,
    ) -> ChunkSource<'a> {
        let reader = &self.binding(part.group).leaves[position];
        let Group { chunks, rows, .. } = &self.catalog.groups[part.group];
        let DataFile { sealed, layout, .. } = *self.file(part.group);
        let (memo, chunk, rows) =
            (&caches.memos[position], &chunks[reader.leaf.column], rows.end - rows.start);
        ChunkSource {
            layout,
            memo,
            source,
            chunk,
            group: part.group,
            rows,
            sealed,
            limits: &self.catalog.limits,
        }
    }
}

fn has_encoded_cells(fields: &[Field], stored: &[Field]) -> bool {
    fields.iter().zip(stored).any(|(field, stored)| match (field.item().kind(), stored.item().kind()) {
        (Kind::Struct(schema), Kind::Struct(stored)) => has_encoded_cells(schema.fields(), stored.fields()),
        _ => is_encoded(field, stored),
    })
}

/// The bytes of a row's tensors of fixed shape, which even a null takes.
fn fixed_bytes(fields: &[Field]) -> usize {
    let bytes = fields.iter().map(|field| match field.ty().kind() {
        Kind::Tensor { dtype, shape } if !field.stays_encoded() => shape
            .sizes()
            .map_or(0, |sizes| sizes.into_iter().fold(dtype.size().unwrap_or(8), usize::saturating_mul)),
        Kind::Struct(schema) => fixed_bytes(schema.fields()),
        _ => 0,
    });
    bytes.fold(0, usize::saturating_add)
}
