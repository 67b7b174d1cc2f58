//! The columns of one file, and the fields that they stand for.

use dtype_core::{Field, Result, Schema, err};
use parquet::arrow::ARROW_SCHEMA_META_KEY;

use crate::interop::{Facts, apply_extension, column_field, huggingface};
use crate::parquet::{Footer, Hints, Node, SCHEMA_KEY, damaged};
use crate::schema::FileSchema;

/// The columns that some of a dataset's files have in common.
#[derive(PartialEq)]
pub(crate) struct Layout {
    pub(crate) nodes: Vec<Node>,
    /// The schema that we stored, in files that we wrote.
    pub(crate) stored: Option<Schema>,
    /// The format version of files that we wrote.
    pub(crate) version: u32,
    pub(super) features: serde_json::Value,
}

impl Layout {
    pub(crate) fn new(footer: &Footer) -> Result<Self> {
        let file = footer.metadata.file_metadata();
        if !footer.sealed {
            let hints = Hints::parse(footer.key_values.get(ARROW_SCHEMA_META_KEY));
            let nodes = Node::roots(file.schema_descr(), hints.as_ref(), apply_extension);
            let features = hints
                .as_ref()
                .and_then(|hints| hints.schema.metadata().get(huggingface::KEY))
                .map(|note| note.as_bytes());
            let features = features.or(footer.key_values.get(huggingface::KEY).map(Vec::as_slice));
            return Ok(Self { nodes, stored: None, version: 0, features: huggingface::features(features) });
        }
        let json = footer.key_values.get(SCHEMA_KEY).and_then(|note| str::from_utf8(note).ok());
        let schema = Schema::from_json(json.ok_or_else(|| damaged("the footer has no schema"))?)?;
        let (nodes, version) = (Node::of_ours(file.schema_descr(), &schema, footer.version), footer.version);
        // Decoding relies on the columns being exactly those that this format version writes for the schema.
        if nodes != FileSchema::new(&schema, version)?.nodes {
            return Err(damaged("the footer's schema does not describe its columns"));
        }
        Ok(Self { nodes, stored: Some(schema), version, features: serde_json::Value::Null })
    }

    /// Maps each label column's indices to those of `merged`, which has the labels of all files.
    pub(crate) fn renumbered(mut self, merged: &Schema) -> Self {
        self.nodes.iter_mut().for_each(|node| node.renumber(merged));
        self
    }

    pub(crate) fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// For each column, a field that can hold all its values, or why there is none.
    pub(crate) fn fields(&mut self, facts: &Facts) -> Vec<Result<Field>> {
        if let Some(schema) = &self.stored {
            return schema.fields().iter().cloned().map(Ok).collect();
        }
        let mut seen = std::collections::HashSet::new();
        let names = self.nodes.iter().map(|node| node.name.clone());
        let repeated: std::collections::HashSet<_> =
            names.filter(|name| !seen.insert(name.clone())).collect();
        let field = |node: &mut Node| {
            if repeated.contains(&node.name) {
                return Err(err!(Unsupported, "two columns have this name"));
            }
            column_field(node, &self.features, facts)
        };
        self.nodes.iter_mut().map(field).collect()
    }
}
