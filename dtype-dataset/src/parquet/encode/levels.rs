//! The repetition and definition levels of a leaf column, made from shapes and not from elements.

use std::ops::Range;

use dtype_core::raw::Dims;

use crate::parquet::{Leaf, Node, NodeKind, NullTime, bits, hybrid};
use crate::table::{Body, ColumnData, Shapes, Tensors};

/// The way from a table's column down to one leaf.
pub(crate) struct LeafPath<'t> {
    /// Each struct and list on the path and then the cells, with the definition level at which each is not null.
    steps: Vec<(&'t ColumnData, u8)>,
    /// The definition level at which each list inside a cell is empty.
    empty_axis_defs: Vec<u8>,
    max_def: u8,
    max_rep: u8,
    /// Set if the innermost list's items share one shape and none is null or empty, so that each list can be written
    /// like one tensor: the list's index in `steps`, and that tensor's shape with 0 for the list's length.
    uniform_list: Option<(usize, Dims)>,
    pub(crate) leaf: &'t Leaf,
}

impl<'t> LeafPath<'t> {
    /// Whether a row has at most one value here.
    pub(crate) fn is_scalar(&self) -> bool {
        self.max_rep == 0
    }

    /// Appends the paths of all leaves below `node`, in the file's order.
    pub(crate) fn collect(
        node: &'t Node,
        data: &'t ColumnData,
        steps: &mut Vec<(&'t ColumnData, u8)>,
        paths: &mut Vec<Self>,
    ) {
        steps.push((data, node.def));
        match (&node.kind, &data.body) {
            (NodeKind::List { item, .. }, Body::List { items, .. }) => {
                Self::collect(item, items, steps, paths)
            }
            (NodeKind::Struct(nodes), Body::Struct(fields)) => {
                nodes.iter().zip(fields).for_each(|(node, data)| Self::collect(node, data, steps, paths))
            }
            _ => paths.push(Self::new(node, steps)),
        }
        steps.pop();
    }

    fn new(mut node: &'t Node, steps: &[(&'t ColumnData, u8)]) -> Self {
        let mut empty_axis_defs = Vec::new();
        while let NodeKind::List { item, .. } = &node.kind {
            empty_axis_defs.push(node.def);
            node = item;
        }
        let NodeKind::Leaf(leaf) = &node.kind else {
            unreachable!("the nodes were made from the table's schema")
        };
        let lists = steps.iter().filter(|(data, _)| matches!(data.body, Body::List { .. })).count();
        let innermost = steps.iter().rposition(|(data, _)| matches!(data.body, Body::List { .. }));
        let uniform_list = innermost
            .filter(|list| steps[list + 1..].iter().all(|(data, _)| data.valid.is_empty()))
            .and_then(|list| {
                let Shapes::Fixed { shape, count: 1.. } = &steps[steps.len() - 1].0.tensors().shapes else {
                    return None;
                };
                Some((
                    list,
                    [0].iter().chain(shape).copied().chain([2]).take(1 + empty_axis_defs.len()).collect(),
                ))
            });
        let max_rep = (lists + empty_axis_defs.len()) as u8;
        Self { uniform_list, steps: steps.to_vec(), max_rep, empty_axis_defs, max_def: node.def, leaf }
    }

    pub(crate) fn cells(&self) -> &'t ColumnData {
        self.steps[self.steps.len() - 1].0
    }

    pub(crate) fn tensors(&self) -> &'t Tensors {
        self.cells().tensors()
    }

    /// The slots of [`cells`](Self::cells) that belong to `rows`.
    pub(crate) fn slots(&self, rows: Range<usize>) -> Range<usize> {
        self.steps.iter().fold(rows, |slots, (data, _)| match &data.body {
            Body::List { offsets, .. } => offsets[slots.start]..offsets[slots.end],
            _ => slots,
        })
    }

    fn has_outer_lists(&self) -> bool {
        usize::from(self.max_rep) > self.empty_axis_defs.len()
    }
}

/// The levels of one page. Reused from page to page, which skips the work when the levels repeat.
#[derive(Default)]
pub(crate) struct Levels {
    pub(crate) count: usize,
    pub(crate) encoded: Vec<u8>,
    pub(crate) sealed_numbers: Vec<usize>,
    rep_levels: Vec<u8>,
    /// Empty while all are `max_def`.
    def_levels: Vec<u8>,
    /// The page's row count, if that alone determines the levels.
    regular_rows: Option<usize>,
}

