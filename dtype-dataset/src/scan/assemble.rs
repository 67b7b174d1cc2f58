//! Nests the flat cells of leaves into columns, and asks the rule book about each.

use dtype_core::rules::{NamedAxes, check_list, check_null, check_tensor, describe, unexpected};
use dtype_core::{Error, ErrorKind, Field, Kind, Result, Schema, Type, Value, err};

use super::bind::{Binding, Bound, Member, Parts, Place};
use super::convert;
use crate::parquet::{Cells, FlatTensor, Flaw, LeafReader, LeafRows, count_present, damaged};
use crate::schema::stored_axes;
use crate::table::{Body, ColumnData, Faults, Pool, Shapes, Table, Tensors, Values, in_field, lift_to_list};

pub(super) struct Assembler<'a> {
    pub(super) readers: &'a [LeafReader],
    pub(super) leaves: Vec<LeafRows>,
    pub(super) pool: &'a Pool,
}

impl Assembler<'_> {
    /// The `len` rows of `schema`. `unstored` makes the column of a field that has no leaves.
    pub(super) fn table(
        mut self,
        schema: &Schema,
        binding: &Binding,
        len: usize,
        faults: &mut Faults,
        unstored: impl Fn(&Field, &mut Faults) -> Result<ColumnData>,
    ) -> Result<Table> {
        let columns = schema.fields().iter().zip(&binding.fields).map(|(field, bound)| {
            in_field(field.name(), faults, |faults| {
                let Some(bound) = bound else { return unstored(field, faults) };
                let column = self.column(bound, field.ty(), faults)?;
                if column.len == len {
                    Ok(column)
                } else {
                    Err(damaged("a column's levels do not add up to its rows"))
                }
            })
        });
        Ok(Table::from_columns(len, columns.collect::<Result<_>>()?))
    }

    fn column(&mut self, bound: &Bound, ty: Type<'_>, faults: &mut Faults) -> Result<ColumnData> {
        if let Parts::Shaped(shaped) = &bound.parts {
            let members = self.column(&shaped.bound, shaped.members.ty(), faults)?;
            return shaped.tensors(&members, ty, faults);
        }
        let (len, valid) = validity(&self.leaves[bound.leaf].cells, bound.place, ty, faults);
        let mut column = ColumnData { len, valid, body: Body::Struct(Vec::new()) };
        column.body = match (&bound.parts, ty.kind()) {
            (Parts::Nulls, _) => {
                let mut nulls = ColumnData::new(ty);
                nulls.reserve_nulls(len)?;
                (0..len).for_each(|_| nulls.push_null());
                return Ok(nulls);
            }
            (Parts::List(item), Kind::List { len: axis, item: item_ty }) => {
                let offsets = list_offsets(&self.leaves[bound.leaf].cells, bound.place);
                let mut found = Faults::new();
                let items = self.column(item, item_ty, &mut found)?;
                if offsets.len() != len + 1 || offsets[0] != 0 || offsets[len] != items.len {
                    return Err(damaged("a list's levels do not add up"));
                }
                for slot in (0..len).filter(|&slot| axis.size().is_some() && column.is_valid(slot)) {
                    faults.extend(
                        check_list(ty, offsets[slot + 1] - offsets[slot], &mut NamedAxes::default())
                            .err()
                            .map(|error| (slot, error)),
                    );
                }
                lift_to_list(found, &offsets, faults);
                Body::List { offsets, items: Box::new(items) }
            }
            (Parts::Struct(members), Kind::Struct(schema)) => {
                let fields = members.iter().zip(schema.fields()).map(|(member, field)| match member {
                    Member::Stored(bound) => {
                        in_field(field.name(), faults, |faults| self.column(bound, field.ty(), faults))
                    }
                    Member::Filled(value) => filled(field, value, len, |slot| column.is_valid(slot)),
                });
                let fields = fields.collect::<Result<Vec<_>>>()?;
                if fields.iter().any(|field| field.len != len) {
                    return Err(damaged("the fields of a struct differ in length"));
                }
                Body::Struct(fields)
            }
            (Parts::Cells { reshape }, _) => {
                let reader = &self.readers[bound.leaf];
                let (rows, reshape) = (&mut self.leaves[bound.leaf], reshape.as_ref());
                let tensors = tensors(reader, rows, bound.place, reshape, ty, &mut column, faults)?;
                Body::Tensors(convert::to_type(tensors, &reader.leaf, ty, &mut column, self.pool, faults)?)
            }
            _ => unreachable!("the binding was made for this type"),
        };
        Ok(column)
    }
}

