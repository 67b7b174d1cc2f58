//! Packing integers into `width` bits each, lowest bit first. Eight of them fill `width` bytes.

use multiversion::multiversion;

/// The bits of an element of 1 to 8 bytes, with wrapping arithmetic.
pub(crate) trait Word: bytemuck::Pod + PartialEq + Into<u64> {
    fn low(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
}

macro_rules! words {
    ($($type:ty),*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn low(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

words!(u8, u16, u32, u64);

/// Calls `$function::<W>` for the run-time `$width`, so that its shifts are constants.
macro_rules! for_width {
    ($width:expr, $function:ident $arguments:tt) => {
        for_width!(@ $width, $function $arguments, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    (@ $width:expr, $function:ident $arguments:tt, $($known:literal)*) => {
        match $width {
            $($known => $function::<$known> $arguments,)*
            _ => $function::<32> $arguments,
        }
    };
}

/// The bits that `largest` needs.
pub(crate) fn width_of(largest: u64) -> usize {
    (u64::BITS - largest.leading_zeros()) as usize
}

/// Fills `out`, whose length is a multiple of 8. Bytes past the end of `packed` count as 0.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn unpack(packed: &[u8], width: usize, out: &mut [u32]) {
    fn group<const W: usize>(bytes: &[u8; 40], out: &mut [u32; 8]) {
        *out = std::array::from_fn(|index| {
            let word = u64::from_le_bytes(bytes[index * W / 8..][..8].try_into().expect("8 bytes"));
            (word >> (index * W % 8) & ((1 << W) - 1)) as u32
        });
    }
    #[inline(never)]
    fn groups<const W: usize>(packed: &[u8], out: &mut [u32]) {
        for (index, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            let rest = packed.get(index * W..).unwrap_or_default();
            match rest.first_chunk() {
                Some(bytes) => group::<W>(bytes, out),
                None => {
                    let mut bytes = [0; 40];
                    bytes[..rest.len()].copy_from_slice(rest);
                    group::<W>(&bytes, out);
                }
            }
        }
    }
    match width {
        0 => out.fill(0),
        8 if packed.len() >= out.len() => {
            out.iter_mut().zip(packed).for_each(|(value, byte)| *value = (*byte).into())
        }
        16 if packed.len() >= 2 * out.len() => {
            out.iter_mut()
                .zip(packed.as_chunks().0)
                .for_each(|(value, bytes)| *value = u16::from_le_bytes(*bytes).into());
        }
        _ => for_width!(width, groups(packed, out)),
    }
}

/// Appends `values`, whose count is a multiple of 8 and which fit in `width` bits.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn pack(values: &[u32], width: usize, out: &mut Vec<u8>) {
    #[inline(never)]
    fn groups<const W: usize>(values: &[u32], out: &mut [u8]) {
        for (values, out) in values.as_chunks::<8>().0.iter().zip(out.as_chunks_mut::<W>().0) {
            let mut words = [0u64; 5];
            for (index, &value) in values.iter().enumerate() {
                let shifted = u128::from(value) << (index * W % 64);
                words[index * W / 64] |= shifted as u64;
                words[index * W / 64 + 1] |= (shifted >> 64) as u64;
            }
            out.copy_from_slice(&bytemuck::bytes_of(&words)[..W]);
        }
    }
    let start = out.len();
    out.resize(start + values.len() / 8 * width, 0);
    let out = &mut out[start..];
    match width {
        0 => {}
        16 => out
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(bytes, value)| *bytes = (*value as u16).to_le_bytes()),
        _ => for_width!(width, groups(values, out)),
    }
}

const fn lanes(bits: usize, lane: usize) -> u64 {
    ((1 << bits) - 1) * (u64::MAX / ((1 << lane) - 1))
}

/// Like [`unpack`] for widths up to 8, with one output byte per value. Each group of eight is spread within a `u64`:
/// into halves, then quarters, then bytes.
pub(crate) fn unpack_bytes(packed: &[u8], width: usize, out: &mut [u8]) {
    #[inline(always)]
    fn spread<const W: usize>(group: [u8; W]) -> [u8; 8] {
        let mut word = [0; 8];
        word[..W].copy_from_slice(&group);
        let word = u64::from_le_bytes(word);
        let word = word & ((1 << (4 * W)) - 1) | (word >> (4 * W)) << 32;
        let word = word & const { lanes(2 * W, 32) } | (word >> (2 * W) & const { lanes(2 * W, 32) }) << 16;
        (word & const { lanes(W, 16) } | (word >> W & const { lanes(W, 16) }) << 8).to_le_bytes()
    }
    #[multiversion(targets("x86_64+avx2"))]
    fn groups<const W: usize>(packed: &[u8], out: &mut [u8]) {
        let ((whole, rest), out) = (packed.as_chunks::<W>(), out.as_chunks_mut::<8>().0);
        out.iter_mut().zip(whole).for_each(|(out, group)| *out = spread(*group));
        if let Some(out) = out.get_mut(whole.len()) {
            *out = spread::<W>(std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        }
    }
    match width {
        0 => out.fill(0),
        _ => [
            groups::<1>,
            groups::<2>,
            groups::<3>,
            groups::<4>,
            groups::<5>,
            groups::<6>,
            groups::<7>,
            groups::<8>,
        ][width - 1](packed, out),
    }
}

/// Like [`pack`] for widths 1 to 8, with one input byte per value. The last group is padded with zeros.
pub(crate) fn pack_bytes(values: &[u8], width: usize, out: &mut Vec<u8>) {
    #[inline(always)]
    fn squeeze<const W: usize>(group: [u8; 8]) -> [u8; W] {
        let word = u64::from_le_bytes(group);
        let word = word & const { lanes(8, 16) } | (word >> 8 & const { lanes(8, 16) }) << W;
        let word = word & const { lanes(16, 32) } | (word >> 16 & const { lanes(16, 32) }) << (2 * W);
        let bytes = (word & u64::from(u32::MAX) | (word >> 32) << (4 * W)).to_le_bytes();
        std::array::from_fn(|index| bytes[index])
    }
    #[multiversion(targets("x86_64+avx2"))]
    fn groups<const W: usize>(values: &[u8], out: &mut [u8]) {
        let ((whole, rest), out) = (values.as_chunks::<8>(), out.as_chunks_mut::<W>().0);
        out.iter_mut().zip(whole).for_each(|(out, group)| *out = squeeze(*group));
        if let Some(out) = out.get_mut(whole.len()) {
            *out = squeeze(std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        }
    }
    let start = out.len();
    out.resize(start + values.len().div_ceil(8) * width, 0);
    [groups::<1>, groups::<2>, groups::<3>, groups::<4>, groups::<5>, groups::<6>, groups::<7>, groups::<8>]
        [width - 1](values, &mut out[start..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bit_by_bit(values: &[u32], width: usize) -> Vec<u8> {
        let mut bytes = vec![0; values.len() * width / 8];
        for bit in 0..values.len() * width {
            bytes[bit / 8] |= ((values[bit / width] >> (bit % width) & 1) as u8) << (bit % 8);
        }
        bytes
    }

    #[test]
    fn every_width_matches_the_definition() {
        for width in 1..=32 {
            let values: Vec<u32> = (1..=64u32).map(|n| n.wrapping_mul(0x9e37_79b9) >> (32 - width)).collect();
            let expected = bit_by_bit(&values, width);
            let (mut packed, mut unpacked) = (Vec::new(), [0; 64]);
            pack(&values, width, &mut packed);
            unpack(&expected, width, &mut unpacked);
            assert_eq!((&packed, &unpacked[..]), (&expected, &values[..]), "width {width}");
            if width <= 8 {
                let bytes: Vec<u8> = values.iter().map(|&value| value as u8).collect();
                let (mut packed, mut unpacked) = (Vec::new(), [0; 64]);
                pack_bytes(&bytes, width, &mut packed);
                unpack_bytes(&expected, width, &mut unpacked);
                assert_eq!((&packed, &unpacked[..]), (&expected, &bytes[..]), "width {width}");
            }
        }
    }
}
