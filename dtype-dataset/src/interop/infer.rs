//! The narrowest field that is sure to hold every value of another tool's column.

use dtype_core::rules::{MAX_RANK, MAX_STRUCT_DEPTH};
use dtype_core::{Axis, Codec, DType, Error, ErrorKind, Field, Locate, Result, Schema, TimeUnit, err};
use parquet::basic::Type as ParquetType;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value as Json;

use super::import::ArrowLeaf;
use super::{huggingface, version_in};
use crate::parquet::{INT96_MICROS, Leaf, Node, NodeKind, Physical, TensorExtension};
use crate::schema::{is_known_zone, null_type};

/// What the statistics of some files prove about each of their leaf columns. The default proves nothing.
#[derive(Default)]
pub(crate) struct Facts(Vec<LeafFacts>);

#[derive(Clone)]
struct LeafFacts {
    /// Whether each definition level may occur.
    levels: Vec<bool>,
    may_be_negative: bool,
    /// How many values there are, and in how many rows or lists. It tells the rank of a list of sizes.
    values_in_lists: [u64; 2],
    /// Spark's `INT96` timestamps count microseconds in UTC, and go beyond the range of nanoseconds.
    from_spark: bool,
    /// Spark wrote the column with its legacy calendar, which is Julian for old dates.
    old_calendar: bool,
}

const UNKNOWN: LeafFacts = LeafFacts {
    levels: Vec::new(),
    may_be_negative: true,
    values_in_lists: [0; 2],
    from_spark: false,
    old_calendar: false,
};

impl Facts {
    pub(crate) fn of(metadata: &ParquetMetaData) -> Self {
        let file = metadata.file_metadata();
        let notes = || file.key_value_metadata().into_iter().flatten();
        let note = |key: &str| notes().find(|note| note.key.strip_prefix("org.apache.spark.") == Some(key));
        let from_spark = notes().any(|note| note.key.starts_with("org.apache.spark"));
        let spark_version = note("version").and_then(|note| note.value.as_deref()).map_or((0, 0), version_in);
        let leaves = file.schema_descr().columns().iter().enumerate().map(|(index, column)| {
            let is_int96 = column.physical_type() == ParquetType::INT96;
            let (legacy_key, modern_since) =
                if is_int96 { ("legacyINT96", (3, 1)) } else { ("legacyDateTime", (3, 0)) };
            let mut facts = LeafFacts {
                levels: vec![false; column.max_def_level().max(0) as usize + 1],
                may_be_negative: false,
                values_in_lists: [0; 2],
                from_spark,
                old_calendar: from_spark && (spark_version < modern_since || note(legacy_key).is_some()),
            };
            let counted = CountedNulls::of(file.created_by().unwrap_or(""), column);
            let groups = metadata.row_groups().iter().filter(|group| group.num_rows() > 0);
            for group in groups {
                group
                    .columns()
                    .get(index)
                    .into_iter()
                    .for_each(|chunk| facts.add(chunk, group.num_rows(), counted));
            }
            facts
        });
        Self(leaves.collect())
    }

    /// For Arrow arrays.
    pub(crate) fn of_arrays(leaves: &[ArrowLeaf]) -> Self {
        let facts = |leaf: &ArrowLeaf| LeafFacts {
            levels: leaf.levels(),
            values_in_lists: leaf.values_in_lists(),
            ..UNKNOWN
        };
        Self(leaves.iter().map(facts).collect())
    }

    /// Adds the facts of more files with the same columns.
    pub(crate) fn join(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.levels.iter_mut().zip(theirs.levels).for_each(|(ours, theirs)| *ours |= theirs);
            ours.may_be_negative |= theirs.may_be_negative;
            ours.values_in_lists =
                [0, 1].map(|count| ours.values_in_lists[count].saturating_add(theirs.values_in_lists[count]));
            ours.from_spark &= theirs.from_spark;
            ours.old_calendar |= theirs.old_calendar;
        }
    }

    fn of_leaf(&self, leaf: &Leaf) -> &LeafFacts {
        static NOTHING: LeafFacts = UNKNOWN;
        self.0.get(leaf.column).unwrap_or(&NOTHING)
    }

    fn may_have(&self, leaf: &Leaf, def: u8) -> bool {
        self.of_leaf(leaf).levels.get(usize::from(def)).is_none_or(|may_occur| *may_occur)
    }

    fn may_be_null(&self, node: &Node) -> bool {
        let mut possible = node.nullable;
        node.each_leaf(&mut |leaf| possible = possible && self.may_have(leaf, node.def - 1));
        possible
    }

    /// The length of each list of `node`, if they can all have the same.
    fn list_len(&self, node: &Node) -> Option<usize> {
        let NodeKind::List { item, .. } = &node.kind else { return None };
        let NodeKind::Leaf(leaf) = &item.kind else { return None };
        let [values, lists] = self.of_leaf(leaf).values_in_lists;
        (values.checked_rem(lists)? == 0).then(|| (values / lists) as usize)
    }

    fn may_have_values(&self, node: &Node) -> bool {
        matches!(&node.kind, NodeKind::Leaf(leaf) if self.may_have(leaf, node.def))
    }
}

