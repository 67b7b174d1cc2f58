//! A file's columns as a tree, with the levels and types that its pages use.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, TimeUnit as ArrowUnit};
use dtype_core::{Codec, DType, Kind, Name, Schema, TimeStep, TimeUnit, Type, Value};
use parquet::basic::{Repetition, Type as ParquetType};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use super::hints::{self, Hints};
use super::times::{NullTime, is_time, stored_time};
use super::{TensorNote, pandas};
use crate::format::plain::Physical;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) nullable: bool,
    /// The least definition level at which this node is not null.
    pub(crate) level: u8,
    pub(crate) kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NodeKind {
    Leaf(Leaf),
    List { item: Box<Node>, len: Option<usize>, tensor: Option<TensorNote> },
    Struct(Vec<Node>),
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Leaf {
    pub(crate) column: usize,
    pub(crate) physical: Physical,
    /// What the physical values decode to. For a complex tensor, the type of each half.
    pub(crate) dtype: DType,
    /// Arrow's null type: the column says nothing of what it would hold.
    pub(crate) untyped: bool,
    /// The names that the values are indices of.
    pub(crate) labels: Option<Arc<[Name]>>,
    /// The number of each of `labels` among those of all files, where that is another.
    pub(crate) renumbering: Option<Arc<[i64]>>,
    /// The time zone of timestamps that are adjusted to UTC.
    pub(crate) zone: Option<Arc<str>>,
    /// Set for times in a file that stores `NaT` as null.
    pub(crate) null_time: Option<NullTime>,
    /// Times before this many days from 1970 were written in another calendar.
    pub(crate) calendar_starts: Option<i64>,
    /// How many lists make up one tensor, in a file that keeps the sizes behind empty axes.
    pub(crate) sealed_rank: Option<usize>,
}

impl Node {
    /// The top-level columns.
    pub(crate) fn roots(descriptor: &SchemaDescriptor, hints: Option<&Hints>) -> Vec<Self> {
        let roots = descriptor.root_schema().get_fields().iter().zip(hints::fields(descriptor, hints));
        let mut first_leaf = 0;
        let nodes = roots.enumerate().map(|(index, (root, field))| {
            let leaves = (first_leaf..descriptor.num_columns())
                .take_while(|&leaf| descriptor.get_column_root_idx(leaf) == index)
                .count();
            let mut columns = (first_leaf..first_leaf + leaves).map(|leaf| (leaf, descriptor.column(leaf)));
            first_leaf += leaves;
            match field {
                Ok(Some(field)) => {
                    let mut node = Self::new(&field, 0, 0, &mut columns);
                    if let Some(hint) = hints.and_then(|hints| hints.schema.fields().get(index)) {
                        node.take_zones(hint.data_type());
                    }
                    node
                }
                Ok(None) => Self::unsupported(root.name(), "a struct with no fields".into()),
                Err(error) => Self::unsupported(root.name(), error.to_string()),
            }
        });
        nodes.collect()
    }

    /// The columns of a file that we wrote for `schema` in this format version.
    pub(crate) fn of_ours(descriptor: &SchemaDescriptor, schema: &Schema, version: u32) -> Vec<Self> {
        let mut nodes = Self::roots(descriptor, None);
        nodes
            .iter_mut()
            .zip(schema.fields())
            .for_each(|(node, field)| node.annotate(field.ty(), Some(version)));
        nodes
    }

    /// The `parquet` crate drops a hinted zone where the writer stored another unit, as Arrow does for seconds.
    fn take_zones(&mut self, hint: &DataType) {
        use DataType::{FixedSizeList, LargeList, List, Map, Struct, Timestamp};
        match (&mut self.kind, hint) {
            (NodeKind::Leaf(Leaf { zone: Some(zone), .. }), Timestamp(_, Some(hinted))) => {
                *zone = hinted.clone()
            }
            (
                NodeKind::List { item, .. },
                List(hint) | LargeList(hint) | FixedSizeList(hint, _) | Map(hint, _),
            ) => item.take_zones(hint.data_type()),
            (NodeKind::Struct(nodes), Struct(hints)) => {
                nodes.iter_mut().zip(hints).for_each(|(node, hint)| node.take_zones(hint.data_type()))
            }
            _ => {}
        }
    }

    fn unsupported(name: &str, what: String) -> Self {
        Self { name: name.into(), nullable: true, level: 0, kind: NodeKind::Unsupported(what) }
    }

    fn new(
        field: &ArrowField,
        parent_level: u8,
        depth: u8,
        columns: &mut dyn Iterator<Item = (usize, Arc<ColumnDescriptor>)>,
    ) -> Self {
        let level = parent_level.saturating_add(field.is_nullable().into());
        let mut list = |item: &ArrowField, len: Option<i32>| NodeKind::List {
            item: Box::new(Self::new(item, level.saturating_add(1), depth.saturating_add(1), columns)),
            len: len.and_then(|len| len.try_into().ok()),
            tensor: TensorNote::of(field),
        };
        let kind = match field.data_type() {
            DataType::FixedSizeList(item, len) => list(item, Some(*len)),
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => list(item, None),
            DataType::Map(entries, _) => {
                let mut kind = list(entries, None);
                if let NodeKind::List { item, .. } = &mut kind
                    && let NodeKind::Struct(parts) = &mut item.kind
                {
                    parts.iter_mut().zip(["key", "value"]).for_each(|(part, name)| part.name = name.into());
                }
                kind
            }
            DataType::Struct(fields) => {
                NodeKind::Struct(fields.iter().map(|field| Self::new(field, level, depth, columns)).collect())
            }
            data_type => match columns.next() {
                // The crate calls every key of a map required, but Athena and Presto wrote optional ones.
                Some((index, column))
                    if column.self_type().get_basic_info().repetition() == Repetition::OPTIONAL
                        && !field.is_nullable() =>
                {
                    let column: &mut dyn Iterator<Item = _> = &mut [(index, column)].into_iter();
                    return Self::new(&field.clone().with_nullable(true), parent_level, depth, column);
                }
                Some((index, column))
                    if (column.max_def_level(), column.max_rep_level()) == (level.into(), depth.into())
                        && level < u8::MAX =>
                {
                    Leaf::new(index, &column, field)
                        .map_or_else(|| NodeKind::Unsupported(data_type.to_string()), NodeKind::Leaf)
                }
                _ => NodeKind::Unsupported("a nesting that Parquet does not allow".into()),
            },
        };
        Self { name: field.name().clone(), nullable: field.is_nullable(), level, kind }
    }

    /// Notes what only the field can tell: label names, and in our files, which have a `version`, the exact dtype.
    pub(super) fn annotate(&mut self, ty: Type<'_>, version: Option<u32>) {
        let field = ty.field();
        match (&mut self.kind, field.item().kind()) {
            (NodeKind::List { item, .. }, _) => item.annotate(ty, version),
            (NodeKind::Struct(nodes), Kind::Struct(schema)) => {
                nodes
                    .iter_mut()
                    .zip(schema.fields())
                    .for_each(|(node, field)| node.annotate(field.ty(), version));
            }
            (NodeKind::Leaf(leaf), Kind::Label(names)) if !leaf.untyped => leaf.labels = Some(names.into()),
            (NodeKind::Leaf(leaf), Kind::Tensor { dtype, shape })
                if version.is_some() && field.codec() == Codec::Native =>
            {
                leaf.dtype = dtype.component();
                leaf.sealed_rank = Some(shape.len() + usize::from(leaf.dtype != dtype));
                if version > Some(1) && is_time(dtype) {
                    let is_optional = shape.is_empty() && field.item().is_nullable();
                    leaf.null_time = Some(if is_optional { NullTime::MayBeNat } else { NullTime::IsNat });
                    leaf.dtype = stored_time(dtype).0;
                }
            }
            _ => {}
        }
    }

    /// `around` is the merged schema of the struct that this node is a field of.
    pub(super) fn renumber(&mut self, around: &Schema) {
        let Some(field) = around.field(&self.name) else { return };
        let mut kind = &mut self.kind;
        while let NodeKind::List { item, .. } = kind {
            kind = &mut item.kind;
        }
        match (kind, field.item().kind()) {
            (NodeKind::Struct(nodes), Kind::Struct(schema)) => {
                nodes.iter_mut().for_each(|node| node.renumber(schema))
            }
            (NodeKind::Leaf(Leaf { labels: Some(own), renumbering, .. }), Kind::Label(all))
                if !all.starts_with(own) =>
            {
                let number = |name: &Name| match field.item().label(name) {
                    Ok(Value::Label(position)) => position as i64,
                    _ => unreachable!("the merged labels hold those of each file"),
                };
                *renumbering = Some(own.iter().map(number).collect());
            }
            _ => {}
        }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        let NodeKind::Struct(children) = &self.kind else { return None };
        children.iter().find(|child| child.name == name)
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
        // A hint may name another unit than the one stored, so it only counts on a bare integer.
        let bare = hints::alone(&descriptor.self_type_ptr(), None).ok()??;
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
            (Physical::Int64, _) if let Some(dtype) = pandas::period_dtype(field) => (physical, dtype),
            _ => (physical, dtype_of(data_type)?),
        };
        let zone = match (hinted, data_type) {
            (DataType::Timestamp(_, zone), _) | (_, DataType::Timestamp(_, zone)) => zone.clone(),
            _ => None,
        };
        Some(Self {
            column,
            physical,
            dtype,
            untyped,
            labels: None,
            renumbering: None,
            zone,
            null_time: None,
            calendar_starts: None,
            sealed_rank: None,
        })
    }
}

