//! Adds to a file's column nodes what Parquet's schema does not record, such as label names.

use dtype_core::{Codec, Kind, Name, Schema, Type, Value};
use parquet::schema::types::SchemaDescriptor;

use super::{is_time, stored_time};
use crate::parquet::{Leaf, Node, NodeKind, NullTime};

impl Node {
    /// The columns of a file that we wrote for `schema` in this format version.
    pub(crate) fn of_ours(descriptor: &SchemaDescriptor, schema: &Schema, version: u32) -> Vec<Self> {
        let mut nodes = Self::roots(descriptor, None, |_, _| ());
        nodes
            .iter_mut()
            .zip(schema.fields())
            .for_each(|(node, field)| node.annotate(field.ty(), Some(version)));
        nodes
    }

    /// Records the field's label names in its leaves. In our files, which have a `version`, also records the exact
    /// dtype, the rank and how `NaT` is stored.
    pub(crate) fn annotate(&mut self, ty: Type<'_>, version: Option<u32>) {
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

    /// Maps this file's label indices to the merged ones. `around` is the merged schema of the node's parent struct.
    pub(crate) fn renumber(&mut self, around: &Schema) {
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
}
