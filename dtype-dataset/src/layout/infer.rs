//! The narrowest field that is sure to hold every value of another tool's column.

use dtype_core::{Axis, Codec, DType, Error, ErrorKind, Field, Kind, Result, Schema};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::Statistics;
use serde_json::Value as Json;

use super::{Leaf, Node, NodeKind, TensorNote, huggingface};
use crate::format::plain::Physical;

/// What the statistics of some files prove about each of their leaf columns.
#[derive(Default)]
pub(crate) struct Facts(Vec<LeafFacts>);

#[derive(Clone)]
struct LeafFacts {
    /// Whether each definition level may occur.
    levels: Vec<bool>,
    may_be_negative: bool,
    /// Spark's `INT96` timestamps count microseconds, and go beyond the range of nanoseconds.
    from_spark: bool,
}

impl Facts {
    pub(crate) fn of(metadata: &ParquetMetaData) -> Self {
        let file = metadata.file_metadata();
        // Others, and Polars 1, count only the leaf's own nulls, not those of the lists and structs around it.
        let counts_all_nulls = ["parquet-cpp", "parquet-mr", "parquet-rs", "Polars (python) version 2."]
            .iter()
            .any(|writer| file.created_by().is_some_and(|by| by.starts_with(writer)));
        let from_spark = file
            .key_value_metadata()
            .into_iter()
            .flatten()
            .any(|note| note.key.starts_with("org.apache.spark"));
        let leaves = file.schema_descr().columns().iter().enumerate().map(|(column, descriptor)| {
            let most = descriptor.max_def_level().max(0) as usize;
            let mut facts = LeafFacts { levels: vec![false; most + 1], may_be_negative: false, from_spark };
            for chunk in metadata.row_groups().iter().filter(|group| group.num_rows() > 0).filter_map(|group| group.columns().get(column)) {
                let nulls = chunk.statistics().and_then(Statistics::null_count_opt);
                let histogram = chunk.definition_level_histogram().filter(|histogram| histogram.len() == most + 1);
                for (level, may_occur) in facts.levels.iter_mut().enumerate() {
                    *may_occur |= match (histogram, nulls) {
                        (Some(histogram), _) => histogram.values()[level] != 0,
                        (_, Some(nulls)) if level == most => !counts_all_nulls || i64::try_from(nulls) != Ok(chunk.num_values()),
                        (_, Some(0)) => !counts_all_nulls && level + 1 < most,
                        _ => true,
                    };
                }
                facts.may_be_negative |= !matches!(chunk.statistics(), Some(Statistics::Int64(range)) if range.min_opt().is_some_and(|least| *least >= 0));
            }
            facts
        });
        Self(leaves.collect())
    }

    /// Adds the facts of more files with the same columns.
    pub(crate) fn join(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.levels.iter_mut().zip(theirs.levels).for_each(|(ours, theirs)| *ours |= theirs);
            ours.may_be_negative |= theirs.may_be_negative;
            ours.from_spark &= theirs.from_spark;
        }
    }

    fn may_be_null(&self, node: &Node) -> bool {
        let mut possible = node.nullable;
        node.each_leaf(&mut |leaf| {
            possible = possible && self.0[leaf.column].levels[usize::from(node.level) - 1]
        });
        possible
    }

    fn may_have_values(&self, node: &Node) -> bool {
        matches!(&node.kind, NodeKind::Leaf(leaf) if self.0[leaf.column].levels[usize::from(node.level)])
    }
}

pub(super) fn field(node: &mut Node, feature: &Json, facts: &Facts) -> Result<Field> {
    let mut nullable = facts.may_be_null(node);
    let name = node.name.clone();
    let field = if let Some((dtype, shape)) = declared_tensor(node, feature) {
        Field::tensor(name, dtype, shape.into_iter().collect())
    } else if is_image(node, feature, facts) {
        Field::image(name)
    } else {
        match &mut node.kind {
            NodeKind::Unsupported(what) => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("the column has a type that dtype cannot represent: {what}"),
                ));
            }
            NodeKind::Leaf(leaf) if leaf.untyped => super::vacant(&name),
            NodeKind::Leaf(leaf) => {
                if leaf.physical == Physical::Int96 && facts.0[leaf.column].from_spark {
                    leaf.dtype = super::INT96_MICROS;
                }
                match huggingface::class_names(feature).filter(|_| leaf.dtype == DType::I64) {
                    Some(names) => {
                        // Hugging Face marks an unlabelled row with -1.
                        nullable |= facts.0[leaf.column].may_be_negative;
                        Field::label(name, names)
                    }
                    None => Field::scalar(name, leaf.dtype),
                }
            }
            NodeKind::List { item, len, .. } => {
                // So that a struct in it is named after the column, and not `element`.
                item.name = name;
                in_list(field(item, huggingface::item(feature), facts)?, len.map_or(Axis::Any, Axis::Fixed))
            }
            NodeKind::Struct(children) => {
                let member = |child: &mut Node| {
                    field(child, &huggingface::member(feature, &child.name), facts)
                        .map_err(|error| error.in_field(&child.name))
                };
                let members = children.iter_mut().map(member).collect::<Result<Vec<_>>>()?;
                Field::structure(name.clone(), Schema::new(name, members)?)
            }
        }
    };
    Ok(if nullable { field.nullable() } else { field })
}

/// A list of `item`, which is a tensor where its items stack, as in the derive.
pub(super) fn in_list(item: Field, len: Axis) -> Field {
    match item.ty().kind() {
        Kind::Tensor { dtype, shape }
            if !item.is_nullable()
                && item.codec() == Codec::Native
                && dtype.size().is_some()
                && shape.sizes().is_some() =>
        {
            Field::tensor(item.name(), dtype, std::iter::once(len).chain(shape.iter().copied()).collect())
        }
        _ => item.list(len),
    }
}

/// The type of a column that its writer calls a tensor.
fn declared_tensor(node: &Node, feature: &Json) -> Option<(DType, Vec<Axis>)> {
    let NodeKind::List { tensor, .. } = &node.kind else { return None };
    let axes = |sizes: Vec<Option<usize>>| {
        sizes.into_iter().map(|size| size.map_or(Axis::Any, Axis::Fixed)).collect::<Vec<_>>()
    };
    let shape = match tensor {
        Some(TensorNote::Flat(flat)) => flat.shape().into_iter().map(Axis::Fixed).collect(),
        Some(TensorNote::Nested(sizes)) => axes(sizes.clone()),
        None if feature["_type"].as_str()?.starts_with("Array") => {
            axes(serde_json::from_value(feature["shape"].clone()).ok()?)
        }
        None => return None,
    };
    let lists = if matches!(tensor, Some(TensorNote::Flat(_))) { 1 } else { shape.len() };
    let innermost = (0..lists).try_fold(node, |node, _| {
        if let NodeKind::List { item, .. } = &node.kind { Some(&**item) } else { None }
    })?;
    if let NodeKind::Leaf(leaf) = &innermost.kind { Some((leaf.dtype, shape)) } else { None }
}

/// A column of paths alone stays a struct, so that they can be read.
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
