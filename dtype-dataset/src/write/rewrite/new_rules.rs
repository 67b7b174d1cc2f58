//! Whether the stored rows meet the rules that a newer schema adds.

use std::sync::Arc;

use dtype_core::walk::any_field;
use dtype_core::{Axis, Field, Result, Schema};

use crate::catalog::Catalog;
use crate::load::{Content, Selection, Source};
use crate::schema::evolution::predecessor;
use crate::write::forms::has_rules_of;

/// A schema of `field` alone, whatever its name.
pub(super) fn alone(field: &Field) -> Schema {
    Schema::new("", [field.clone().with_name("field").with_aliases([""; 0])])
        .expect("the field is of a schema")
}

pub(super) fn has_named_axis(field: &Field) -> bool {
    any_field(std::slice::from_ref(field), &|field| {
        field.all_axes().iter().any(|axis| matches!(axis, Axis::Named(_)))
    })
}

/// Reads the fields that have a new constraint, or share an axis with a new default.
pub(super) fn check_new_rules(catalog: &Arc<Catalog>, old: &Schema, fields: &[Field]) -> Result<()> {
    let is_stricter = |field: &Field| {
        any_field(std::slice::from_ref(field), &Field::has_value_rules)
            && predecessor(old, field)
                .is_some_and(|index| !has_rules_of(&alone(field), &alone(&old.fields()[index])))
    };
    let is_new_default = |field: &Field| has_named_axis(field) && field.default_value().is_some();
    let shares_axes = any_field(fields, &is_new_default) && fields != old.fields();
    let checked = Vec::from_iter(
        fields.iter().filter(|field| is_stricter(field) || shares_axes && has_named_axis(field)).cloned(),
    );
    if checked.is_empty() {
        return Ok(());
    }
    Selection::of(Content::of(Source::new(catalog, &Schema::new("", checked)?)?)?).each_table(|_, _| Ok(()))
}