impl Levels {
    /// Computes and encodes the levels of `rows`. All calls must be for one path. `nats` says which of the rows' values
    /// are `NaT`, or is empty.
    pub(crate) fn make(&mut self, path: &LeafPath<'_>, rows: Range<usize>, nats: &[bool]) {
        let is_dense = !path.has_outer_lists() && path.cells().first_null(rows.clone()).is_none();
        let regular_rows =
            (is_dense && nats.is_empty() && matches!(path.tensors().shapes, Shapes::Fixed { .. }))
                .then_some(rows.len());
        if regular_rows.is_some() && regular_rows == self.regular_rows {
            return;
        }
        (self.regular_rows, self.count) = (regular_rows, 0);
        [&mut self.encoded, &mut self.rep_levels, &mut self.def_levels].into_iter().for_each(Vec::clear);
        self.sealed_numbers.clear();

        match path.steps[..] {
            _ if path.max_rep == 0 && is_dense => self.count = rows.len(),
            [(data, def)] if path.max_rep == 0 => {
                let (full, null) = (path.max_def, def - 1);
                self.def_levels.extend(data.valid[rows].iter().map(|valid| if *valid { full } else { null }));
                self.count = self.def_levels.len();
            }
            _ => rows.for_each(|row| self.add(path, 0, row, 0, 0)),
        }
        if !nats.is_empty() {
            self.turn_nats_into_nulls(path, nats);
        }

        let mut section = |highest: u8, def_levels: &[u8]| {
            let start = self.encoded.len();
            self.encoded.extend([0; 4]);
            match def_levels {
                [] => hybrid::write_repeated(&mut self.encoded, path.max_def, self.count),
                _ => hybrid::encode_bytes(def_levels, bits::width_of(highest.into()), &mut self.encoded),
            }
            let len = (self.encoded.len() - start - 4) as u32;
            self.encoded[start..start + 4].copy_from_slice(&len.to_le_bytes());
        };
        if path.max_rep > 0 {
            section(path.max_rep, &self.rep_levels);
        }
        if path.max_def > 0 {
            section(path.max_def, &self.def_levels);
        }
    }

    fn turn_nats_into_nulls(&mut self, path: &LeafPath<'_>, nats: &[bool]) {
        self.def_levels.resize(self.count, path.max_def);
        let (mut nats, mut nulls_before) = (nats.iter(), 0);
        for def in &mut self.def_levels {
            nulls_before += usize::from(*def + 1 == path.max_def);
            if *def == path.max_def && nats.next() == Some(&true) {
                *def -= 1;
                let nulls = std::mem::take(&mut nulls_before);
                self.sealed_numbers
                    .extend((path.leaf.null_time == Some(NullTime::MayBeNat)).then_some(nulls));
            }
        }
    }

    /// Adds the levels of one slot of `path.steps[step]`. It lies in `outer` lists and has the repetition level `rep`.
    fn add(&mut self, path: &LeafPath<'_>, step: usize, slot: usize, outer: u8, rep: u8) {
        let (data, def) = path.steps[step];
        match &data.body {
            _ if !data.is_valid(slot) => self.add_block(path, &[], outer, rep, def - 1),
            Body::Struct(_) => self.add(path, step + 1, slot, outer, rep),
            Body::List { offsets, .. } if offsets[slot] == offsets[slot + 1] => {
                self.add_block(path, &[], outer, rep, def)
            }
            Body::List { offsets, .. }
                if let Some((_, shape)) = path.uniform_list.as_ref().filter(|(list, _)| *list == step) =>
            {
                let mut shape = Dims::from_slice(shape);
                shape[0] = offsets[slot + 1] - offsets[slot];
                self.add_block(path, &shape, outer, rep, path.max_def);
            }
            Body::List { offsets, .. } => {
                let repeat = |item| if item == offsets[slot] { rep } else { outer + 1 };
                (offsets[slot]..offsets[slot + 1])
                    .for_each(|item| self.add(path, step + 1, item, outer + 1, repeat(item)));
            }
            Body::Tensors(tensors) => {
                let with_halves;
                let mut shape = tensors.shape(slot);
                if shape.len() < path.empty_axis_defs.len() {
                    with_halves = shape.iter().copied().chain([2]).collect::<Dims>();
                    shape = &with_halves;
                }
                match shape.iter().position(|size| *size == 0) {
                    None => self.add_block(path, shape, outer, rep, path.max_def),
                    Some(axis) => {
                        self.sealed_numbers.extend(&shape[axis + 1..]);
                        self.add_block(path, &shape[..axis], outer, rep, path.empty_axis_defs[axis]);
                    }
                }
            }
        }
    }

    /// Adds levels for each element of `shape`, which has no empty axis. All get `def`, and the first gets `rep`.
    #[inline]
    fn add_block(&mut self, path: &LeafPath<'_>, shape: &[usize], outer: u8, rep: u8, def: u8) {
        let (start, rep_levels) = (self.count, &mut self.rep_levels);
        rep_levels.push(rep);
        for (axis, &size) in shape.iter().enumerate().rev().filter(|(_, size)| **size > 1) {
            let (period, axis_rep) = (rep_levels.len() - start, outer + 1 + axis as u8);
            let end = start + period * size;
            if period == 1 {
                rep_levels.resize(end, axis_rep);
                continue;
            }
            rep_levels.extend_from_within(start..);
            rep_levels[start + period] = axis_rep;
            while rep_levels.len() < end {
                let copied = start + period..rep_levels.len();
                rep_levels
                    .extend_from_within(copied.start..copied.end.min(copied.start + end - rep_levels.len()));
            }
        }
        self.count = rep_levels.len();
        if def != path.max_def || !self.def_levels.is_empty() {
            self.def_levels.resize(start, path.max_def);
            self.def_levels.resize(self.count, def);
        }
    }
}
