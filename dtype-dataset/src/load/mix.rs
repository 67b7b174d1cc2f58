//! Puts the selections of several readers together.

use std::sync::Arc;

use dtype_core::{Error, Field, Result, Rounding, Schema, err};

use super::change::Change;
use super::content::{Content, Node};
use super::selection::Selection;
use super::source::Source;
use crate::order::Settings;
use crate::schema::merge;

/// As many as a dataset may have.
const MOST_ITEMS: u64 = 1 << 40;

pub(crate) fn checked_epoch_len(items: u64) -> Result<u64> {
    if items <= MOST_ITEMS { Ok(items) } else { Err(err!(Limit, "an epoch has at most {MOST_ITEMS} rows")) }
}

pub(crate) fn mix(sources: &[(&Selection, f64)], items: Option<u64>) -> Result<Selection> {
    if let Some((_, weight)) = sources.iter().find(|(_, weight)| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(err!(Usage, "expected a finite weight of at least 0, found {weight}"));
    }
    if sources.iter().all(|(_, weight)| *weight == 0.) {
        return Err(err!(Usage, "a mix needs a source with a weight above 0"));
    }
    items.map(checked_epoch_len).transpose()?;
    let first = sources[0].0;
    let mut schema = Schema::clone(&first.content.schema);
    for (number, (source, _)) in sources.iter().enumerate() {
        schema = check(source, first)
            .and_then(|()| common(&schema, &source.content.schema))
            .map_err(in_source(number))?;
    }
    let contents = sources.iter().enumerate().map(|(number, (source, weight))| {
        Ok((read_as(&source.content, &schema).map_err(in_source(number))?, *weight))
    });
    let content = Content::new(Node::Mix(contents.collect::<Result<_>>()?, items))?;
    content.recipe()?;
    let threads = sources.iter().filter_map(|(source, _)| source.threads).max();
    Ok(Selection { threads, ..Selection::of(content) })
}

fn in_source(number: usize) -> impl Fn(Error) -> Error {
    move |error| error.map_message(|cause| format!("cannot mix source {number}: {cause}"))
}

fn check(source: &Selection, first: &Selection) -> Result<()> {
    source.check()?;
    let span = |selection: &Selection| selection.settings().span;
    let cause = if source.order != Settings::DEFAULT
        || source.groups_by_length
        || source.most_bad_rows.is_some()
    {
        "call `shuffle`, `epoch`, `shard`, `drop_remainder`, `group_by_length` and `skip_bad_rows` on the mix"
    } else if !source.steps.is_empty() {
        "cast before `pack`, or after the mix"
    } else if source.content.packer().is_some() != first.content.packer().is_some() {
        "pack all sources, or none"
    } else if span(source) != span(first) {
        "its windows have another length than those before"
    } else {
        return Ok(());
    };
    Err(err!(Usage, "{cause}"))
}

/// A schema that holds the rows of both.
fn common(known: &Schema, new: &Schema) -> Result<Schema> {
    let lacking = |has: &Schema, lacks: &Schema| {
        has.fields().iter().map(Field::name).find(|name| lacks.field(name).is_none()).map(str::to_owned)
    };
    if let Some(name) = lacking(known, new).or_else(|| lacking(new, known)) {
        return Err(err!(
            Schema,
            "only some sources have the field `{name}`; `select` the same fields of each"
        ));
    }
    let fields = known.fields().iter().map(|field| {
        let other = &new.fields()[new.require(field.name())?];
        let clash = || {
            err!(Schema, "expected {}, as before, found {}", field.ty(), other.ty()).in_field(field.name())
        };
        // Names of axes tell `pack` which fields go together, and a merge would drop them.
        if field.ty().to_string() == other.ty().to_string()
            && field.codec() == other.codec()
            && field.dtype().is_some()
        {
            return Ok(field.clone());
        }
        merge(field, other).ok_or_else(clash)
    });
    Schema::new(known.name(), fields.collect::<Result<Vec<_>>>()?)
}

/// `content` with its files read so that its items have `schema`.
fn read_as(content: &Arc<Content>, schema: &Schema) -> Result<Arc<Content>> {
    let is_same = |left: &Field, right: &Field| {
        (left.name(), left.stays_encoded(), left.ty().to_string())
            == (right.name(), right.stays_encoded(), right.ty().to_string())
            && (left.dtype().is_some() || left == right)
    };
    let fits = |content: &Content| {
        content.schema.fields().iter().zip(schema.fields()).all(|(own, wanted)| is_same(own, wanted))
    };
    if fits(content) {
        return Ok(content.clone());
    }
    let read = content.map(&mut |source| {
        let own = |wanted: &&Field| source.scan.schema.field(wanted.name()).is_some();
        let wanted = Vec::from_iter(schema.fields().iter().filter(own));
        let as_read = |field: &&Field| {
            source.offsets_of(field.name()).is_none()
                && source.changes().all(|change| change.field() != Some(field.name()))
        };
        let ordered = source.select(&Vec::from_iter(wanted.iter().map(|field| field.name())))?;
        wanted.into_iter().filter(as_read).try_fold(ordered, |source, field| widened(&source, field))
    });
    match read {
        Ok(read) if fits(&read) => Ok(read),
        Err(error) if content.packer().is_none() => Err(error),
        _ => {
            let mut fields = content.schema.fields().iter().zip(schema.fields());
            let (own, wanted) = fields.find(|(own, wanted)| !is_same(own, wanted)).expect("it does not fit");
            Err(err!(Schema, "expected `{wanted}`, which holds all sources, found `{own}`; cast it first"))
        }
    }
}

/// `source` with its field of that name as `wanted`, which holds all of its values.
fn widened(source: &Source, wanted: &Field) -> Result<Source> {
    let own = source.scan.schema.field(wanted.name()).and_then(Field::dtype);
    let Some((own, dtype)) = own.zip(wanted.dtype()).filter(|(own, wanted)| own != wanted) else {
        return source.with_field(wanted.clone());
    };
    let narrow = wanted.with_item(Field::tensor("", own, wanted.shape().clone()).with_zone(wanted.zone()));
    source.with_field(narrow)?.changed(Change::Cast {
        field: wanted.name().into(),
        dtype,
        rounding: Rounding::Exact,
    })
}
