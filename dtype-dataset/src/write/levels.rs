//! The repetition and definition levels of a leaf column, made from shapes and not from elements.

use std::ops::Range;

use dtype_core::__private::Dims;

use crate::column::{Body, ColumnData, Shapes, Tensors};
use crate::format::{bits, hybrid};
use crate::layout::times::NullTime;
use crate::layout::{Leaf, Node, NodeKind};

/// The way from a table's column down to one leaf.
pub(super) struct LeafPath<'t> {
    /// Each struct and list on the way and then the cells, with the level at which each is not null.
    steps: Vec<(&'t ColumnData, u8)>,
    /// The level at which each list inside a cell is empty.
    axis_levels: Vec<u8>,
    max_level: u8,
    max_depth: u8,
    /// The step of the innermost list, and its items' one shape, if no item is null or empty. Each such
    /// list is then like one tensor.
    uniform_list: Option<(usize, Dims)>,
    pub(super) leaf: &'t Leaf,
}

impl<'t> LeafPath<'t> {
    /// Appends the paths of all leaves below `node`, in the file's order.
    pub(super) fn collect(
        node: &'t Node,
        data: &'t ColumnData,
        steps: &mut Vec<(&'t ColumnData, u8)>,
        paths: &mut Vec<Self>,
    ) {
        steps.push((data, node.level));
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
        let mut axis_levels = Vec::new();
        while let NodeKind::List { item, .. } = &node.kind {
            axis_levels.push(node.level);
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
                    [0].iter().chain(shape).copied().chain([2]).take(1 + axis_levels.len()).collect(),
                ))
            });
        Self {
            uniform_list,
            steps: steps.to_vec(),
            max_depth: (lists + axis_levels.len()) as u8,
            axis_levels,
            max_level: node.level,
            leaf,
        }
    }

    pub(super) fn cells(&self) -> &'t ColumnData {
        self.steps[self.steps.len() - 1].0
    }

    pub(super) fn tensors(&self) -> &'t Tensors {
        self.cells().tensors()
    }

    /// The slots of [`cells`](Self::cells) that belong to `rows`.
    pub(super) fn slots(&self, rows: Range<usize>) -> Range<usize> {
        self.steps.iter().fold(rows, |slots, (data, _)| match &data.body {
            Body::List { offsets, .. } => offsets[slots.start]..offsets[slots.end],
            _ => slots,
        })
    }

    fn has_outer_lists(&self) -> bool {
        usize::from(self.max_depth) > self.axis_levels.len()
    }
}

/// The levels of one page. It keeps its buffers, and its result if the next page's is the same.
#[derive(Default)]
pub(super) struct Levels {
    pub(super) count: usize,
    pub(super) encoded: Vec<u8>,
    pub(super) hidden_sizes: Vec<usize>,
    depths: Vec<u8>,
    /// Empty while all are the highest.
    levels: Vec<u8>,
    /// The number of rows, if the levels follow from that alone.
    regular_rows: Option<usize>,
}

impl Levels {
    /// All calls must be for one path. `nats` says which of the rows' values are `NaT`, or is empty.
    pub(super) fn make(&mut self, path: &LeafPath<'_>, rows: Range<usize>, nats: &[bool]) {
        let is_dense = !path.has_outer_lists() && path.cells().first_null(rows.clone()).is_none();
        let regular_rows =
            (is_dense && nats.is_empty() && matches!(path.tensors().shapes, Shapes::Fixed { .. }))
                .then_some(rows.len());
        if regular_rows.is_some() && regular_rows == self.regular_rows {
            return;
        }
        (self.regular_rows, self.count) = (regular_rows, 0);
        [&mut self.encoded, &mut self.depths, &mut self.levels].into_iter().for_each(Vec::clear);
        self.hidden_sizes.clear();

        match path.steps[..] {
            _ if path.max_depth == 0 && is_dense => self.count = rows.len(),
            [(data, level)] if path.max_depth == 0 => {
                let (full, null) = (path.max_level, level - 1);
                self.levels.extend(data.valid[rows].iter().map(|valid| if *valid { full } else { null }));
                self.count = self.levels.len();
            }
            _ => rows.for_each(|row| self.add(path, 0, row, 0, 0)),
        }
        if !nats.is_empty() {
            self.turn_nats_into_nulls(path, nats);
        }

        let mut section = |highest: u8, levels: &[u8]| {
            let start = self.encoded.len();
            self.encoded.extend([0; 4]);
            match levels {
                [] => hybrid::write_repeated(&mut self.encoded, path.max_level, self.count),
                _ => hybrid::encode_bytes(levels, bits::width_of(highest.into()), &mut self.encoded),
            }
            let len = (self.encoded.len() - start - 4) as u32;
            self.encoded[start..start + 4].copy_from_slice(&len.to_le_bytes());
        };
        if path.max_depth > 0 {
            section(path.max_depth, &self.depths);
        }
        if path.max_level > 0 {
            section(path.max_level, &self.levels);
        }
    }

