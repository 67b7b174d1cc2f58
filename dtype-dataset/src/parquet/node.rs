//! A file's columns as a tree, with the levels and types that its pages use.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, TimeUnit as ArrowUnit};
use dtype_core::{DType, Name, TimeStep, TimeUnit};
use parquet::basic::{Repetition, Type as ParquetType};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use super::{Hints, Physical, ShapedTensor, TensorExtension, arrow_types, dtype_of};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) nullable: bool,
    /// The least definition level at which this node is not null.
    pub(crate) def: u8,
    pub(crate) kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NodeKind {
    Leaf(Leaf),
    List { item: Box<Node>, len: Option<usize>, tensor: Option<TensorExtension> },
    Struct(Vec<Node>),
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leaf {
    pub(crate) column: usize,
    pub(crate) physical: Physical,
    /// What the physical values decode to. For a complex tensor, the type of the real and imaginary parts.
    pub(crate) dtype: DType,
    /// Arrow's null type: the column says nothing of what it would hold.
    pub(crate) untyped: bool,
    /// It is read as its 16 bytes, or into a text field as its usual text.
    pub(crate) is_uuid: bool,
    /// Hugging Face turns these image files grey, so a palette's indices are not their pixels.
    pub(crate) is_grey_image: bool,
    /// The names that the values are indices of.
    pub(crate) labels: Option<Arc<[Name]>>,
    /// For each of `labels`, its index among the labels of all files. `None` if the indices are the same.
    pub(crate) renumbering: Option<Arc<[i64]>>,
    /// The time zone of timestamps that are adjusted to UTC.
    pub(crate) zone: Option<Arc<str>>,
    /// Set for times in a file that stores `NaT` as null.
    pub(crate) null_time: Option<NullTime>,
    /// Times before this day, counted from 1970, are in Spark's legacy calendar.
    pub(crate) calendar_starts: Option<i64>,
    /// In our files: how many lists make up one tensor. The index seal has the sizes that follow its empty axes.
    pub(crate) sealed_rank: Option<usize>,
}

/// Adds what an Arrow field's extension type says of its column.
pub(crate) type Extend = fn(&ArrowField, &mut NodeKind);

impl Node {
    /// The top-level columns.
    pub(crate) fn roots(descriptor: &SchemaDescriptor, hints: Option<&Hints>, extend: Extend) -> Vec<Self> {
        let roots = descriptor.root_schema().get_fields().iter().zip(arrow_types::fields(descriptor, hints));
        let mut first_leaf = 0;
        let nodes = roots.enumerate().map(|(index, (root, field))| {
            let leaves = (first_leaf..descriptor.num_columns())
                .take_while(|&leaf| descriptor.get_column_root_idx(leaf) == index)
                .count();
            let mut columns = (first_leaf..first_leaf + leaves).map(|leaf| (leaf, descriptor.column(leaf)));
            first_leaf += leaves;
            match field {
                Ok(Some(field)) => {
                    let mut node = Self::new(&field, 0, 0, extend, &mut columns);
                    if let Some(hint) = hints.and_then(|hints| hints.schema.fields().get(index)) {
                        node.restore_hinted_zones(hint.data_type());
                    }
                    node
                }
                Ok(None) => Self::unsupported(root.name(), "a struct with no fields".into()),
                Err(error) => Self::unsupported(root.name(), error.to_string()),
            }
        });
        nodes.collect()
    }

    /// Restores hinted time zones. The `parquet` crate drops one if the stored unit differs from the hinted unit, as it
    /// does when Arrow writes seconds.
    fn restore_hinted_zones(&mut self, hint: &DataType) {
        use DataType::{FixedSizeList, LargeList, List, Map, Struct, Timestamp};
        match (&mut self.kind, hint) {
            (NodeKind::Leaf(Leaf { zone: Some(zone), .. }), Timestamp(_, Some(hinted))) => {
                *zone = hinted.clone()
            }
            (
                NodeKind::List { item, .. },
                List(hint) | LargeList(hint) | FixedSizeList(hint, _) | Map(hint, _),
            ) => item.restore_hinted_zones(hint.data_type()),
            (NodeKind::Struct(nodes), Struct(hints)) => nodes
                .iter_mut()
                .zip(hints)
                .for_each(|(node, hint)| node.restore_hinted_zones(hint.data_type())),
            _ => {}
        }
    }

    fn unsupported(name: &str, what: String) -> Self {
        Self { name: name.into(), nullable: true, def: 0, kind: NodeKind::Unsupported(what) }
    }

    fn new(
        field: &ArrowField,
        parent_def: u8,
        rep: u8,
        extend: Extend,
        columns: &mut dyn Iterator<Item = (usize, Arc<ColumnDescriptor>)>,
    ) -> Self {
        let def = parent_def.saturating_add(field.is_nullable().into());
        let mut list = |item: &ArrowField, len: Option<i32>| NodeKind::List {
            item: Box::new(Self::new(item, def.saturating_add(1), rep.saturating_add(1), extend, columns)),
            len: len.and_then(|len| len.try_into().ok()),
            tensor: None,
        };
        let mut kind = match field.data_type() {
            DataType::FixedSizeList(item, len) => list(item, Some(*len)),
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => list(item, None),
            DataType::Map(entries, _) => {
                let mut kind = list(entries, None);
                kind.name_map_parts();
                kind
            }
            DataType::Struct(fields) => NodeKind::Struct(
                fields.iter().map(|field| Self::new(field, def, rep, extend, columns)).collect(),
            ),
            data_type => match columns.next() {
                // The `parquet` crate reports every map key as required, but Athena and Presto wrote optional keys.
                Some((index, column))
                    if column.self_type().get_basic_info().repetition() == Repetition::OPTIONAL
                        && !field.is_nullable() =>
                {
                    let column: &mut dyn Iterator<Item = _> = &mut [(index, column)].into_iter();
                    return Self::new(&field.clone().with_nullable(true), parent_def, rep, extend, column);
                }
                Some((index, column))
                    if (column.max_def_level(), column.max_rep_level()) == (def.into(), rep.into())
                        && def < u8::MAX =>
                {
                    Leaf::new(index, &column, field)
                        .map_or_else(|| NodeKind::Unsupported(data_type.to_string()), NodeKind::Leaf)
                }
                _ => NodeKind::Unsupported("a nesting that Parquet does not allow".into()),
            },
        };
        extend(field, &mut kind);
        Self { name: field.name().clone(), nullable: field.is_nullable(), def, kind }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        let NodeKind::Struct(children) = &self.kind else { return None };
        children.iter().find(|child| child.name == name)
    }

    /// For a struct that holds a tensor's elements and its shape: how it does, and the leaf of the elements.
    pub(crate) fn shaped_tensor(&self) -> Option<(&ShapedTensor, &Leaf)> {
        match &self.child(ShapedTensor::DATA)?.kind {
            NodeKind::List { item, tensor: Some(TensorExtension::Shaped(shaped)), .. }
                if let NodeKind::Leaf(leaf) = &item.kind
                    && shaped.size_members.iter().all(|name| self.child(name).is_some()) =>
            {
                Some((shaped, leaf))
            }
            _ => None,
        }
    }

    /// Calls `visit` on every leaf below.
    pub(crate) fn each_leaf<'n>(&'n self, visit: &mut impl FnMut(&'n Leaf)) {
        match &self.kind {
            NodeKind::Leaf(leaf) => visit(leaf),
            NodeKind::List { item, .. } => item.each_leaf(visit),
            NodeKind::Struct(children) => children.iter().for_each(|child| child.each_leaf(visit)),
            NodeKind::Unsupported(_) => {}
        }
    }

    pub(crate) fn is_untyped(&self) -> bool {
        matches!(self.kind, NodeKind::Leaf(Leaf { untyped: true, .. }))
    }
}

impl NodeKind {
    /// Renames the two fields of a map's entries to `key` and `value`, since writers name them differently.
    pub(crate) fn name_map_parts(&mut self) {
        if let Self::List { item, .. } = self
            && let Self::Struct(parts) = &mut item.kind
        {
            parts.iter_mut().zip(["key", "value"]).for_each(|(part, name)| part.name = name.into());
        }
    }
}

impl Leaf {
    fn new(column: usize, descriptor: &ColumnDescriptor, field: &ArrowField) -> Option<Self> {
        let hinted = field.data_type();
        let physical = match descriptor.physical_type() {
            ParquetType::BOOLEAN => Physical::Boolean,
            ParquetType::INT32 => Physical::Int32,
            ParquetType::INT64 => Physical::Int64,
            ParquetType::INT96 => Physical::Int96,
            ParquetType::FLOAT => Physical::Float,
            ParquetType::DOUBLE => Physical::Double,
            ParquetType::BYTE_ARRAY => Physical::ByteArray,
            ParquetType::FIXED_LEN_BYTE_ARRAY => {
                Physical::Fixed(usize::try_from(descriptor.type_length()).ok().filter(|len| *len > 0)?)
            }
        };
        // An Arrow hint may name another time unit than the one stored, so it applies only to an unannotated integer.
        let bare = arrow_types::alone(&descriptor.self_type_ptr(), None).ok()??;
        let mut stored = bare.data_type();
        while let DataType::List(item) = stored {
            stored = item.data_type();
        }
        let hints_at_time = matches!(
            hinted,
            DataType::Duration(_) | DataType::Timestamp(..) | DataType::Date64 | DataType::Time32(_)
        );
        let data_type = if hints_at_time && matches!(stored, DataType::Int32 | DataType::Int64) {
            hinted
        } else {
            stored
        };
        let untyped = *data_type == DataType::Null;
        let (physical, dtype) = match (physical, hinted) {
            _ if untyped => (Physical::Int32, DType::I32),
            (Physical::Int96, DataType::Timestamp(unit, _)) if *unit != ArrowUnit::Nanosecond => {
                (physical, INT96_MICROS)
            }
            _ => (physical, dtype_of(data_type)?),
        };
        let zone = match (hinted, data_type) {
            (DataType::Timestamp(_, zone), _) | (_, DataType::Timestamp(_, zone)) => zone.clone(),
            _ => None,
        };
        let is_uuid = descriptor.logical_type_ref() == Some(&parquet::basic::LogicalType::Uuid);
        Some(Self { untyped, zone, is_uuid, ..Self::plain(column, physical, dtype) })
    }

    pub(crate) fn plain(column: usize, physical: Physical, dtype: DType) -> Self {
        let (labels, renumbering, zone, null_time, calendar_starts, sealed_rank) = Default::default();
        Self {
            column,
            physical,
            dtype,
            untyped: false,
            is_uuid: false,
            is_grey_image: false,
            labels,
            renumbering,
            zone,
            null_time,
            calendar_starts,
            sealed_rank,
        }
    }
}

/// What `INT96` decodes to where nanoseconds are not wanted, since those reach only from 1677 to 2262.
pub(crate) const INT96_MICROS: DType = DType::Datetime(TimeStep::of(TimeUnit::Micros));

pub(crate) const NAT: i64 = i64::MIN;

/// What a null means in a column of times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NullTime {
    /// The field allows no null here, so each is a `NaT`.
    IsNat,
    /// A null is either a real null or a `NaT`. The index seal says which.
    MayBeNat,
}
