//! What a reader has been told about one dataset.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Axis, DType, Field, Result, Schema, err};

use super::by_row::ByRow;
use super::change::{Change, Step};
use crate::catalog::Catalog;
use crate::order::{GroupSize, LeafSize, RowSet, fixed_row_bytes};
use crate::scan::Scan;

const PAD_SUFFIX: &str = "_is_pad";
const MOST_OFFSETS: usize = 1 << 16;

#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) scan: Arc<Scan>,
    pub(crate) steps: Vec<Step>,
    /// The rows that passed all filters.
    pub(crate) rows: Arc<RowSet>,
    /// The rows at which a `within` key changes.
    pub(crate) breaks: Option<Arc<RowSet>>,
    /// The splits that these rows have gone through, the latest last.
    pub(crate) sides: Vec<Side>,
    /// The rows of a window, and the stride.
    pub(crate) windows: Option<(u64, u64)>,
    /// By field.
    pub(crate) offsets: Vec<(String, Arc<[i64]>)>,
    pub(crate) weighting: Option<Weighting>,
    /// The items of a weighted epoch, if not as many as there are units.
    pub(crate) draws: Option<u64>,
    /// What rows are packed or grouped by.
    pub(crate) lengths: Option<ByRow<u32>>,
}

/// One side of a split: the rows whose key has a hash in `hashes`, as a fraction of all hashes.
#[derive(Clone)]
pub(crate) struct Side {
    pub(crate) key: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) hashes: Range<f64>,
}

#[derive(Clone)]
pub(crate) enum Weighting {
    Given(ByRow<f64>),
    /// A number for each distinct key.
    Balanced(ByRow<u32>),
}

impl Source {
    pub(crate) fn new(catalog: &Arc<Catalog>, schema: &Schema) -> Result<Self> {
        Ok(Self {
            scan: Arc::new(Scan::new(catalog, schema)?),
            steps: Vec::new(),
            rows: Arc::new(RowSet::all(catalog.rows())),
            breaks: None,
            sides: Vec::new(),
            windows: None,
            offsets: Vec::new(),
            weighting: None,
            draws: None,
            lengths: None,
        })
    }

    /// The schema of a row once the workers have changed it.
    pub(crate) fn row_schema(&self) -> &Arc<Schema> {
        self.steps.last().map_or(&self.scan.schema, |step| &step.after)
    }

    pub(super) fn offsets_of(&self, field: &str) -> Option<&Arc<[i64]>> {
        self.offsets.iter().find(|(name, _)| name == field).map(|(_, offsets)| offsets)
    }

    pub(crate) fn add_offsets(
        &mut self,
        field: String,
        offsets: impl IntoIterator<Item = i64>,
    ) -> Result<()> {
        self.scan.schema.require(&field)?;
        let offsets = Arc::from_iter(offsets.into_iter().take(MOST_OFFSETS + 1));
        if self.offsets_of(&field).is_some() || !(1..=MOST_OFFSETS).contains(&offsets.len()) {
            return Err(err!(Usage, "expected one list of 1 to 65,536 offsets").in_field(&field));
        }
        self.offsets.push((field, offsets));
        self.check()
    }

    /// The schema of a unit. A field with offsets is a list of its frames, and its marks come after all fields.
    pub(super) fn schema(&self) -> Result<Arc<Schema>> {
        let row = self.row_schema();
        if self.offsets.is_empty() {
            return Ok(row.clone());
        }
        let (mut fields, mut marks) = (row.fields().to_vec(), Vec::new());
        for field in &mut fields {
            let Some(frames) = self.offsets_of(field.name()).map(|offsets| offsets.len()) else { continue };
            marks.push(Field::tensor(
                format!("{}{PAD_SUFFIX}", field.name()),
                DType::Bool,
                [frames].into_iter().collect(),
            ));
            // A named axis may have another size in each frame.
            *field = field.clone().without_axis_names().with_default(None).list(Axis::Fixed(frames));
        }
        Schema::new(row.name(), fields.into_iter().chain(marks)).map(Arc::new)
    }

