//! The order's own estimate of the memory that a row takes.

use std::ops::Range;

use dtype_core::{Kind, Schema};

pub(crate) struct GroupSize {
    pub(super) rows: Range<u64>,
    pub(super) row_bytes: u64,
    pub(super) leaves: u64,
    /// Whether all leaves have an offset index.
    pub(super) indexed: bool,
    /// About how many rows a page holds, in the leaves that have most of the bytes. 0 if we wrote the group.
    pub(super) page_rows: u64,
}

/// What the footer and the wanted schema say of one leaf column in one row group.
#[derive(Clone, Copy)]
pub(crate) struct LeafSize {
    /// `None` for strings.
    pub(crate) element_bytes: Option<usize>,
    pub(crate) num_values: u64,
    pub(crate) uncompressed_bytes: u64,
    /// The axes of the tensor that it belongs to.
    pub(crate) rank: usize,
    pub(crate) is_repeated: bool,
    pub(crate) indexed: bool,
    /// `None` if we wrote it.
    pub(crate) pages: Option<u64>,
}

/// Which rows a unit needs, for each set of fields that has the same offsets.
#[derive(Clone, Default)]
pub(crate) struct Frames(Vec<Spread>);

#[derive(Clone)]
struct Spread {
    /// These fields' bytes, over the whole dataset.
    bytes: u64,
    /// Each distance between neighbouring offsets, and how often it occurs.
    gaps: Vec<(u64, u64)>,
}

impl Frames {
    pub(crate) fn window(span: u64) -> Self {
        Self(vec![Spread { bytes: 1, gaps: vec![(1, span - 1)] }])
    }

    /// Adds fields that have these `offsets`, and these sizes in the dataset's row groups.
    pub(crate) fn add(&mut self, offsets: &[i64], groups: impl Iterator<Item = GroupSize>) {
        let mut offsets = offsets.to_vec();
        offsets.sort_unstable();
        let gaps = offsets.windows(2).map(|pair| (pair[1].abs_diff(pair[0]), 1)).collect();
        self.0.push(Spread { bytes: groups.map(|group| group.bytes()).fold(1, u64::saturating_add), gaps });
    }

    /// The bytes that `units` neighbours need, where a whole row has `row_bytes`.
    pub(super) fn bytes(&self, units: u64, row_bytes: u64) -> u64 {
        let all: f64 = self.0.iter().map(|spread| spread.bytes as f64).sum();
        let more_rows = self.0.iter().map(|Spread { bytes, gaps }| {
            gaps.iter().map(|(gap, times)| units.min(*gap) as f64 * *times as f64).sum::<f64>()
                * (*bytes as f64 / all)
        });
        ((units as f64 + more_rows.sum::<f64>()) * row_bytes as f64) as u64
    }
}

impl GroupSize {
    /// `fixed_bytes` is from [`fixed_row_bytes`].
    pub(crate) fn new(rows: Range<u64>, leaves: impl Iterator<Item = LeafSize>, fixed_bytes: u64) -> Self {
        let (len, mut size) =
            (rows.end - rows.start, Self { rows, row_bytes: 0, leaves: 0, indexed: true, page_rows: 0 });
        let mut pages = Vec::new();
        for leaf in leaves {
            let values = leaf
                .element_bytes
                .map_or(leaf.uncompressed_bytes, |bytes| leaf.num_values.saturating_mul(bytes as u64));
            let shape =
                if leaf.is_repeated || leaf.element_bytes.is_none() { 8 * (leaf.rank as u64 + 1) } else { 0 };
            let bytes = values.div_ceil(len).saturating_add(shape);
            size.row_bytes = size.row_bytes.saturating_add(bytes);
            (size.leaves, size.indexed) = (size.leaves + 1, size.indexed && leaf.indexed);
            pages.extend(leaf.pages.map(|pages| (len.div_ceil(pages.max(1)), bytes)));
        }
        pages.sort_unstable();
        let mut so_far = 0u64;
        let median = pages.into_iter().find(|(_, bytes)| {
            so_far = so_far.saturating_add(*bytes);
            so_far >= size.row_bytes.div_ceil(2)
        });
        let page_rows = median.map_or(0, |(rows, _)| rows);
        Self { row_bytes: size.row_bytes.min(1 << 40).max(fixed_bytes).max(1), page_rows, ..size }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.row_bytes.saturating_mul(self.rows.end - self.rows.start)
    }
}

/// The bytes of a row's tensors of fixed shape, outside all lists.
pub(crate) fn fixed_row_bytes(schema: &Schema) -> u64 {
    let bytes = schema.fields().iter().map(|field| match field.ty().kind() {
        Kind::Tensor { dtype, shape } if !field.stays_encoded() => {
            let sizes = shape.iter().map(|axis| axis.size().unwrap_or(0) as u64);
            sizes.fold(dtype.size().unwrap_or(8) as u64, u64::saturating_mul)
        }
        Kind::Struct(inner) => fixed_row_bytes(inner),
        _ => 0,
    });
    bytes.fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_pinned() {
        let number = LeafSize {
            element_bytes: Some(4),
            num_values: 10,
            uncompressed_bytes: 7,
            rank: 0,
            is_repeated: false,
            indexed: true,
            pages: None,
        };
        let text = LeafSize { element_bytes: None, uncompressed_bytes: 995, ..number };
        let tensor = LeafSize { num_values: 601, rank: 2, is_repeated: true, ..number };
        let row_bytes =
            |leaves: &[LeafSize], fixed| GroupSize::new(5..15, leaves.iter().copied(), fixed).row_bytes;
        assert_eq!([row_bytes(&[number], 0), row_bytes(&[text], 0), row_bytes(&[tensor], 0)], [4, 108, 265]);
        assert_eq!(
            [row_bytes(&[number, text], 0), row_bytes(&[number], 90), row_bytes(&[], 0)],
            [112, 90, 1]
        );
    }
}
