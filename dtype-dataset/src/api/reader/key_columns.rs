//! Reading the columns of a key, over the selected rows of one source.

use std::ops::Range;

use dtype_core::{Field, Kind, Result, Schema};

use super::Key;
use super::key::Part;
use crate::load::{Change, Selection, Source};
use crate::schema::paths;
use crate::table::Table;

pub(super) struct KeyColumns<'s> {
    source: &'s Source,
    /// Its rows have a field for each part of the key.
    pub(super) selection: Selection,
}

impl<'s> KeyColumns<'s> {
    /// `source` is one of those of `selection`.
    pub(super) fn new<T>(selection: &Selection, source: &'s Source, key: &impl Key<T>) -> Result<Self> {
        let (mut parts, mut stored, mut flat) = (Vec::new(), Vec::new(), Vec::new());
        let find = |part: Part<'_>| match part {
            Part::Index(index) => Ok(source.scan.schema.fields()[index].clone()),
            Part::Name(name) => lookup(source, name)
                .map(|path| path[path.len() - 1].clone().with_name(name).with_aliases([""; 0])),
        };
        key.fields(&find, &mut parts)?;
        for part in parts {
            let path = lookup(source, part.name())?;
            let (leaf, structs) = path.split_last().expect("a path is not empty");
            insert(
                &mut stored,
                structs,
                part.clone().with_name(leaf.name()).with_aliases(leaf.names().skip(1)),
            )?;
            let part = if structs.iter().any(|outer| outer.is_nullable()) {
                part.with_default(None).nullable()
            } else {
                part
            };
            flat.push((part, Vec::from_iter(path.iter().map(|field| field.name().to_owned()))));
        }
        let mut keys = source.project(&Schema::new("key", stored)?)?;
        if flat.iter().any(|(_, path)| path.len() > 1) {
            keys = keys.changed(Change::Unnest(flat))?;
        }
        Ok(Self { source, selection: selection.beside(keys)? })
    }

    pub(super) fn schema(&self) -> &Schema {
        self.selection.schema()
    }

    /// Calls `visit` for each selected row of the dataset, with its position in a table of the key's columns.
    pub(super) fn each_row(&self, mut visit: impl FnMut(&Table, usize, u64) -> Result<()>) -> Result<()> {
        self.selection
            .each_table(|indices, table| self.each_of(indices, |position, row| visit(table, position, row)))
    }

    /// The same for the rows of one table.
    #[inline]
    pub(super) fn each_of(
        &self,
        indices: Range<u64>,
        mut visit: impl FnMut(usize, u64) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.source.rows.runs(indices).flatten().enumerate();
        rows.try_for_each(|(position, row)| {
            visit(position, row).map_err(|error| self.source.scan.catalog.locate(error, row))
        })
    }
}

/// The fields that lead to `name`, the outermost first. A column that has a dot in its own name wins.
fn lookup<'s>(source: &'s Source, name: &str) -> Result<Vec<&'s Field>> {
    let (own, all) = (&source.scan.schema, &source.scan.catalog.columns);
    if let Some(field) = own.field(name) {
        return Ok(vec![field]);
    }
    all.require(name).map(|field| vec![field]).or_else(|error| {
        let is_outside_lists =
            |path: &Vec<&Field>| path[..path.len() - 1].iter().all(|outer| outer.lists().is_empty());
        let nested =
            paths::find(own, name).or_else(|| paths::find(&all.schema, name)).filter(is_outside_lists);
        nested.ok_or(error)
    })
}

/// Adds `leaf` to `fields`, inside `structs` that hold nothing but keys.
fn insert(fields: &mut Vec<Field>, structs: &[&Field], leaf: Field) -> Result<()> {
    let [outer, deeper @ ..] = structs else {
        fields.push(leaf);
        return Ok(());
    };
    let known =
        fields.iter().position(|field| field.name() == outer.name()).map(|index| fields.remove(index));
    let mut inner = match known.as_ref().map(|known| known.ty().kind()) {
        Some(Kind::Struct(schema)) => schema.fields().to_vec(),
        _ => Vec::new(),
    };
    insert(&mut inner, deeper, leaf)?;
    fields.push(outer.with_item(Field::structure("", Schema::new("key", inner)?)));
    Ok(())
}
