//! Identifiers for arbitrary names. They are ASCII, since the compiler warns of many other letters
//! and normalizes the rest.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::Axis;

#[derive(Clone, Copy)]
pub(super) enum Case {
    Snake,
    Camel,
}

/// Hands out identifiers that differ from each other.
pub(super) struct Scope {
    case: Case,
    /// Goes in front of a name that does not start with a letter.
    noun: &'static str,
    /// Between spaces.
    keywords: &'static str,
    taken: HashSet<String>,
    /// The last number put after each stem, so that a thousand equal names take a thousand steps.
    numbers: HashMap<String, usize>,
}

impl Scope {
    pub(super) fn new(case: Case, noun: &'static str, keywords: &'static str) -> Self {
        Self { case, noun, keywords, taken: HashSet::new(), numbers: HashMap::new() }
    }

    pub(super) fn of_types(taken: &str, keywords: &'static str) -> Self {
        Self {
            taken: taken.split(' ').map(str::to_owned).collect(),
            ..Self::new(Case::Camel, "type", keywords)
        }
    }

    pub(super) fn claim(&mut self, name: &str) -> String {
        let stem = self.stem(name);
        let number = self.numbers.entry(stem.clone()).or_insert(1);
        let mut ident = stem.clone();
        while !self.taken.insert(ident.clone()) {
            *number += 1;
            ident = match self.case {
                Case::Snake => format!("{stem}_{number}"),
                Case::Camel => format!("{stem}{number}"),
            };
        }
        ident
    }

    /// An identifier for each of these distinct names. Those that are one already keep it.
    pub(super) fn claim_all<'n>(mut self, names: impl Iterator<Item = &'n str>) -> Vec<String> {
        let names: Vec<_> = names.map(|name| (name, self.stem(name) == name)).collect();
        self.taken.extend(names.iter().filter(|(_, is_fine)| *is_fine).map(|(name, _)| name.to_string()));
        names
            .into_iter()
            .map(|(name, is_fine)| if is_fine { name.into() } else { self.claim(name) })
            .collect()
    }

    fn stem(&self, name: &str) -> String {
        let in_case = |words: String| match self.case {
            Case::Snake => words.to_snake_case(),
            Case::Camel => words.to_upper_camel_case(),
        };
        let words = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ");
        let stem = in_case(words.clone());
        if !stem.starts_with(char::is_alphabetic) {
            in_case(format!("{} {words}", self.noun))
        } else if self.keywords.split(' ').any(|keyword| keyword == stem) {
            in_case(format!("{words} {}", self.noun))
        } else {
            stem
        }
    }
}

/// What to call each named axis of one struct.
pub(super) fn of_axes(axes: impl Iterator<Item = Axis>, keywords: &'static str) -> HashMap<Axis, String> {
    let mut seen = HashSet::new();
    let named: Vec<_> = axes.filter(|axis| matches!(axis, Axis::Named(_)) && seen.insert(*axis)).collect();
    let names: Vec<_> = named.iter().map(Axis::to_string).collect();
    named
        .into_iter()
        .zip(Scope::new(Case::Snake, "axis", keywords).claim_all(names.iter().map(String::as_str)))
        .collect()
}
