//! The features in a Hugging Face dataset card, which take precedence over those in the files' footers.

use std::iter;
use std::sync::Arc;

use dtype_codec::Limits;
use dtype_core::{Locate, Result, err};
use globset::Glob;
use serde_json::{Value as Json, json};
use serde_saphyr::{DuplicateKeyPolicy, Options};

use super::yaml::Yaml;
use crate::exec;
use crate::interop::splits::split_words;
use crate::parquet::Node;
use crate::store::Store;

const CARD: &str = "README.md";
/// The root, and the folders above a file such as `repo/en/data/train/0.parquet`.
const FOLDERS_SEARCHED: usize = 5;

pub(crate) struct Card {
    /// The path from the card's folder down to the root.
    below: String,
    /// The card's `dataset_info`, one for each configuration.
    infos: Vec<Json>,
    /// The card's `configs`, which say where each configuration's files are.
    configs: Json,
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
        let found = exec::map(store.profile().lookups, &folders, find)?;
        for (height, (folder, entry)) in folders.iter().zip(found).enumerate() {
            let Some(source) = entry.as_ref().and_then(|entry| Some((folder.open(entry).ok()?, entry.size)))
            else {
                continue;
            };
            let path = folder.describe(CARD);
            let mut header =
                source.0.read(0..source.1, &mut Vec::new()).and_then(header_of).in_file(&path)?;
            let infos = match header.get_mut("dataset_info").map(Json::take) {
                Some(Json::Array(infos)) => infos,
                info => Vec::from_iter(info),
            };
            if !infos.is_empty() {
                let names = folders[..height].iter().rev().map(|folder| folder.describe(""));
                let below = names
                    .map(|name| format!("{}/", name.trim_end_matches('/').rsplit('/').next().unwrap_or("")))
                    .collect();
                return Ok(Some(Self { below, infos, configs: header["configs"].take() }));
            }
        }
        Ok(None)
    }

    /// The features of the configuration that `files` belong to, if they describe these columns.
    pub(crate) fn features<'n>(
        &self,
        nodes: &[Node],
        files: impl Iterator<Item = &'n str>,
    ) -> Result<Option<Json>> {
        let describes = |features: &Json| {
            features.as_object().is_some_and(|columns| {
                columns.len() == nodes.len() && nodes.iter().all(|node| columns.contains_key(&node.name))
            })
        };
        let paths = Vec::from_iter(files.map(|name| format!("{}{name}", self.below)));
        let own = self.infos.iter().filter(|info| self.has_any(info["config_name"].as_str(), &paths));
        let mut fitting = Vec::from_iter(own.map(|info| feature(&info["features"])).filter(describes));
        fitting.dedup();
        if fitting.len() > 1 {
            return Err(err!(
                Schema,
                "the dataset card gives these files different features; open one configuration"
            ));
        }
        Ok(fitting.pop())
    }

    /// Whether one of `paths` is a data file of the configuration called `name`.
    fn has_any(&self, name: Option<&str>, paths: &[String]) -> bool {
        fn patterns(files: &Json) -> Vec<&str> {
            match files {
                Json::Array(items) => items.iter().flat_map(patterns).collect(),
                Json::Object(_) => patterns(&files["path"]),
                _ => Vec::from_iter(files.as_str()),
            }
        }
        let name = name.unwrap_or("default");
        let config =
            self.configs.as_array().into_iter().flatten().find(|config| config["config_name"] == name);
        let globs = config.map_or(Vec::new(), |config| patterns(&config["data_files"]));
        if !globs.is_empty() {
            let mut globs =
                globs.into_iter().filter_map(|glob| Some(Glob::new(glob).ok()?.compile_matcher()));
            return globs.any(|glob| paths.iter().any(|path| glob.is_match(path.trim_end_matches('/'))));
        }
        let is_usual = |folder| folder == "data" || split_words(folder).next().is_some();
        paths.iter().any(|path| match path.trim_end_matches('/').split_once('/') {
            Some((folder, _)) => folder == name || self.infos.len() == 1 && is_usual(folder),
            None => self.infos.len() == 1,
        })
    }
}

/// The YAML at the start of a card, if it has features.
fn header_of(card: &[u8]) -> Result<Json> {
    let text = String::from_utf8_lossy(card);
    let yaml = text
        .trim_start_matches(['\u{feff}', ' ', '\r', '\n'])
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"));
    let Some((yaml, _)) = yaml.filter(|(yaml, _)| yaml.contains("dataset_info")) else {
        return Ok(Json::Null);
    };
    let mut options = Options::default();
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    serde_saphyr::from_str_with_options(yaml, options).map(|Yaml(header)| header).map_err(|error| {
        err!(Format, "the dataset card may name the labels, but its YAML is invalid: {error}")
    })
}

/// Converts a feature from the card's YAML form to the JSON form used in footers.
fn feature(yaml: &Json) -> Json {
    if let Some(members) = yaml.as_array() {
        return members
            .iter()
            .map(|member| (member["name"].as_str().unwrap_or(""), feature(member)))
            .collect();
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
            json!({"_type": "ClassLabel", "names": Vec::from_iter(numbered)})
        }
        _ if kind.starts_with("array") => json!({"_type": "Array", "shape": inner["shape"]}),
        _ => Json::Null,
    }
}
