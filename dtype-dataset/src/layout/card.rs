//! The features in a Hugging Face dataset card, which there count for more than those in the files.

use std::iter;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Error, ErrorKind, Result};
use serde_json::{Value as Json, json};

use super::Layout;
use crate::store::Store;
use crate::workers;

const CARD: &str = "README.md";
/// The root, and the folders above a file such as `repo/en/data/train/0.parquet`.
const FOLDERS_SEARCHED: usize = 5;

pub(crate) struct Card {
    /// The path from the card's folder down to the root.
    below: String,
    /// The card's `dataset_info`, one for each configuration.
    infos: Vec<Json>,
}

impl Card {
    /// The nearest card at or above the root that has features.
    pub(crate) fn find(store: &Arc<dyn Store>, limits: &Limits) -> Result<Option<Self>> {
        let folders = Vec::from_iter(
            iter::successors(Some(store.clone()), |folder| folder.parent()).take(FOLDERS_SEARCHED),
        );
        let find = |folder: &Arc<dyn Store>| {
            Ok(folder.find(CARD).filter(|entry| entry.size <= limits.max_metadata_bytes))
        };
        let found = if store.is_remote() {
            workers::map(&folders, true, find)
        } else {
            folders.iter().map(find).collect()
        }?;
        for (height, (folder, entry)) in folders.iter().zip(found).enumerate() {
            let Some(source) = entry.as_ref().and_then(|entry| Some((folder.open(entry).ok()?, entry.size)))
            else {
                continue;
            };
            let path = folder.describe(CARD);
            let infos = source
                .0
                .read(0..source.1, &mut Vec::new())
                .and_then(infos_of)
                .map_err(|error| error.in_file(&path))?;
            if !infos.is_empty() {
                let names = folders[..height].iter().rev().map(|folder| folder.describe(""));
                let below = names
                    .map(|name| format!("{}/", name.trim_end_matches('/').rsplit('/').next().unwrap_or("")))
                    .collect();
                return Ok(Some(Self { below, infos }));
            }
        }
        Ok(None)
    }

    /// Gives each of another tool's layouts the card's features, if the card describes exactly its columns.
    pub(crate) fn apply<'l>(&self, file_name: &str, layouts: impl Iterator<Item = &'l mut Layout>) {
        let path = format!("{}{file_name}", self.below);
        let is_named = |info: &Json| {
            let name = info["config_name"].as_str().unwrap_or("default");
            path.split('/').any(|part| part == name || (part, name) == ("data", "default"))
        };
        for layout in layouts.filter(|layout| layout.stored.is_none()) {
            let describes = |features: &Json| {
                features.as_object().is_some_and(|columns| {
                    columns.len() == layout.nodes.len()
                        && layout.nodes.iter().all(|node| columns.contains_key(&node.name))
                })
            };
            let all = self.infos.iter().map(|info| (is_named(info), feature(&info["features"])));
            let mut fitting = Vec::from_iter(all.filter(|(_, features)| describes(features)));
            if fitting.iter().any(|(is_named, _)| *is_named) {
                fitting.retain(|(is_named, _)| *is_named);
            }
            fitting.dedup();
            // Where several configurations fit and differ, the file's own features stand.
            if let [(_, features)] = &mut fitting[..] {
                layout.features = features.take();
            }
        }
    }
}

/// The `dataset_info` entries in the YAML at the start of a card.
fn infos_of(card: &[u8]) -> Result<Vec<Json>> {
    let text = String::from_utf8_lossy(card);
    let yaml = text
        .trim_start_matches(['\u{feff}', ' ', '\r', '\n'])
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"));
    let Some((yaml, _)) = yaml.filter(|(yaml, _)| yaml.contains("dataset_info")) else {
        return Ok(Vec::new());
    };
    let mut header: Json = serde_saphyr::from_str(yaml).map_err(|error| {
        Error::new(
            ErrorKind::Format,
            format!("the dataset card may name the labels, but its YAML is invalid: {error}"),
        )
    })?;
    Ok(match header.get_mut("dataset_info").map(Json::take) {
        Some(Json::Array(infos)) => infos,
        info => Vec::from_iter(info),
    })
}

/// A card's feature, in the form that a footer gives it.
fn feature(yaml: &Json) -> Json {
    if let Some(members) = yaml.as_array() {
        return members.iter().map(|member| (text_of(&member["name"]), feature(member))).collect();
    }
    let Some((kind, inner)) =
        yaml.as_object().and_then(|keys| keys.iter().find(|(key, _)| !["name", "length"].contains(&&***key)))
    else {
        return if yaml == "image" { json!({"_type": "Image"}) } else { Json::Null };
    };
    match &**kind {
        "dtype" | "struct" => feature(inner),
        "list" | "large_list" => json!([feature(inner)]),
        "sequence" => json!({"_type": "Sequence", "feature": feature(inner)}),
        "image" => json!({"_type": "Image", "mode": inner["mode"]}),
        "class_label" => {
            let names = &inner["names"];
            let numbered =
                (0..).map_while(|number: usize| names.get(number).or(names.get(number.to_string())));
            json!({"_type": "ClassLabel", "names": Vec::from_iter(numbered.map(text_of))})
        }
        _ if kind.starts_with("array") => json!({"_type": "Array", "shape": inner["shape"]}),
        _ => Json::Null,
    }
}

/// YAML takes a bare `7` for a number.
fn text_of(name: &Json) -> String {
    name.as_str().map_or_else(|| name.to_string(), String::from)
}
