//! Randomness that is ours to keep the same on every platform and in every release.

use std::ops::Range;

pub(crate) use dtype_core::raw::hash;

/// A number below `bound` from a hash.
#[inline]
pub(super) fn below(bound: u64, hash: u64) -> u64 {
    ((u128::from(hash) * u128::from(bound)) >> 64) as u64
}

/// A random order of `0..len` that takes no memory and can start anywhere: a Feistel network over
/// the next power of two, applied again until the result is in range.
#[derive(Clone)]
pub(crate) struct Permutation {
    len: u64,
    bits: u32,
    keys: [u64; 6],
}

impl Permutation {
    pub(crate) fn new(len: u64, seed: u64) -> Self {
        // With very few bits, the rounds reach some orders more often than others.
        let bits = len.next_power_of_two().trailing_zeros().max(6);
        Self { len, bits, keys: std::array::from_fn(|round| hash([seed, round as u64])) }
    }

    /// What stands at `position`, which is below the length.
    #[inline]
    pub(crate) fn get(&self, position: u64) -> u64 {
        let ([high_bits, low_bits], mut value) = (self.half_bits(), position);
        loop {
            let (mut high, mut low) = (value >> low_bits, value & ((1 << low_bits) - 1));
            for [first, second] in self.keys.as_chunks().0 {
                high ^= scramble(low, *first, high_bits);
                low ^= scramble(high, *second, low_bits);
            }
            value = high << low_bits | low;
            if value < self.len {
                return value;
            }
        }
    }

    /// The position at which each of `values` stands.
    pub(crate) fn positions_of(&self, values: Range<u64>) -> Vec<u64> {
        let [high_bits, low_bits] = self.half_bits();
        let step_back = |value: u64| {
            let (mut high, mut low) = (value >> low_bits, value & ((1 << low_bits) - 1));
            for [first, second] in self.keys.as_chunks().0.iter().rev() {
                low ^= scramble(high, *second, low_bits);
                high ^= scramble(low, *first, high_bits);
            }
            high << low_bits | low
        };
        let mut positions = Vec::from_iter(values);
        let mut pending = Vec::from_iter(0..positions.len());
        // Passes without a branch, since whether a value needs one more step cannot be predicted.
        while !pending.is_empty() {
            let mut kept = 0;
            for index in 0..pending.len() {
                let (own, position) = (pending[index], step_back(positions[pending[index]]));
                (positions[own], pending[kept]) = (position, own);
                kept += usize::from(position >= self.len);
            }
            pending.truncate(kept);
        }
        positions
    }

    fn half_bits(&self) -> [u32; 2] {
        [self.bits - self.bits / 2, self.bits / 2]
    }
}

#[inline]
fn scramble(half: u64, key: u64, bits: u32) -> u64 {
    let product = u128::from(half ^ key) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(key | 1) >> (64 - bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_undo_the_order() {
        for len in [1, 5, 64, 1000, 4097] {
            let order = Permutation::new(len, len);
            assert!(order.positions_of(0..len).into_iter().map(|position| order.get(position)).eq(0..len));
        }
    }

    #[test]
    fn every_order_of_four_is_about_as_likely() {
        let mut seen = std::collections::HashMap::<_, u32>::new();
        for seed in 0..24_000 {
            let order = Permutation::new(4, seed);
            *seen.entry([0, 1, 2, 3].map(|position| order.get(position))).or_default() += 1;
        }
        assert_eq!(seen.len(), 24);
        assert!(seen.values().all(|count| (880..1120).contains(count)), "{seen:?}");
    }
}
