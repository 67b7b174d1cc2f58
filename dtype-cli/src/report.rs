//! What `dtype check` found, in memory that does not grow with the number of faults.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use dtype::__private::{Escaped, is_obeyed};
use dtype::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::source::Origin;
use crate::terminal::counted;

/// How many faults of a field or a file are kept.
const SHOWN: usize = 5;
/// Unknown keys in JSON Lines can name any number of fields. Those beyond count for the whole row.
const MOST_FIELDS: usize = 10_000;

pub(crate) struct Finding {
    error: Error,
    line: Option<u64>,
}

impl Finding {
    pub(crate) fn at(origin: Origin<'_>, error: Error) -> Self {
        match origin {
            Origin::Line(path, line) => Self { error: error.in_file(path.display()), line: Some(line) },
            _ => origin.locate(error).into(),
        }
    }

    pub(crate) fn file(&self) -> Option<&str> {
        self.error.file()
    }

    fn to_json(&self) -> Value {
        let Self { error, line } = self;
        let path = (!error.path().is_empty()).then(|| error.path().to_string());
        json!({"file": error.file(), "row": error.row(), "line": line, "path": path, "message": error.message()})
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self { error, line: None }
    }
}

/// As an [`Error`], but with its line and without its others.
impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { error, line } = self;
        let place = [
            error.file().map(String::from),
            line.map(|line| format!("line {line}")).or(error.row().map(|row| format!("row {row}"))),
            (!error.path().is_empty()).then(|| format!("`{}`", error.path())),
        ];
        let place = Vec::from_iter(place.into_iter().flatten()).join(", ");
        write!(
            f,
            "{}{}{}",
            Escaped(&place),
            if place.is_empty() { "" } else { ": " },
            Escaped(error.message())
        )
    }
}

#[derive(Default)]
struct Group {
    count: u64,
    first: Vec<Finding>,
}

impl Group {
    fn add(&mut self, finding: Finding) {
        self.count += 1;
        if self.first.len() < SHOWN {
            self.first.push(finding);
        }
    }

    fn write(&self, heading: &str, noun: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}: {}", Escaped(heading), counted(self.count, noun))?;
        self.first.iter().try_for_each(|finding| writeln!(out, "  {finding}"))?;
        match self.count - self.first.len() as u64 {
            0 => writeln!(out),
            more => writeln!(out, "  and {} more\n", indicatif::HumanCount(more)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) rows: u64,
    /// By field, without list indices. `None` stands for the whole row.
    violations: BTreeMap<Option<String>, Group>,
    /// By file.
    damage: BTreeMap<Option<String>, Group>,
}

impl Report {
    /// Bytes that cannot be read are damage, unless they are one row's among many.
    pub(crate) fn add(&mut self, finding: Finding) {
        let is_one_row = finding.error.row().or(finding.line).is_some();
        match finding.error.kind() {
            ErrorKind::Format | ErrorKind::Io if !is_one_row => self.add_damage(finding),
            _ => self.add_violation(finding),
        }
    }

    pub(crate) fn add_violation(&mut self, finding: Finding) {
        let path = finding.error.path();
        let field = (!path.is_empty()).then(|| Vec::from_iter(path.fields()).join("."));
        let has_room = self.violations.len() < MOST_FIELDS || self.violations.contains_key(&field);
        self.violations.entry(field.filter(|_| has_room)).or_default().add(finding);
    }

    pub(crate) fn add_damage(&mut self, finding: Finding) {
        self.damage.entry(finding.error.file().map(String::from)).or_default().add(finding);
    }

    pub(crate) fn verdict(&self) -> Result<()> {
        if self.violations.is_empty() && self.damage.is_empty() {
            return Ok(());
        }
        let violations = counted(self.violations.values().map(|group| group.count).sum(), "violation");
        let mut message =
            format!("found {violations} and {}", counted(self.damage.len() as u64, "unreadable file"));
        if let Some(Some(file)) = self.damage.keys().next() {
            message += &format!("{} {file}", if self.damage.len() == 1 { ":" } else { ", the first being" });
        }
        Err(Error::new(ErrorKind::Value, message))
    }

    pub(crate) fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for (field, group) in &self.violations {
            group.write(
                &field.as_ref().map_or("Whole rows".into(), |field| format!("`{field}`")),
                "violation",
                out,
            )?;
        }
        for (file, group) in &self.damage {
            group.write(file.as_deref().unwrap_or("The source"), "fault", out)?;
        }
        let verdict = if self.verdict().is_ok() { ", and all is well" } else { "" };
        writeln!(out, "Checked {}{verdict}", counted(self.rows, "row"))
    }

    pub(crate) fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let groups = |key: &str, groups: &BTreeMap<Option<String>, Group>| {
            Value::from_iter(groups.iter().map(|(name, group)| {
                json!({key: name, "count": group.count, "first": Value::from_iter(group.first.iter().map(Finding::to_json))})
            }))
        };
        let report = json!({
            "ok": self.verdict().is_ok(),
            "rows": self.rows,
            "violations": groups("field", &self.violations),
            "damage": groups("file", &self.damage),
        });
        // serde_json lets through some characters that a terminal obeys.
        for c in format!("{report:#}\n").chars() {
            if c != '\n' && is_obeyed(c) {
                write!(out, "\\u{:04x}", u32::from(c))
            } else {
                write!(out, "{c}")
            }?;
        }
        Ok(())
    }
}
