//! The source of all random orders and crops. Users' checkpoints depend on it, so it must never change.

/// A hash of `words`, by the SplitMix64 finaliser.
#[inline]
pub fn hash<const N: usize>(words: [u64; N]) -> u64 {
    words.into_iter().fold(0, |state, word| {
        let state = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ state >> 31
    })
}
