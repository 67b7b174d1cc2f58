//! What a dataset's files and columns mean: our own layout, and adapters for other tools'.

pub(crate) mod arrow_schema;
mod card;
mod files;
mod hints;
pub(crate) mod huggingface;
mod infer;
mod logs;
mod merge;
mod node;
mod pandas;
mod partition;
pub(crate) mod petastorm;
mod shards;
mod splits;
mod tensor_note;
pub(crate) mod times;
mod yaml;

use dtype_core::{Error, ErrorKind, Field, Result, Schema};
use parquet::arrow::ARROW_SCHEMA_META_KEY;

pub(crate) use card::Card;
pub(crate) use files::{Listing, Wanted, folder_of, is_replaceable};
pub use files::{has_parquet_name, is_set_aside};
pub(crate) use infer::Facts;
pub(crate) use logs::check_no_log_above;
pub(crate) use merge::{is_integer, merge};
pub(crate) use node::{INT96_MICROS, Leaf, Node, NodeKind, dtype_of};
pub(crate) use pandas::RangeIndex;
pub(crate) use partition::Partitions;
pub use splits::{check_one_split, several_splits, split_words};
pub(crate) use tensor_note::{FlatTensor, TensorNote};

use crate::format::damaged;
use crate::format::footer::{Footer, SCHEMA_KEY};

/// The columns that some of a dataset's files have in common.
#[derive(PartialEq)]
pub(crate) struct Layout {
    pub(crate) nodes: Vec<Node>,
    /// The schema that we stored, in files that we wrote.
    pub(crate) stored: Option<Schema>,
    /// The format version of files that we wrote.
    pub(crate) version: u32,
    features: serde_json::Value,
}

impl Layout {
    pub(crate) fn new(footer: &Footer) -> Result<Self> {
        let file = footer.metadata.file_metadata();
        if !footer.sealed {
            let hints = hints::Hints::parse(footer.notes.get(ARROW_SCHEMA_META_KEY));
            let nodes = Node::roots(file.schema_descr(), hints.as_ref());
            let features = hints
                .as_ref()
                .and_then(|hints| hints.schema.metadata().get(huggingface::KEY))
                .map(|note| note.as_bytes());
            let features = features.or(footer.notes.get(huggingface::KEY).map(Vec::as_slice));
            return Ok(Self { nodes, stored: None, version: 0, features: huggingface::features(features) });
        }
        let json = footer.notes.get(SCHEMA_KEY).and_then(|note| str::from_utf8(note).ok());
        let schema = Schema::from_json(json.ok_or_else(|| damaged("the footer has no schema"))?)?;
        let (nodes, version) = (Node::of_ours(file.schema_descr(), &schema, footer.version), footer.version);
        // Reading trusts that the columns are those that this version has for this schema.
        if nodes != arrow_schema::FileSchema::new(&schema, version)?.nodes {
            return Err(damaged("the footer's schema does not describe its columns"));
        }
        Ok(Self { nodes, stored: Some(schema), version, features: serde_json::Value::Null })
    }

    /// Tells each column of labels the names that all files have together, as in `merged`.
    pub(crate) fn renumbered(mut self, merged: &Schema) -> Self {
        self.nodes.iter_mut().for_each(|node| node.renumber(merged));
        self
    }

    pub(crate) fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// A field for each column that can hold all of its values, or why there is none.
    pub(crate) fn fields(&mut self, facts: &Facts) -> Vec<Result<Field>> {
        if let Some(schema) = &self.stored {
            return schema.fields().iter().cloned().map(Ok).collect();
        }
        let mut seen = std::collections::HashSet::new();
        let repeated: std::collections::HashSet<_> = self
            .nodes
            .iter()
            .map(|node| node.name.clone())
            .filter(|name| !seen.insert(name.clone()))
            .collect();
        let field = |node: &mut Node| {
            if repeated.contains(&node.name) {
                return Err(Error::new(ErrorKind::Unsupported, "two columns have this name"));
            }
            let field = infer::field(node, &self.features[&node.name], facts)?;
            Schema::new("", [field.clone()])
                .map_err(|error| Error::new(ErrorKind::Unsupported, error.message()))?;
            node.annotate(field.ty(), None);
            Ok(field)
        };
        self.nodes.iter_mut().map(field).collect()
    }
}

/// The field of Arrow's null type: a label with no names, which no value fits either.
fn vacant(name: &str) -> Field {
    Field::label(name, [""; 0])
}

/// Whether nothing but nulls has shown what this item is.
pub fn is_vacant(ty: dtype_core::Type<'_>) -> bool {
    matches!(ty.kind(), dtype_core::Kind::Label([]))
}

/// `field` for files of which some lack it. Their rows are null, whatever default the others declare.
pub(crate) fn optional(field: Field) -> Field {
    field.with_default(None).nullable()
}

/// The first two numbers in a text such as `version v1.4.1`; zeros if it has none.
fn version_in(text: &str) -> (u32, u32) {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