/// A column that holds `value` in each slot that is valid.
pub(super) fn filled(
    field: &Field,
    value: &Value<'_>,
    len: usize,
    is_valid: impl Fn(usize) -> bool,
) -> Result<ColumnData> {
    let mut column = ColumnData::new(field.ty());
    column.reserve_nulls(len)?;
    (0..len).for_each(|slot| _ = column.push(if is_valid(slot) { value } else { &Value::Null }));
    Ok(column)
}

/// The definition level of each entry that starts a slot at `place`.
fn slot_defs(cells: &Cells, place: Place) -> impl Iterator<Item = (usize, u8)> {
    let def = |entry: usize| cells.def_levels.get(entry).copied().unwrap_or(u8::MAX);
    let starts_slot = move |entry: &usize| cells.rep_levels.get(*entry).is_none_or(|rep| *rep <= place.rep);
    (0..cells.count)
        .filter(starts_slot)
        .map(move |entry| (entry, def(entry)))
        .filter(move |(_, def)| *def >= place.slot_def)
}

fn validity(cells: &Cells, place: Place, ty: Type<'_>, faults: &mut Faults) -> (usize, Vec<bool>) {
    let valid: Vec<bool> = match (cells.rep_levels.is_empty(), cells.def_levels.is_empty()) {
        (true, true) => return (cells.count, Vec::new()),
        (false, true) => {
            return (cells.rep_levels.iter().filter(|rep| **rep <= place.rep).count(), Vec::new());
        }
        (true, false) => cells.def_levels.iter().map(|def| *def >= place.def).collect(),
        (false, false) => {
            // Empty lists make levels, but mostly no slot is null, and counting is much faster.
            let (slots, valid) = count_slots(&cells.rep_levels, &cells.def_levels, place);
            if slots == valid {
                return (slots, Vec::new());
            }
            slot_defs(cells, place).map(|(_, def)| def >= place.def).collect()
        }
    };
    if !valid.contains(&false) {
        return (valid.len(), Vec::new());
    }
    if let Err(error) = check_null(ty) {
        let nulls = slot_defs(cells, place)
            .enumerate()
            .filter(|(_, (_, def))| (place.parent_def..place.def).contains(def));
        faults.extend(nulls.map(|(slot, _)| (slot, error.clone())));
    }
    (valid.len(), valid)
}

/// How many slots there are at `place`, and how many of them are not null.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn count_slots(rep_levels: &[u8], def_levels: &[u8], place: Place) -> (usize, usize) {
    let (mut slots, mut valid) = (0u32, 0u32);
    let mut totals = (0, 0);
    for (rep_levels, def_levels) in rep_levels.chunks(1 << 30).zip(def_levels.chunks(1 << 30)) {
        for (rep, def) in rep_levels.iter().zip(def_levels) {
            slots += u32::from((*rep <= place.rep) & (*def >= place.slot_def));
            valid += u32::from((*rep <= place.rep) & (*def >= place.def));
        }
        totals =
            (totals.0 + std::mem::take(&mut slots) as usize, totals.1 + std::mem::take(&mut valid) as usize);
    }
    totals
}