/// Which nulls a writer's `null_count` can be trusted to include.
#[derive(Clone, Copy, PartialEq)]
enum CountedNulls {
    None,
    /// The leaf's own, but not those of the lists and structs around it.
    Own,
    All,
}

impl CountedNulls {
    fn of(created_by: &str, column: &ColumnDescriptor) -> Self {
        let Some(version) = created_by.strip_prefix("parquet-cpp").map(version_in) else {
            let counts_all = ["parquet-mr", "parquet-rs", "Polars (python) version 2."];
            return if counts_all.iter().any(|writer| created_by.starts_with(writer)) {
                Self::All
            } else {
                Self::Own
            };
        };
        // Arrow miscounts for a struct's field that lies in a list or came from a dictionary array, and
        // before version 6 for any dictionary array. Newer files have histograms, which are right.
        let may_be_dictionary = column.physical_type() == ParquetType::BYTE_ARRAY;
        let is_in_struct = matches!(column.path().parts(), [.., parent, _] if parent != "list");
        if may_be_dictionary && version < (6, 0) {
            Self::None
        } else if is_in_struct && (may_be_dictionary || column.max_rep_level() > 0) {
            Self::Own
        } else {
            Self::All
        }
    }
}

impl LeafFacts {
    fn add(&mut self, chunk: &ColumnChunkMetaData, rows: i64, counted: CountedNulls) {
        let (most, counts_all) = (self.levels.len() - 1, counted == CountedNulls::All);
        let nulls =
            chunk.statistics().and_then(Statistics::null_count_opt).filter(|_| counted != CountedNulls::None);
        let histogram = chunk.definition_level_histogram().filter(|histogram| histogram.len() == most + 1);
        for (def, may_occur) in self.levels.iter_mut().enumerate() {
            *may_occur |= match (histogram, nulls) {
                (Some(histogram), _) => histogram.values()[def] != 0,
                (_, Some(nulls)) if def == most => {
                    i64::try_from(nulls) != Ok(chunk.num_values()) || !counts_all
                }
                (_, Some(0)) => !counts_all && def + 1 < most,
                _ => true,
            };
        }
        if chunk.column_descr().max_rep_level() == 1 {
            // A null takes one level and one row.
            let absent = chunk.statistics().and_then(Statistics::null_count_opt).unwrap_or(0);
            for (sum, count) in self.values_in_lists.iter_mut().zip([chunk.num_values(), rows]) {
                *sum = sum.saturating_add((count as u64).saturating_sub(absent));
            }
        }
        let least = match chunk.statistics() {
            Some(Statistics::Int64(range)) => range.min_opt(),
            _ => None,
        };
        self.may_be_negative |= least.is_none_or(|least| *least < 0);
    }
}

/// Infers the field for a top-level column, and records its label names in `node`.
pub(crate) fn column_field(node: &mut Node, features: &Json, facts: &Facts) -> Result<Field> {
    let field = field(node, &features[&node.name], facts, 0)?;
    Schema::new("", [field.clone()]).map_err(|error| Error::new(ErrorKind::Unsupported, error.message()))?;
    node.annotate(field.ty(), None);
    Ok(field)
}

/// `structs` is how many lie around it.
fn field(node: &mut Node, feature: &Json, facts: &Facts, structs: usize) -> Result<Field> {
    let mut nullable = facts.may_be_null(node);
    let name = node.name.clone();
    let field = if let Some((leaf, shape)) =
        declared_tensor(node, feature).or_else(|| shaped_tensor(node, facts))
    {
        zoned(Field::tensor(name, leaf.dtype, shape.into_iter().collect()), leaf)
    } else if let Some(image) = is_image(node, feature, facts).then(|| image_field(&name, feature)).flatten()
    {
        if let NodeKind::Struct(members) = &mut node.kind {
            for member in members {
                if let NodeKind::Leaf(leaf) = &mut member.kind {
                    leaf.is_grey_image = feature["mode"] == "L";
                }
            }
        }
        // Hugging Face applies EXIF's orientation.
        image.with_upright(true)
    } else {
        match &mut node.kind {
            NodeKind::Unsupported(what) => {
                return Err(err!(Unsupported, "the column has a type that dtype cannot represent: {what}"));
            }
            NodeKind::Leaf(leaf) if leaf.untyped => null_type(&name),
            NodeKind::Leaf(leaf) => {
                if leaf.physical == Physical::Int96 && facts.of_leaf(leaf).from_spark {
                    (leaf.dtype, leaf.zone) = (INT96_MICROS, Some("UTC".into()));
                }
                // Spark's own cutoffs, in days from 1970: 1582-10-15 for dates, and 1900-01-01 for timestamps, whose
                // zone offsets also differ before then.
                leaf.calendar_starts = match leaf.dtype {
                    _ if !facts.of_leaf(leaf).old_calendar => None,
                    DType::Datetime(step) => {
                        Some(if step.unit == TimeUnit::Days { -141_427 } else { -25_567 })
                    }
                    _ => None,
                };
                match huggingface::class_names(feature).filter(|_| leaf.dtype == DType::I64) {
                    Some(names) => {
                        // Hugging Face marks an unlabelled row with -1, and a token to ignore with -100.
                        nullable |= facts.of_leaf(leaf).may_be_negative;
                        Field::label(name, names)
                    }
                    None => zoned(Field::scalar(name, leaf.dtype), leaf),
                }
            }
            NodeKind::List { item, len, .. } => {
                // A struct in the list is then named after the column, and not `element`.
                item.name = name;
                field(item, huggingface::item(feature), facts, structs)?
                    .in_list(len.map_or(Axis::Any, Axis::Fixed))
            }
            NodeKind::Struct(_) if structs == MAX_STRUCT_DEPTH => {
                return Err(err!(Limit, "structs nest more than {MAX_STRUCT_DEPTH} deep"));
            }
            NodeKind::Struct(children) => {
                let member = |child: &mut Node| {
                    field(child, &huggingface::member(feature, &child.name), facts, structs + 1)
                        .in_field(&child.name)
                };
                let members = children.iter_mut().map(member).collect::<Result<Vec<_>>>()?;
                Field::structure(name.clone(), Schema::new(name, members)?)
            }
        }
    };
    Ok(if nullable { field.nullable() } else { field })
}