    fn turn_nats_into_nulls(&mut self, path: &LeafPath<'_>, nats: &[bool]) {
        self.levels.resize(self.count, path.max_level);
        let (mut nats, mut nulls_before) = (nats.iter(), 0);
        for level in &mut self.levels {
            nulls_before += usize::from(*level + 1 == path.max_level);
            if *level == path.max_level && nats.next() == Some(&true) {
                *level -= 1;
                let nulls = std::mem::take(&mut nulls_before);
                self.hidden_sizes.extend((path.leaf.null_time == Some(NullTime::MayBeNat)).then_some(nulls));
            }
        }
    }

    /// Adds a slot of step `step`, which lies in `outer` lists and repeats at `depth`.
    fn add(&mut self, path: &LeafPath<'_>, step: usize, slot: usize, outer: u8, depth: u8) {
        let (data, level) = path.steps[step];
        match &data.body {
            _ if !data.is_valid(slot) => self.add_block(path, &[], outer, depth, level - 1),
            Body::Struct(_) => self.add(path, step + 1, slot, outer, depth),
            Body::List { offsets, .. } if offsets[slot] == offsets[slot + 1] => {
                self.add_block(path, &[], outer, depth, level)
            }
            Body::List { offsets, .. }
                if let Some((_, shape)) = path.uniform_list.as_ref().filter(|(list, _)| *list == step) =>
            {
                let mut shape = Dims::from_slice(shape);
                shape[0] = offsets[slot + 1] - offsets[slot];
                self.add_block(path, &shape, outer, depth, path.max_level);
            }
            Body::List { offsets, .. } => {
                let repeat = |item| if item == offsets[slot] { depth } else { outer + 1 };
                (offsets[slot]..offsets[slot + 1])
                    .for_each(|item| self.add(path, step + 1, item, outer + 1, repeat(item)));
            }
            Body::Tensors(tensors) => {
                let with_halves;
                let mut shape = tensors.shape(slot);
                if shape.len() < path.axis_levels.len() {
                    with_halves = shape.iter().copied().chain([2]).collect::<Dims>();
                    shape = &with_halves;
                }
                match shape.iter().position(|size| *size == 0) {
                    None => self.add_block(path, shape, outer, depth, path.max_level),
                    Some(axis) => {
                        self.hidden_sizes.extend(&shape[axis + 1..]);
                        self.add_block(path, &shape[..axis], outer, depth, path.axis_levels[axis]);
                    }
                }
            }
        }
    }

    /// Adds an entry at `level` for each element of `shape`, which has no empty axis.
    #[inline]
    fn add_block(&mut self, path: &LeafPath<'_>, shape: &[usize], outer: u8, depth: u8, level: u8) {
        let (start, depths) = (self.count, &mut self.depths);
        depths.push(depth);
        for (axis, &size) in shape.iter().enumerate().rev().filter(|(_, size)| **size > 1) {
            let (period, axis_depth) = (depths.len() - start, outer + 1 + axis as u8);
            let end = start + period * size;
            if period == 1 {
                depths.resize(end, axis_depth);
                continue;
            }
            depths.extend_from_within(start..);
            depths[start + period] = axis_depth;
            while depths.len() < end {
                let copied = start + period..depths.len();
                depths.extend_from_within(copied.start..copied.end.min(copied.start + end - depths.len()));
            }
        }
        self.count = depths.len();
        if level != path.max_level || !self.levels.is_empty() {
            self.levels.resize(start, path.max_level);
            self.levels.resize(self.count, level);
        }
    }
}
