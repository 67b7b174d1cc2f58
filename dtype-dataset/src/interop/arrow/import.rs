//! Turns Arrow arrays into Parquet levels and flat values, so that they are read by the same code as a file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListViewArray, OffsetSizeTrait, UInt64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field as ArrowField};
use dtype_core::{DType, Result};

use super::tensor_types::is_bfloat16;
use crate::interop::apply_extension;
use crate::parquet::{Cells, Leaf, LeafReader, LeafRows, MAX_DEPTH, NAT, Node, NodeKind, Physical, dtype_of};
use crate::schema::is_time;
use crate::table::Values;

/// A struct, a list or the leaf array, on the way down to one leaf.
#[derive(Clone)]
struct Step {
    nulls: Option<NullBuffer>,
    /// From this definition level on, the array's slot is not null.
    def: u8,
    /// For a list: where each slot's items start, and where the last one's end.
    offsets: Option<Arc<[usize]>>,
}

pub(crate) struct ArrowLeaf {
    steps: Vec<Step>,
    /// With an element for each slot of the leaf array, nulls included.
    values: Values,
}

/// The schema node that `array` would have in a Parquet file. Its leaves are appended to `leaves`.
pub(crate) fn column(field: &ArrowField, array: &ArrayRef, leaves: &mut Vec<ArrowLeaf>) -> Node {
    node(field, array, Vec::new(), leaves)
}

fn node(field: &ArrowField, array: &ArrayRef, mut steps: Vec<Step>, leaves: &mut Vec<ArrowLeaf>) -> Node {
    if let Some(dictionary) = array.as_any_dictionary_opt()
        && let Ok(values) = arrow_select::take::take(dictionary.values(), dictionary.keys(), None)
    {
        return node(field, &values, steps, leaves);
    }
    let def = steps.last().map_or(0, |parent| parent.def + u8::from(parent.offsets.is_some())) + 1;
    let widened = |offsets: &[i32]| Some(offsets.iter().map(|offset| *offset as usize).collect());
    let (offsets, list) = match array.data_type() {
        DataType::List(item) => (
            widened(array.as_list::<i32>().offsets()),
            Some((item, array.as_list::<i32>().values().clone(), None)),
        ),
        DataType::LargeList(item) => {
            let lists = array.as_list::<i64>();
            (
                Some(lists.offsets().iter().map(|offset| *offset as usize).collect()),
                Some((item, lists.values().clone(), None)),
            )
        }
        DataType::ListView(item) | DataType::LargeListView(item) => {
            let gathered =
                array.as_list_view_opt::<i32>().map_or_else(|| gather(array.as_list_view::<i64>()), gather);
            gathered.map(|(offsets, items)| (offsets, (item, items, None))).unzip()
        }
        DataType::FixedSizeList(item, len) => {
            let offsets = (0..=array.len()).map(|slot| slot * *len as usize).collect();
            (Some(offsets), Some((item, array.as_fixed_size_list().values().clone(), Some(*len as usize))))
        }
        DataType::Map(item, _) => (
            widened(array.as_map().offsets()),
            Some((item, Arc::new(array.as_map().entries().clone()) as ArrayRef, None)),
        ),
        _ => (None, None),
    };
    // A sliced list array still holds the items of the whole array.
    let own_items = offsets.as_deref().map_or(0..0, |offsets: &[usize]| offsets[0]..offsets[array.len()]);
    steps.push(Step { nulls: array.logical_nulls(), def, offsets });
    let mut kind = match (list, array.as_struct_opt()) {
        _ if usize::from(def) > MAX_DEPTH => NodeKind::Unsupported("a type that nests too deeply".into()),
        (Some((item, items, len)), _) => NodeKind::List {
            item: Box::new(node(item, &items.slice(own_items.start, own_items.len()), steps, leaves)),
            len,
            tensor: None,
        },
        (_, Some(parts)) if parts.num_columns() > 0 => {
            let members = parts.fields().iter().zip(parts.columns());
            NodeKind::Struct(
                members.map(|(field, array)| node(field, array, steps.clone(), leaves)).collect(),
            )
        }
        _ if let Some(values) = values_of(field, array) => {
            let physical = if values.size == 8 { Physical::Int64 } else { Physical::ByteArray };
            let mut leaf = Leaf::plain(leaves.len(), physical, values.dtype);
            leaf.untyped = *array.data_type() == DataType::Null;
            if let DataType::Timestamp(_, zone) = array.data_type() {
                leaf.zone.clone_from(zone);
            }
            leaves.push(ArrowLeaf { steps, values });
            NodeKind::Leaf(leaf)
        }
        _ => NodeKind::Unsupported(array.data_type().to_string()),
    };
    if let DataType::Map(..) = array.data_type() {
        kind.name_map_parts();
    }
    apply_extension(field, &mut kind);
    Node { name: field.name().clone(), nullable: true, def, kind }
}