/// The leaf and shape of a list column that an extension type or a feature declares to be a tensor.
fn declared_tensor<'n>(node: &'n Node, feature: &Json) -> Option<(&'n Leaf, Vec<Axis>)> {
    let NodeKind::List { tensor, .. } = &node.kind else { return None };
    let axes = |sizes: Vec<Option<usize>>| {
        sizes.into_iter().map(|size| size.map_or(Axis::Any, Axis::Fixed)).collect::<Vec<_>>()
    };
    let shape = match tensor {
        Some(TensorExtension::Flat(flat)) => flat.shape().into_iter().map(Axis::Fixed).collect(),
        Some(TensorExtension::Nested(sizes)) => axes(sizes.clone()),
        None if feature["_type"].as_str()?.starts_with("Array") => {
            axes(serde_json::from_value(feature["shape"].clone()).ok()?)
        }
        None | Some(TensorExtension::Shaped(_)) => return None,
    };
    let lists = if matches!(tensor, Some(TensorExtension::Flat(_))) { 1 } else { shape.len() };
    let innermost = (0..lists).try_fold(node, |node, _| {
        if let NodeKind::List { item, .. } = &node.kind { Some(&**item) } else { None }
    })?;
    if let NodeKind::Leaf(leaf) = &innermost.kind { Some((leaf, shape)) } else { None }
}

/// The leaf and shape of a struct column that holds a tensor's elements and sizes.
fn shaped_tensor<'n>(node: &'n Node, facts: &Facts) -> Option<(&'n Leaf, Vec<Axis>)> {
    let (shaped, leaf) = node.shaped_tensor()?;
    let found_rank = || facts.list_len(node.child(shaped.size_members[0])?).filter(|rank| *rank <= MAX_RANK);
    let stored = shaped.stored.clone().or_else(|| Some(vec![None; found_rank()?]))?;
    let axes =
        shaped.permutation(stored.len()).into_iter().map(|axis| stored[axis].map_or(Axis::Any, Axis::Fixed));
    Some((leaf, axes.collect()))
}

/// Whether to read a struct column as images. One with only paths stays a struct, so the paths can be read.
fn is_image(node: &Node, feature: &Json, facts: &Facts) -> bool {
    let Some(bytes @ Node { kind: NodeKind::Leaf(Leaf { dtype: DType::Bytes, .. }), .. }) =
        node.child("bytes")
    else {
        return false;
    };
    let only_paths =
        !facts.may_have_values(bytes) && node.child("path").is_some_and(|path| facts.may_have_values(path));
    feature["_type"] == "Image" && !only_paths
}

/// Gives `field` the leaf's time zone. An unknown zone becomes `UTC`, which the ticks are in anyway.
fn zoned(field: Field, leaf: &Leaf) -> Field {
    field.with_zone(leaf.zone.as_deref().map(|zone| if is_known_zone(zone) { zone } else { "UTC" }))
}

/// Hugging Face converts each image to its feature's `mode`. We convert only to RGB, so for other modes the files must
/// already match. `None` for an unsupported mode, which leaves the column a struct.
fn image_field(name: &str, feature: &Json) -> Option<Field> {
    let pixels = |dtype, channels: Option<usize>| {
        let shape = [Axis::Any, Axis::Any].into_iter().chain(channels.map(Axis::Fixed)).collect();
        Field::tensor(name, dtype, shape).with_codec(Codec::Image).keep_encoded(true)
    };
    Some(match feature["mode"].as_str() {
        None => Field::image(name),
        Some("RGB") => pixels(DType::U8, Some(3)).convert_to_rgb(),
        Some("L") => pixels(DType::U8, None),
        Some("LA") => pixels(DType::U8, Some(2)),
        Some("RGBA") => pixels(DType::U8, Some(4)),
        Some("I;16") => pixels(DType::U16, None),
        Some(_) => return None,
    })
}
