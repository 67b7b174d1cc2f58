//! Prints what `dtype check` has found.

use std::collections::BTreeMap;
use std::io::{self, Write};

use dtype::check::{Findings, Report};
use dtype::terminal::{Escaped, is_terminal_control};
use dtype::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use crate::terminal::{counted, with_flags};

pub(crate) fn verdict(report: &Report) -> Result<()> {
    if report.is_ok() {
        return Ok(());
    }
    let violations = counted(report.violations.values().map(|findings| findings.count).sum(), "violation");
    let mut message =
        format!("found {violations} and {}", counted(report.damage.len() as u64, "unreadable file"));
    if let Some(Some(file)) = report.damage.keys().next() {
        message += &format!("{} {file}", if report.damage.len() == 1 { ":" } else { ", the first being" });
    }
    Err(Error::new(ErrorKind::Value, message))
}

pub(crate) fn write_text(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let fields = report.violations.iter().map(|(field, findings)| {
        (field.as_ref().map_or("Whole rows".into(), |field| format!("`{field}`")), "violation", findings)
    });
    let files = report
        .damage
        .iter()
        .map(|(file, findings)| (file.clone().unwrap_or("The source".into()), "fault", findings));
    for (heading, noun, Findings { count, first, .. }) in fields.chain(files) {
        writeln!(out, "{}: {}", Escaped(&heading), counted(*count, noun))?;
        first.iter().try_for_each(|error| writeln!(out, "  {}", with_flags(error)))?;
        match count - first.len() as u64 {
            0 => writeln!(out),
            more => writeln!(out, "  and {} more\n", indicatif::HumanCount(more)),
        }?;
    }
    let verdict = if report.is_ok() { ", and all is well" } else { "" };
    writeln!(out, "Checked {}{verdict}", counted(report.rows, "row"))
}

pub(crate) fn write_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let finding = |error: &Error| {
        let path = (!error.path().is_empty()).then(|| error.path().to_string());
        json!({"file": error.file(), "row": error.row(), "line": error.line(), "path": path, "message": with_flags(error).message()})
    };
    let groups = |key: &str, groups: &BTreeMap<Option<String>, Findings>| {
        Value::from_iter(groups.iter().map(|(name, findings)| {
            json!({key: name, "count": findings.count, "first": Value::from_iter(findings.first.iter().map(finding))})
        }))
    };
    let (violations, damage) = (groups("field", &report.violations), groups("file", &report.damage));
    let json = json!({"ok": report.is_ok(), "rows": report.rows, "violations": violations, "damage": damage});
    // serde_json leaves some control characters as they are, and a terminal would act on them.
    format!("{json:#}\n").chars().try_for_each(|c| {
        if c != '\n' && is_terminal_control(c) {
            write!(out, "\\u{:04x}", u32::from(c))
        } else {
            write!(out, "{c}")
        }
    })
}
