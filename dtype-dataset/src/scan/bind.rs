//! Ties a schema to the leaf columns of one layout.

use dtype_core::rules::{NamedAxes, check_value, unexpected};
use dtype_core::{
    Axis, DType, Error, ErrorKind, Field, Kind, Locate, Result, Schema, TimeStep, TimeUnit, Type, Value,
};

use super::shaped::Shaped;
use crate::parquet::{
    CellSpec, FlatTensor, INT96_MICROS, Leaf, LeafReader, ListLevel, Node, NodeKind, Physical,
    TensorExtension,
};
use crate::schema::stored_axes;

pub(super) struct Binding {
    /// `None` for a field that is no column of the files.
    pub(super) fields: Vec<Option<Bound>>,
    pub(super) leaves: Vec<LeafReader>,
}

/// Where the values of one type come from.
pub(super) struct Bound {
    pub(super) place: Place,
    /// The leaf whose levels show this node's slots: its own, or the first below it.
    pub(super) leaf: usize,
    pub(super) parts: Parts,
}

pub(super) enum Parts {
    Cells {
        reshape: Option<FlatTensor>,
    },
    Shaped(Box<Shaped>),
    List(Box<Bound>),
    Struct(Vec<Member>),
    /// A column of Arrow's null type.
    Nulls,
}

pub(super) enum Member {
    Stored(Bound),
    /// The files lack the field, and this is its default or null.
    Filled(Value<'static>),
}

/// How a node's slots show in the levels of any leaf below it.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The lists around the node. An entry that repeats at a deeper one starts no slot.
    pub(super) rep: u8,
    /// Below this level an enclosing list is empty or null, and there is no slot.
    pub(super) slot_def: u8,
    /// From this level on, what encloses the node is not null.
    pub(super) parent_def: u8,
    /// From this level on, the node is not null.
    pub(super) def: u8,
}

impl Binding {
    pub(super) fn new(schema: &Schema, nodes: &[Node]) -> Result<Self> {
        let mut binding = Self { fields: Vec::new(), leaves: Vec::new() };
        let mut errors = Vec::new();
        let nodes: foldhash::HashMap<_, _> = nodes.iter().map(|node| (&*node.name, node)).collect();
        for field in schema.fields() {
            let node = nodes.get(field.name());
            match node.map(|node| binding.bind(field.ty(), node, Place::default(), field.name())).transpose()
            {
                Ok(bound) => binding.fields.push(bound),
                Err(error) => errors.push(error.in_field(field.name())),
            }
        }
        Error::all(errors).map(|()| binding)
    }

    /// `around` has the depth and slot level of the enclosing list.
    fn bind(&mut self, ty: Type<'_>, node: &Node, around: Place, column: &str) -> Result<Bound> {
        let place =
            Place { parent_def: node.def.saturating_sub(node.nullable.into()), def: node.def, ..around };
        let leaf = self.leaves.len();
        let parts = match (ty.kind(), &node.kind) {
            _ if node.is_untyped() => self.add_witness(ty, node, place, column).map(|()| Parts::Nulls)?,
            (
                Kind::List { item: ty, .. },
                NodeKind::List {
                    item,
                    tensor: None | Some(TensorExtension::Nested(_) | TensorExtension::Shaped(_)),
                    ..
                },
            ) => {
                let inside = Place { rep: place.rep + 1, slot_def: node.def + 1, ..place };
                Parts::List(Box::new(self.bind(ty, item, inside, column)?))
            }
            (Kind::Struct(schema), NodeKind::Struct(_)) => {
                let mut member = |field: &Field| match node.child(field.name()) {
                    Some(child) => self.bind(field.ty(), child, place, column).map(Member::Stored),
                    None => filler(field).map(Member::Filled),
                };
                let members = schema.fields().iter().map(|field| member(field).in_field(field.name()));
                let members = members.collect::<Result<_>>()?;
                if self.leaves.len() == leaf {
                    self.add_witness(ty, node, place, column)?;
                }
                Parts::Struct(members)
            }
            (Kind::List { .. } | Kind::Struct(_), _) => return Err(other_nesting(ty)),
            (Kind::Tensor { dtype, shape }, _) if let Some((layout, _)) = node.shaped_tensor() => {
                let members = Shaped::members(layout, dtype, ty.is_nullable())?;
                let bound = self.bind(members.ty(), node, around, column)?;
                Parts::Shaped(Box::new(Shaped {
                    members,
                    bound,
                    permutation: layout.permutation(shape.len()),
                }))
            }
            _ => self.bind_cells(ty, node, place, column).ok_or_else(|| other_nesting(ty))?,
        };
        Ok(Bound { place, leaf, parts })
    }

