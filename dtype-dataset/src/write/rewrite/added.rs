//! Checks the values of added fields, and encodes them as a row group holds them.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Result, Schema, Value, err};

use super::new_rules::has_named_axis;
use crate::catalog::Catalog;
use crate::exec::{self, Work};
use crate::load::{Content, Selection, Source};
use crate::schema::Remap;
use crate::table::Table;
use crate::write::forms::Forms;
use crate::write::times;

pub(crate) struct Added {
    pub(super) forms: Forms,
    /// The old fields that may share an axis with the added ones, and a schema of both.
    sharing: Option<(Schema, Schema)>,
}

impl Added {
    pub(super) fn new(old: &Schema, added: &Schema, version: u32) -> Result<Self> {
        let sharing = Vec::from_iter(old.fields().iter().filter(|field| has_named_axis(field)).cloned());
        let sharing =
            (!sharing.is_empty() && added.fields().iter().any(has_named_axis)).then(|| -> Result<_> {
                Ok((Schema::new("", sharing.clone())?, Schema::new("", [&sharing, added.fields()].concat())?))
            });
        Ok(Self { forms: Forms::with(added, None, version, false)?, sharing: sharing.transpose()? })
    }

    /// Brings the new values for `rows` of `catalog` into their stored form. They are the `slots` of a checked `table`.
    pub(crate) fn stage(
        &self,
        schema: &Schema,
        (table, slots): (&Table, Range<usize>),
        catalog: &Arc<Catalog>,
        rows: Range<u64>,
    ) -> Result<Table> {
        let (Forms { target, staged, .. }, expected) = (&self.forms, rows.end - rows.start);
        if slots.len() as u64 != expected {
            return Err(err!(Usage, "expected new columns of {expected} rows, found {}", slots.len()));
        }
        let mut new = Table::new(staged);
        if schema == target
            && !self.forms.has_encoded_cells
            && !self.forms.has_bounded_times
            && self.sharing.is_none()
        {
            new.extend_from(table, slots);
            return Ok(new);
        }
        let remap = Remap::new(schema, target)?;
        let old = self.sharing.as_ref().map(|(old, _)| {
            Selection::of(Content::of(Source::new(catalog, old)?)?)
                .take(&mut (rows.start as usize..rows.end as usize))
        });
        let (old, offsets) = (old.transpose()?, Vec::from_iter(0..slots.len()));
        let check = |offset: usize| {
            let mut row = table.row(schema, slots.start + offset)?;
            table.restore_files(schema, slots.start + offset, &mut row);
            remap.apply(&mut row);
            target.check(&row)?;
            let Value::Struct(values) = &row else { unreachable!("the row was checked") };
            self.forms.has_bounded_times.then(|| times::check_row(target, values)).transpose()?;
            if let (Some((old_schema, both)), Some((tables, picks))) = (&self.sharing, &old)
                && let Value::Struct(mut all) =
                    tables[picks[offset].0].row(old_schema, picks[offset].1.start)?
            {
                all.extend(values.iter().map(Value::borrowed));
                both.check(&Value::Struct(all))?;
            }
            self.forms.encode(&row).map(Value::into_owned)
        };
        let locate = |offset: usize| move |error| catalog.locate(error, rows.start + offset as u64);
        exec::map(Work::Compute, &offsets, |&offset| check(offset).map_err(locate(offset)))?
            .iter()
            .for_each(|row| _ = new.push(row));
        Ok(new)
    }
}