/// What `INT96` decodes to where nanoseconds are not wanted, since those reach only from 1677 to 2262.
pub(crate) const INT96_MICROS: DType = DType::Datetime(TimeStep::of(TimeUnit::Micros));

/// The dtype that holds the values of an Arrow type.
pub(crate) fn dtype_of(data_type: &DataType) -> Option<DType> {
    let step = |unit: &ArrowUnit| {
        TimeStep::of(match unit {
            ArrowUnit::Second => TimeUnit::Seconds,
            ArrowUnit::Millisecond => TimeUnit::Millis,
            ArrowUnit::Microsecond => TimeUnit::Micros,
            ArrowUnit::Nanosecond => TimeUnit::Nanos,
        })
    };
    Some(match data_type {
        DataType::Timestamp(unit, _) => DType::Datetime(step(unit)),
        DataType::Date32 => DType::Datetime(TimeStep::of(TimeUnit::Days)),
        DataType::Date64 => DType::Datetime(TimeStep::of(TimeUnit::Millis)),
        DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit) => {
            DType::Timedelta(step(unit))
        }
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision @ ..=38, scale) => {
            DType::Decimal { precision: *precision, scale: (*scale).try_into().ok()? }
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => DType::Str,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            DType::Bytes
        }
        _ => super::arrow_schema::PRIMITIVES.iter().find(|(_, known)| known == data_type)?.0,
    })
}
