//! The order's own estimate of the memory that a row takes.

use std::ops::Range;

use dtype_core::{Kind, Schema};

pub(crate) struct GroupSize {
    pub(super) rows: Range<u64>,
    pub(super) row_bytes: u64,
    pub(super) leaves: u64,
    /// Whether all leaves have an offset index.
    pub(super) indexed: bool,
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
}

impl GroupSize {
    /// `fixed_bytes` is from [`fixed_row_bytes`].
    pub(crate) fn new(rows: Range<u64>, leaves: impl Iterator<Item = LeafSize>, fixed_bytes: u64) -> Self {
        let mut size = Self { rows, row_bytes: 0, leaves: 0, indexed: true };
        for leaf in leaves {
            let values = leaf
                .element_bytes
                .map_or(leaf.uncompressed_bytes, |bytes| leaf.num_values.saturating_mul(bytes as u64));
            let shape =
                if leaf.is_repeated || leaf.element_bytes.is_none() { 8 * (leaf.rank as u64 + 1) } else { 0 };
            size.row_bytes = size
                .row_bytes
                .saturating_add(values.div_ceil(size.rows.end - size.rows.start))
                .saturating_add(shape);
            (size.leaves, size.indexed) = (size.leaves + 1, size.indexed && leaf.indexed);
        }
        Self { row_bytes: size.row_bytes.min(1 << 40).max(fixed_bytes).max(1), ..size }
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
