//! Randomness that is ours to keep the same on every platform and in every release.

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
        let (low_bits, high_bits) = (self.bits / 2, self.bits - self.bits / 2);
        let scramble = |half: u64, key: u64, bits: u32| {
            let product = u128::from(half ^ key) * 0x9e37_79b9_7f4a_7c15;
            ((product >> 64) as u64 ^ product as u64).wrapping_mul(key | 1) >> (64 - bits)
        };
        let mut value = position;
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
}

#[cfg(test)]
mod tests {
    use super::*;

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