    /// No value of `node` is read, but some leaf must still tell where it is null.
    fn add_witness(&mut self, ty: Type<'_>, node: &Node, place: Place, column: &str) -> Result<()> {
        let (witness, spec) = first_leaf(node, place.rep, place.slot_def).ok_or_else(|| other_nesting(ty))?;
        let leaf = witness.clone();
        self.leaves.push(LeafReader { leaf, spec, column: column.into(), admits_null: true });
        Ok(())
    }

    fn bind_cells(&mut self, ty: Type<'_>, mut node: &Node, place: Place, column: &str) -> Option<Parts> {
        let mut axes = stored_axes(ty);
        let reshape = match &node.kind {
            NodeKind::List { tensor: Some(TensorExtension::Flat(flat)), .. } => {
                (flat.stored.len() == axes.len()).then(|| axes = vec![Axis::Any])?;
                Some(flat.clone())
            }
            NodeKind::Struct(_) if ty.field().dtype() == Some(DType::Bytes) || ty.field().stays_encoded() => {
                node = node.child("bytes")?;
                None
            }
            _ => None,
        };
        let mut declared = match &node.kind {
            NodeKind::List { tensor: Some(TensorExtension::Nested(sizes)), .. } => sizes.as_slice(),
            _ => &[],
        }
        .iter();
        let (def, mut lists) = (node.def, Vec::new());
        for axis in &axes {
            if node.is_untyped() {
                break;
            }
            let NodeKind::List { item, len, .. } = &node.kind else { return None };
            let size_if_hidden = len.or(declared.next().copied().flatten()).or(axis.size()).unwrap_or(0);
            lists.push(ListLevel { def: node.def, size_if_hidden });
            node = item;
        }
        let NodeKind::Leaf(leaf) = &node.kind else { return None };
        let sealed_sizes = leaf.sealed_rank == Some(lists.len());
        let mut leaf = leaf.clone();
        let is_coarse = |step: TimeStep| {
            [TimeUnit::Micros, TimeUnit::Millis, TimeUnit::Seconds, TimeUnit::Days].contains(&step.unit)
        };
        if leaf.physical == Physical::Int96
            && matches!(ty.field().dtype(), Some(DType::Datetime(step)) if is_coarse(step))
        {
            leaf.dtype = INT96_MICROS;
        }
        if leaf.is_uuid && ty.field().dtype() == Some(DType::Str) {
            leaf.dtype = DType::Str;
        }
        let admits_null = lists.is_empty() && ty.is_nullable();
        let Place { rep, slot_def, .. } = place;
        let spec = CellSpec { rep, slot_def, def, lists, max_def: node.def, sealed_sizes };
        self.leaves.push(LeafReader { leaf, spec, column: column.into(), admits_null });
        Some(Parts::Cells { reshape })
    }
}

/// The checked value for data that lacks `field`.
pub(super) fn filler(field: &Field) -> Result<Value<'static>> {
    let value = field.when_absent()?;
    check_value(field.ty(), &value, &mut NamedAxes::default()).map_err(|error| {
        Error::new(
            error.kind(),
            format!("the files lack this field, and its default does not fit: {}", error.message()),
        )
    })?;
    Ok(value)
}

fn first_leaf(node: &Node, rep: u8, slot_def: u8) -> Option<(&Leaf, CellSpec)> {
    match &node.kind {
        NodeKind::Leaf(leaf) => {
            let def = node.def;
            Some((
                leaf,
                CellSpec { rep, slot_def, def, lists: Vec::new(), max_def: def, sealed_sizes: false },
            ))
        }
        NodeKind::List { item, .. } => first_leaf(item, rep + 1, node.def + 1),
        NodeKind::Struct(children) => children.iter().find_map(|child| first_leaf(child, rep, slot_def)),
        NodeKind::Unsupported(_) => None,
    }
}

fn other_nesting(ty: Type<'_>) -> Error {
    unexpected(ErrorKind::DType, ty, "a column that is nested in another way")
}