/// The offsets and items that a list view would have as a list.
fn gather<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Option<(Arc<[usize]>, ArrayRef)> {
    let (mut offsets, mut indices) = (vec![0], Vec::new());
    for (slot, (start, len)) in lists.offsets().iter().zip(lists.sizes()).enumerate() {
        let (start, len) = (start.as_usize() as u64, if lists.is_valid(slot) { len.as_usize() } else { 0 });
        // Lists may overlap, and so have far more items than the array holds.
        indices.try_reserve(len).ok().filter(|()| indices.len() + len <= 1 << 31)?;
        indices.extend(start..start + len as u64);
        offsets.push(indices.len());
    }
    Some((offsets.into(), arrow_select::take::take(lists.values(), &UInt64Array::from(indices), None).ok()?))
}

/// The elements of a leaf array; `None` if its type has no dtype.
fn values_of(field: &ArrowField, array: &ArrayRef) -> Option<Values> {
    let (data_type, data) = (array.data_type(), array.to_data());
    if is_bfloat16(field) {
        let mut values = Values::new(DType::BF16);
        values.bytes.extend(&array.as_fixed_size_binary().value_data()[..2 * array.len()]);
        return Some(values);
    }
    let mut values =
        Values::new(if *data_type == DataType::Null { DType::I32 } else { dtype_of(data_type)? });
    let string = |slot: usize| match data_type {
        DataType::Utf8 => array.as_string::<i32>().value(slot).as_bytes(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(slot).as_bytes(),
        DataType::Utf8View => array.as_string_view().value(slot).as_bytes(),
        DataType::Binary => array.as_binary::<i32>().value(slot),
        DataType::LargeBinary => array.as_binary::<i64>().value(slot),
        DataType::BinaryView => array.as_binary_view().value(slot),
        _ => array.as_fixed_size_binary().value(slot),
    };
    let (len, out) = (array.len(), &mut values.bytes);
    match (data_type.primitive_width(), values.size) {
        _ if *data_type == DataType::Null => values.push_blanks(len),
        (_, 0) => (0..len).for_each(|slot| values.push_string(string(slot))),
        (None, _) => array.as_boolean().values().iter().for_each(|flag| out.push_element(flag)),
        (Some(width), size) if width == size => {
            out.extend(&data.buffers()[0][data.offset() * size..][..len * size])
        }
        (Some(4), 8) => data.buffer::<i32>(0)[..len]
            .iter()
            .for_each(|&ticks| out.push_element(if ticks == i32::MIN { NAT } else { ticks.into() })),
        (Some(4), _) => data.buffer::<i32>(0)[..len]
            .iter()
            .for_each(|number| out.extend(&i128::from(*number).to_le_bytes())),
        (Some(8), _) => data.buffer::<i64>(0)[..len]
            .iter()
            .for_each(|number| out.extend(&i128::from(*number).to_le_bytes())),
        _ => return None,
    }
    Some(values)
}

/// The levels of a leaf, and the runs of its slots that hold values.
#[derive(Default)]
struct Entries {
    rep_levels: Vec<u8>,
    def_levels: Vec<u8>,
    present: Vec<Range<usize>>,
}

impl ArrowLeaf {
    /// Whether each definition level may occur.
    pub(crate) fn levels(&self) -> Vec<bool> {
        let mut levels = vec![true; self.steps.last().map_or(0, |leaf| usize::from(leaf.def)) + 1];
        for Step { nulls, def, .. } in &self.steps {
            levels[usize::from(*def) - 1] = nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0);
        }
        levels
    }

    /// How many slots it has, and how many of the lists right around them are not empty.
    pub(crate) fn values_in_lists(&self) -> [u64; 2] {
        let offsets = self.steps.iter().rev().find_map(|step| step.offsets.as_deref()).unwrap_or_default();
        [self.values.len(), offsets.windows(2).filter(|ends| ends[0] < ends[1]).count()]
            .map(|count| count as u64)
    }

    /// The leaf's `rows`, as `reader` would decode them from pages.
    pub(crate) fn rows(mut self, rows: usize, reader: &LeafReader) -> Result<LeafRows> {
        // pandas stores `NaT` as a null with `i64::MIN` in its slot. If the field is not nullable, read it as `NaT`.
        if let Some(Step { nulls: Some(nulls), .. }) = self.steps.last_mut()
            && is_time(self.values.dtype)
            && !reader.admits_null
        {
            let times = nulls.iter().zip(self.values.typed::<i64>());
            *nulls = times.map(|(is_valid, ticks)| is_valid || *ticks == NAT).collect();
        }
        let mut entries = Entries::default();
        entries.add(&self.steps, 0..rows, 0, 0);
        let rep_levels = if reader.spec.max_rep() > 0 { &entries.rep_levels[..] } else { &[] };
        let cells =
            Cells::parse(&reader.spec, entries.def_levels.len(), rep_levels, &entries.def_levels, &[])?;
        if matches!(&entries.present[..], [all] if all.len() == self.values.len()) {
            return Ok(LeafRows { cells, values: self.values });
        }
        let mut values = Values::new(self.values.dtype);
        entries.present.into_iter().for_each(|slots| values.extend_from(&self.values, slots));
        Ok(LeafRows { cells, values })
    }
}