fn list_offsets(cells: &Cells, place: Place) -> Vec<usize> {
    let (mut offsets, mut items) = (Vec::new(), 0);
    for (entry, &rep) in cells.rep_levels.iter().enumerate() {
        let def = cells.def_levels.get(entry).copied().unwrap_or(u8::MAX);
        if rep <= place.rep && def >= place.slot_def {
            offsets.push(items);
        }
        items += usize::from(rep <= place.rep + 1 && def > place.def);
    }
    offsets.push(items);
    offsets
}

/// The cells as tensors of the leaf's own dtype. Those of a wrong shape become null in `column`.
fn tensors(
    reader: &LeafReader,
    rows: &mut LeafRows,
    place: Place,
    reshape: Option<&FlatTensor>,
    ty: Type<'_>,
    column: &mut ColumnData,
    faults: &mut Faults,
) -> Result<Tensors> {
    let (spec, cells) = (&reader.spec, &mut rows.cells);
    let mut tensors = Tensors::new(reader.leaf.dtype, &stored_axes(ty));
    tensors.values = std::mem::replace(&mut rows.values, Values::new(reader.leaf.dtype));
    let mut reject = |column: &mut ColumnData, slot: usize, error: Error| {
        column.set_null(slot);
        faults.push((slot, error));
    };

    if spec.lists.is_empty() && spec.def > place.def && !cells.def_levels.is_empty() {
        for (slot, _) in
            slot_defs(cells, place).enumerate().filter(|(_, (_, def))| (place.def..spec.def).contains(def))
        {
            let advice = "read it as a struct of `bytes` and `path`";
            reject(
                column,
                slot,
                err!(Missing, "the image is only a path, and paths are never fetched; {advice}"),
            );
        }
    } else if !spec.lists.is_empty() {
        let (mut sizes, mut offsets) = (std::mem::take(&mut cells.sizes), std::mem::take(&mut cells.offsets));
        let mut flaws = std::mem::take(&mut cells.flaws);
        if column.len != cells.count {
            keep_slots(cells, place, spec.lists.len(), &mut sizes, &mut offsets, &mut flaws);
        }
        let (rank, mut intact) = (tensors.rank(), flaws.is_empty());
        for (slot, flaw) in flaws {
            let error = match flaw {
                Flaw::Ragged => unexpected(ErrorKind::Shape, ty, "lists of unequal length"),
                Flaw::NullInside => unexpected(ErrorKind::Null, ty, "a null among its elements"),
            };
            reject(column, slot, error);
        }
        if let Some(flat) = reshape {
            let (count, shape) = (flat.stored.iter().product::<usize>(), flat.shape());
            for (slot, &len) in sizes.iter().enumerate() {
                if column.is_valid(slot) && len != count {
                    intact = false;
                    reject(column, slot, unexpected(ErrorKind::Shape, ty, format_args!("{len} elements")));
                }
            }
            sizes = (0..column.len)
                .flat_map(|slot| shape.iter().map(move |size| (slot, *size)))
                .map(|(slot, size)| size * usize::from(column.is_valid(slot)))
                .collect();
            for slot in (0..column.len).filter(|&slot| flat.is_permuted() && column.is_valid(slot)) {
                let values = &mut tensors.values;
                let bytes = values.byte_range(offsets[slot]..offsets[slot + 1]);
                let ordered = flat.to_c_order(values.dtype, &values.bytes.bytes()[bytes.clone()])?;
                values.bytes.bytes_mut()[bytes].copy_from_slice(ordered.bytes());
            }
        } else if spec.lists.len() < rank {
            // Lists that are all empty have fewer levels than the tensors that they stand for.
            let hidden = &stored_axes(ty)[spec.lists.len()..];
            let whole = sizes.chunks(spec.lists.len()).enumerate().flat_map(|(slot, shown)| {
                let valid = usize::from(column.is_valid(slot));
                shown.iter().copied().chain(hidden.iter().map(move |axis| valid * axis.size().unwrap_or(0)))
            });
            sizes = whole.collect();
        }
        let mut passed: Option<&[usize]> = None;
        let all_alike =
            column.valid.is_empty() && sizes.get(rank..).is_some_and(|rest| *rest == sizes[..rest.len()]);
        let all_fit = all_alike && check_shape(ty, &sizes[..rank]).is_ok();
        for slot in (0..column.len).take_while(|_| !all_fit) {
            let shape = &sizes[slot * rank..][..rank];
            // Not `==`, whose call to `memcmp` costs more than the few sizes do.
            if column.is_valid(slot) && !passed.is_some_and(|passed| passed.iter().eq(shape)) {
                match check_shape(ty, shape) {
                    Ok(()) => passed = Some(shape),
                    Err(error) => {
                        intact = false;
                        reject(column, slot, error);
                    }
                }
            }
        }
        if !intact {
            drop_rejected(&mut tensors.values, column, rank, &mut sizes, &mut offsets);
        }
        if let Shapes::Varying { .. } = tensors.shapes {
            tensors.shapes = Shapes::Varying { rank, sizes, offsets };
        }
    }

    if let Shapes::Fixed { count, .. } = tensors.shapes {
        let present = if column.valid.is_empty() {
            column.len
        } else {
            count_present(bytemuck::cast_slice(&column.valid), 1)
        };
        if present.checked_mul(count) != Some(tensors.values.len()) {
            return Err(damaged("a column's levels and values do not add up"));
        }
        if present < column.len {
            tensors.values.spread(&column.valid, count)?;
        }
    }
    if tensors.elements(0..column.len).end != tensors.values.len() {
        return Err(damaged("a column's levels and values do not add up"));
    }
    Ok(tensors)
}