    /// The same source, with the files read as `schema` and then changed by `changes`.
    pub(super) fn reread(&self, schema: &Schema, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let is_same = *schema == *self.scan.schema;
        let scan = if is_same { self.scan.clone() } else { Arc::new(Scan::new(&self.scan.catalog, schema)?) };
        let mut source = Self { scan, steps: Vec::new(), ..self.clone() };
        for change in changes {
            source.steps.push(Step::new(change, source.row_schema().clone())?);
        }
        Ok(source)
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change> {
        self.steps.iter().map(|step| step.change.clone())
    }

    /// The same source with the files' `field` read as another type.
    pub(super) fn with_field(&self, field: Field) -> Result<Self> {
        let mut fields = self.scan.schema.fields().to_vec();
        let index = self.scan.schema.require(field.name())?;
        fields[index] = field;
        self.reread(&Schema::new(self.scan.schema.name(), fields)?, self.changes())
    }

    pub(crate) fn changed(&self, change: Change) -> Result<Self> {
        let mut changes = Vec::from_iter(self.changes());
        #[cfg(feature = "image")]
        if let Change::PrepareImages { field: name, .. } = &change
            && changes.iter().all(|earlier| earlier.field() != Some(name))
        {
            // The change decodes each file just before it is resized, so that no full image is kept.
            let field = &self.scan.schema.fields()[self.scan.schema.require(name)?];
            let encoded = field
                .codec()
                .is_image()
                .then(|| field.clone().with_codec(dtype_core::Codec::Image).keep_encoded(true));
            let source = encoded.and_then(|field| self.with_field(field).ok());
            changes.insert(0, change);
            return self.reread(&source.as_ref().unwrap_or(self).scan.schema, changes);
        }
        changes.push(change);
        self.reread(&self.scan.schema, changes)
    }

    /// The same source with only these fields. A field read at row offsets, such as an action chunk, keeps its `_is_pad` mask.
    pub(crate) fn select(&self, names: &[&str]) -> Result<Self> {
        let is_mark = |name: &str| {
            name.strip_suffix(PAD_SUFFIX)
                .is_some_and(|field| names.contains(&field) && self.offsets_of(field).is_some())
        };
        let names = Vec::from_iter(names.iter().copied().filter(|name| !is_mark(name)));
        let changes = self.changes().filter(|change| change.field().is_none_or(|name| names.contains(&name)));
        let mut source = self.reread(&self.scan.schema.select(&names)?, changes)?;
        source.offsets.retain(|(name, _)| names.contains(&&**name));
        Ok(source)
    }

    /// The same rows, each on its own, read as `schema`.
    pub(crate) fn project(&self, schema: &Schema) -> Result<Self> {
        Ok(Self { rows: self.rows.clone(), ..Self::new(&self.scan.catalog, schema)? })
    }

    /// Fails on settings that do not go together.
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self { windows: Some(_), offsets, .. } if !offsets.is_empty() => {
                Err(err!(Usage, "use either `windows` or `offsets`"))
            }
            Self { draws: Some(_), weighting: None, .. } => {
                Err(err!(Usage, "only rows with `weights` or `balance` are drawn"))
            }
            _ => Ok(()),
        }
    }

    /// The same source over only these of the dataset's files.
    pub(super) fn restricted(&self, files: &[usize]) -> Result<Self> {
        let catalog = &self.scan.catalog;
        let groups = catalog.groups.iter().filter(|group| files.binary_search(&group.file).is_ok());
        let kept = Vec::from_iter(groups.map(|group| group.rows.clone()));
        Ok(Self {
            scan: Arc::new(Scan::new(&Arc::new(catalog.only(files)?), &self.scan.schema)?),
            rows: Arc::new(self.rows.restricted(&kept)),
            breaks: self.breaks.as_ref().map(|breaks| Arc::new(breaks.restricted(&kept))),
            weighting: self.weighting.as_ref().map(|weighting| match weighting {
                Weighting::Given(weights) => Weighting::Given(weights.restricted(&kept)),
                Weighting::Balanced(classes) => Weighting::Balanced(classes.restricted(&kept)),
            }),
            lengths: self.lengths.as_ref().map(|lengths| lengths.restricted(&kept)),
            ..self.clone()
        })
    }
}

/// What the order knows of the row groups that `scan` reads.
pub(super) fn group_sizes(scan: &Scan) -> impl Iterator<Item = GroupSize> {
    let fixed_bytes = fixed_row_bytes(scan.stored_schema());
    scan.catalog.groups.iter().enumerate().map(move |(index, group)| {
        let leaves = scan.leaves(index).map(|(reader, chunk)| LeafSize {
            element_bytes: reader.leaf.dtype.size(),
            num_values: chunk.num_values,
            uncompressed_bytes: chunk.uncompressed_bytes,
            rank: reader.spec.lists.len(),
            is_repeated: reader.spec.max_rep() > 0,
            indexed: chunk.index.is_some(),
            pages: (!scan.is_ours(index)).then_some(chunk.pages.into()),
        });
        GroupSize::new(group.rows.clone(), leaves, fixed_bytes)
    })
}
