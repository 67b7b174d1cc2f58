//! Reordering a tensor's elements into C order.

use multiversion::multiversion;

use super::{Buffer, Dims};
use crate::DType;

/// The strides, in elements, of data whose axes vary from fastest to slowest in the given order.
pub fn strides(shape: &[usize], minor_to_major: impl IntoIterator<Item = usize>) -> Dims {
    let mut strides = Dims::from_elem(0, shape.len());
    let mut stride = 1usize;
    for axis in minor_to_major {
        strides[axis] = stride;
        stride = stride.saturating_mul(shape[axis]);
    }
    strides
}

/// The elements of `source` in C order, where a step along axis `i` moves `strides[i]` elements.
///
/// # Panics
/// Panics if the strides lead outside `source`, or `dtype` has no fixed size.
pub fn to_c_order(dtype: DType, source: &[u8], shape: &[usize], strides: &[usize]) -> Buffer {
    let size = dtype.size().expect("raw elements have a size");
    let mut buffer = Buffer::zeroed(dtype, shape.iter().product::<usize>() * size);
    copy_into(size, source, shape, strides, buffer.bytes_mut());
    buffer
}

/// [`to_c_order`] for elements of `size` bytes, into memory that is there.
pub(crate) fn copy_into(size: usize, source: &[u8], shape: &[usize], strides: &[usize], target: &mut [u8]) {
    fn sized<const N: usize>(source: &[u8], target: &mut [u8], shape: &[usize], strides: &[usize]) {
        gather(source.as_chunks::<N>().0, target.as_chunks_mut::<N>().0, shape, strides);
    }
    let copy = match size {
        1 => sized::<1>,
        2 => sized::<2>,
        4 => sized::<4>,
        8 => sized::<8>,
        _ => sized::<16>,
    };
    copy(source, target, shape, strides);
}

#[derive(Clone, Copy)]
struct Walk {
    len: usize,
    source: usize,
    target: usize,
}

pub(super) fn gather<T: Clone>(source: &[T], target: &mut [T], shape: &[usize], source_strides: &[usize]) {
    if target.is_empty() {
        return;
    }
    let target_strides = strides(shape, (0..shape.len()).rev());
    let mut walks: Vec<Walk> = Vec::with_capacity(shape.len() + 2);
    for ((&len, &source), target) in shape.iter().zip(source_strides).zip(target_strides) {
        match walks.last_mut() {
            _ if len == 1 => {}
            Some(outer) if outer.source == source * len => {
                *outer = Walk { len: outer.len * len, source, target }
            }
            _ => walks.push(Walk { len, source, target }),
        }
    }
    // The innermost loops take the axis that is fastest in the target and the one that is fastest
    // in the source, so that both sides stay in the cache.
    let single = Walk { len: 1, source: 1, target: 1 };
    let across = walks.pop().unwrap_or(single);
    let fastest = (0..walks.len()).min_by_key(|&axis| walks[axis].source);
    let down = fastest.map_or(single, |axis| walks.remove(axis));
    walk(source, target, &walks, down, across);
}

fn walk<T: Clone>(source: &[T], target: &mut [T], outer: &[Walk], down: Walk, across: Walk) {
    const TILE: usize = 64;
    if let [axis, inner @ ..] = outer {
        for step in 0..axis.len {
            walk(&source[step * axis.source..], &mut target[step * axis.target..], inner, down, across);
        }
    } else if across.source == 1 {
        for row in 0..down.len {
            target[row * down.target..][..across.len]
                .clone_from_slice(&source[row * down.source..][..across.len]);
        }
    } else if (down.source, down.target) == (1, across.len) && (2..=4).contains(&across.len) {
        let interleave = [interleave::<T, 2>, interleave::<T, 3>, interleave::<T, 4>][across.len - 2];
        interleave(source, across.source, target, down.len);
    } else if (down.source, across.source) == (1, down.len) && (2..=4).contains(&down.len) {
        let separate = [separate::<T, 2>, separate::<T, 3>, separate::<T, 4>][down.len - 2];
        separate(source, target, down.target, across.len);
    } else {
        for top in (0..down.len).step_by(TILE) {
            for left in (0..across.len).step_by(TILE) {
                let width = TILE.min(across.len - left);
                for row in top..down.len.min(top + TILE) {
                    let from = &source[row * down.source + left * across.source..];
                    for (column, slot) in target[row * down.target + left..][..width].iter_mut().enumerate() {
                        slot.clone_from(&from[column * across.source]);
                    }
                }
            }
        }
    }
}

/// `N` planes, `stride` apart, as `len` groups of `N`: channels first to channels last.
#[multiversion(targets("x86_64+avx2"))]
fn interleave<T: Clone, const N: usize>(source: &[T], stride: usize, target: &mut [T], len: usize) {
    let planes: [&[T]; N] = std::array::from_fn(|plane| &source[plane * stride..][..len]);
    let groups = &mut target.as_chunks_mut::<N>().0[..len];
    for index in 0..len {
        for plane in 0..N {
            groups[index][plane].clone_from(&planes[plane][index]);
        }
    }
}

/// The inverse of [`interleave`].
#[multiversion(targets("x86_64+avx2"))]
fn separate<T: Clone, const N: usize>(source: &[T], target: &mut [T], stride: usize, len: usize) {
    // Few enough that they stay in the cache from one plane to the next.
    const GROUPS: usize = 1024;
    for (block, groups) in source.as_chunks::<N>().0[..len].chunks(GROUPS).enumerate() {
        for plane in 0..N {
            let slots = &mut target[plane * stride + block * GROUPS..][..groups.len()];
            for (slot, group) in slots.iter_mut().zip(groups) {
                slot.clone_from(&group[plane]);
            }
        }
    }
}
