//! How two schemas or two datasets differ.

use std::collections::BTreeSet;
use std::fmt;

use dtype_core::walk::map_fields;

use crate::source::Event;
use crate::{Batch, Dataset, Dynamic, Field, Kind, Result, Schema, Value};

/// One thing that only the old or the new side has, or that has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What it is about, such as ``field `meta.robot` `` or `rows`.
    pub subject: String,
    /// What the old side has.
    pub old: Option<String>,
    /// What the new side has.
    pub new: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => write!(f, "~ {}: {old} -> {new}", self.subject),
            (Some(old), None) => write!(f, "- {}: {old}", self.subject),
            (None, new) => write!(f, "+ {}: {}", self.subject, new.as_deref().unwrap_or("")),
        }
    }
}

fn push(found: &mut Vec<Difference>, subject: String, old: Option<String>, new: Option<String>) {
    if old != new {
        found.push(Difference { subject, old, new });
    }
}

/// The fields that were added, removed, changed or moved.
///
/// ```
/// use dtype::{DType, Field, Schema};
///
/// let old = Schema::new("Row", [Field::scalar("id", DType::I32)])?;
/// let new = Schema::new("Row", [Field::scalar("id", DType::I64)])?;
/// assert_eq!(dtype::diff::schemas(&old, &new)[0].to_string(), "~ field `id`: int32 -> int64");
/// # Ok::<(), dtype::Error>(())
/// ```
pub fn schemas(old: &Schema, new: &Schema) -> Vec<Difference> {
    let mut found = Vec::new();
    compare_fields(old, new, "", &mut found);
    found
}

fn compare_fields(old: &Schema, new: &Schema, outer: &str, found: &mut Vec<Difference>) {
    let added = new.fields().iter().filter(|field| old.field(field.name()).is_none());
    for name in old.fields().iter().chain(added).map(Field::name) {
        let (before, after) = (old.field(name), new.field(name));
        let subject = |part: &str| format!("{part}field `{outer}{name}`");
        push(found, subject(""), before.map(declaration), after.map(declaration));
        let Some((before, after)) = before.zip(after) else { continue };
        let description =
            |field: &Field| Some(field.description().to_owned()).filter(|text| !text.is_empty());
        push(found, subject("description of "), description(before), description(after));
        match (before.item().kind(), after.item().kind()) {
            (Kind::Struct(old), Kind::Struct(new)) => {
                compare_fields(old, new, &format!("{outer}{name}."), found)
            }
            (Kind::Label(old), Kind::Label(new)) => {
                push(found, subject("labels of "), Some(format!("{old:?}")), Some(format!("{new:?}")))
            }
            _ => {}
        }
    }
    let order = |own: &Schema, other: &Schema| {
        Vec::from_iter(own.fields().iter().map(Field::name).filter(|name| other.field(name).is_some()))
            .join(", ")
    };
    push(found, format!("order of `{outer}*`"), Some(order(old, new)), Some(order(new, old)));
}

/// A field's type and attributes as text, without its name, default, aliases, labels and nested fields.
fn declaration(field: &Field) -> String {
    let bare = match field.item().kind() {
        Kind::Struct(_) => field.with_fields(Schema::new("{...}", []).expect("a schema may be empty")),
        Kind::Label(_) => field.with_item(Field::label("", ["..."])),
        _ => field.clone(),
    };
    bare.with_name("").with_default(None).with_aliases([""; 0]).to_string().split_off(2)
}

/// The differences in the [`schemas`], the row counts and the notes, and each shared field's first differing row.
///
/// # Errors
/// Fails if a row cannot be read.
pub fn datasets(old: &Dataset, new: &Dataset, mut tell: impl FnMut(Event<'_>)) -> Result<Vec<Difference>> {
    let mut found = schemas(old.schema(), new.schema());
    push(&mut found, "rows".into(), Some(old.len().to_string()), Some(new.len().to_string()));
    let [old_notes, new_notes] = [old, new].map(|dataset| {
        let notes = dataset.notes();
        let of_fields = notes.fields.into_iter().flat_map(|(field, own)| {
            own.into_iter().map(move |(key, text)| (format!("note `{key}` of `{field}`"), text))
        });
        std::collections::BTreeMap::from_iter(
            notes.dataset.into_iter().map(|(key, text)| (format!("note `{key}`"), text)).chain(of_fields),
        )
    });
    for subject in BTreeSet::from_iter(old_notes.keys().chain(new_notes.keys())) {
        push(&mut found, subject.clone(), old_notes.get(subject).cloned(), new_notes.get(subject).cloned());
    }

    // A field is compared where the old values can be read as the new field, which also matches labels by name.
    let is_shared = |field: &&Field| {
        old.schema().field(field.name()).is_some()
            && Schema::new("", [(*field).clone()]).is_ok_and(|alone| old.read_with(&alone).is_ok())
    };
    let shared = Schema::new("", new.schema().fields().iter().filter(is_shared).cloned())?;
    let shared = map_fields(&shared, &loosened)?;
    let rows = if shared.fields().is_empty() { 0 } else { old.len().min(new.len()) };
    let mut scans = [old.read_with(&shared)?.scan(rows), new.read_with(&shared)?.scan(rows)];
    let (mut batches, mut row) = ([None::<Batch<Dynamic>>, None], 0);
    let mut changes = vec![(0u64, None); shared.fields().len()];
    while row < rows {
        for (batch, scan) in
            batches.iter_mut().zip(&mut scans).filter(|(batch, _)| batch.as_ref().is_none_or(Batch::is_empty))
        {
            *batch = scan.next().transpose()?;
        }
        let [Some(left), Some(right)] = &mut batches else { break };
        let len = left.len().min(right.len());
        for index in 0..len {
            let (Value::Struct(before), Value::Struct(after)) = (left.value(index)?, right.value(index)?)
            else {
                continue;
            };
            for (((count, first), before), after) in
                changes.iter_mut().zip(&before).zip(&after).filter(|((_, before), after)| before != after)
            {
                *count += 1;
                first.get_or_insert_with(|| (row + index, brief(before), brief(after)));
            }
        }
        (*left, *right, row) = (left.slice(len..), right.slice(len..), row + len);
        tell(Event::Progress { done: Some(row as u64), total: Some(rows as u64) });
    }
    for (field, (count, first)) in shared.fields().iter().zip(changes) {
        found.extend(first.map(|(row, old, new)| Difference {
            subject: format!("{count} of the values of `{}`, first in row {row}", field.name()),
            old: Some(old),
            new: Some(new),
        }));
    }
    Ok(found)
}

/// `field` without the rules that only one side's values need meet.
fn loosened(field: &Field) -> Field {
    match field.item().kind() {
        Kind::Tensor { dtype, shape } if field.has_constraints() => {
            field.with_item(Field::tensor("", dtype, shape.iter().copied().collect()))
        }
        _ => field.clone(),
    }
    .with_default(None)
    .nullable()
}

fn brief(value: &Value<'_>) -> String {
    match value {
        Value::Scalar(scalar) => scalar.to_string(),
        Value::Text(text) => format!("{:?}", String::from_iter(text.chars().take(40))),
        _ => value.describe(),
    }
}