impl Entries {
    /// Adds `slots` of `steps[0]`. The first slot gets the repetition level `first_rep`, and the others `rep`.
    fn add(&mut self, steps: &[Step], slots: Range<usize>, first_rep: u8, rep: u8) {
        let (Step { nulls, def, offsets }, inner) = (&steps[0], &steps[1..]);
        if inner.is_empty() && nulls.is_none() {
            return self.add_values(slots, *def, first_rep, rep);
        }
        for slot in slots.clone() {
            let own_rep = if slot == slots.start { first_rep } else { rep };
            match offsets.as_ref().map(|offsets| offsets[slot] - offsets[0]..offsets[slot + 1] - offsets[0]) {
                _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(slot)) => {
                    self.add_levels(1, def - 1, own_rep, rep)
                }
                Some(items) if items.is_empty() => self.add_levels(1, *def, own_rep, rep),
                Some(items) => self.add(inner, items, own_rep, rep + 1),
                None if inner.is_empty() => self.add_values(slot..slot + 1, *def, own_rep, rep),
                None => self.add(inner, slot..slot + 1, own_rep, rep),
            }
        }
    }

    fn add_values(&mut self, slots: Range<usize>, def: u8, first_rep: u8, rep: u8) {
        self.add_levels(slots.len(), def, first_rep, rep);
        match self.present.last_mut() {
            Some(last) if last.end == slots.start => last.end = slots.end,
            _ => self.present.push(slots),
        }
    }

    fn add_levels(&mut self, count: usize, def: u8, first_rep: u8, rep: u8) {
        self.def_levels.resize(self.def_levels.len() + count, def);
        self.rep_levels.push(first_rep);
        self.rep_levels.resize(self.def_levels.len(), rep);
    }
}
