//! What a check has found, in memory that does not grow with the number of faults.

use std::collections::BTreeMap;

use crate::{Error, ErrorKind};

/// How many faults of a field or a file are kept.
const KEPT: usize = 5;
/// Unknown keys in JSON Lines can name any number of fields. Those beyond count for the whole row.
const MOST_FIELDS: usize = 10_000;

/// The faults of one field or one file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// How many there are.
    pub count: u64,
    /// The first few.
    pub first: Vec<Error>,
}

impl Findings {
    fn add(&mut self, error: Error) {
        self.count += 1;
        self.first.extend(error.into_each().next().filter(|_| self.count <= KEPT as u64));
    }
}

/// The result of [`check`](fn@crate::check).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many rows were checked.
    pub rows: u64,
    /// Values that break the schema, by field, without list indices. `None` stands for the whole row.
    pub violations: BTreeMap<Option<String>, Findings>,
    /// Bytes that cannot be read, by file.
    pub damage: BTreeMap<Option<String>, Findings>,
}

impl Report {
    /// Whether nothing was found.
    pub fn is_ok(&self) -> bool {
        self.violations.is_empty() && self.damage.is_empty()
    }

    /// Bytes that cannot be read are damage, unless they are one row's among many.
    pub(super) fn add(&mut self, error: Error) {
        match (error.kind(), error.row().or(error.line())) {
            (ErrorKind::Format | ErrorKind::Io, None) => self.add_damage(error),
            _ => self.add_violation(error),
        }
    }

    pub(super) fn add_violation(&mut self, error: Error) {
        let field = (!error.path().is_empty()).then(|| Vec::from_iter(error.path().fields()).join("."));
        let has_room = self.violations.len() < MOST_FIELDS || self.violations.contains_key(&field);
        self.violations.entry(field.filter(|_| has_room)).or_default().add(error);
    }

    pub(super) fn add_damage(&mut self, error: Error) {
        self.damage.entry(error.file().map(String::from)).or_default().add(error);
    }
}