fn check_shape(ty: Type<'_>, physical: &[usize]) -> Result<()> {
    let Kind::Tensor { dtype, shape } = ty.kind() else {
        unreachable!("only tensors have lists inside their cells")
    };
    let (sizes, halves) = physical.split_at(shape.len());
    if halves.iter().any(|halves| *halves != 2) {
        return Err(unexpected(ErrorKind::Shape, ty, describe(dtype.component(), physical)));
    }
    check_tensor(ty, dtype, sizes, &mut NamedAxes::default())?;
    dtype_core::raw::element_count(sizes).map(drop)
}

/// Leaves out the entries that stand for an empty or null list around the cells.
fn keep_slots(
    cells: &Cells,
    place: Place,
    rank: usize,
    sizes: &mut Vec<usize>,
    offsets: &mut Vec<usize>,
    flaws: &mut [(usize, Flaw)],
) {
    let (mut flaws, mut kept) = (flaws.iter_mut().peekable(), 0);
    let mut start = 0;
    for run in cells.def_levels.split(|def| *def < place.slot_def) {
        let end = start + run.len();
        if !run.is_empty() {
            sizes.copy_within(start * rank..end * rank, kept * rank);
            offsets.copy_within(start + 1..=end, kept + 1);
        }
        while let Some((flawed, _)) = flaws.next_if(|(flawed, _)| *flawed < end) {
            *flawed = (*flawed + kept).saturating_sub(start);
        }
        (start, kept) = (end + 1, kept + run.len());
    }
    sizes.truncate(kept * rank);
    offsets.truncate(kept + 1);
}

fn drop_rejected(
    values: &mut Values,
    column: &ColumnData,
    rank: usize,
    sizes: &mut [usize],
    offsets: &mut Vec<usize>,
) {
    let (all, ends) =
        (std::mem::replace(values, Values::new(values.dtype)), std::mem::replace(offsets, vec![0]));
    for slot in 0..column.len {
        if column.is_valid(slot) {
            values.extend_from(&all, ends[slot]..ends[slot + 1])
        } else {
            sizes[slot * rank..][..rank].fill(0)
        }
        offsets.push(values.len());
    }
}
