//! Fast printing of common integers and floats, four digits at a time, with few branches on their lengths.
//!
//! Rows of embeddings print 2.2 times as fast with this as with `zmij` alone, and rows of tokens 1.7 times as
//! fast as with `itoa`.

use super::floats::POWERS_OF_FIVE;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
pub(super) const EIGHT_DIGITS: u64 = 100_000_000;

/// The four decimal digits of each index, as values from 0 to 9, most significant first.
static FOUR_DIGITS: [[u8; 4]; 10_000] = {
    let (mut table, mut n) = ([[0; 4]; 10_000], 0);
    while n < table.len() {
        table[n] = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        n += 1;
    }
    table
};

#[inline(always)]
fn four_digits(number: usize) -> u64 {
    u32::from_le_bytes(FOUR_DIGITS[number]).into()
}

/// Appends the first `len` of `bytes`.
#[inline(always)]
fn append<const N: usize>(bytes: [u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// Appends an integer whose magnitude is below [`EIGHT_DIGITS`].
#[inline(always)]
pub(super) fn write_integer(is_negative: bool, magnitude: u64, out: &mut Vec<u8>) {
    let digits = four_digits(magnitude as usize / 10_000) | four_digits(magnitude as usize % 10_000) << 32;
    let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
    append([b'-'], is_negative.into(), out);
    append(((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes(), 8 - leading_zeros as usize, out);
}

/// The digits of the shortest decimal that reads back as a given `f32`.
#[derive(Clone, Copy)]
pub(super) struct Shortest {
    is_negative: bool,
    whole: u32,
    /// Sixteen decimal places, in groups of four digits.
    places: [u16; 4],
}

impl Shortest {
    /// `None` for a power of two, and for magnitudes outside 2⁻¹³ to 2²³, within which 64-bit arithmetic is exact.
    #[inline(always)]
    pub(super) fn of(number: f32) -> Option<Self> {
        let (fraction, shift) =
            (number.to_bits() & 0x7f_ffff, 150u32.wrapping_sub(number.abs().to_bits() >> 23));
        if fraction == 0 || !(1..=36).contains(&shift) {
            return None;
        }
        // The number is `mantissa / 2^shift`. At `places` decimals, adjacent floats are 1 to 10 units apart.
        let (mantissa, places) = (u64::from(fraction | 1 << 23), ((shift * 1233) >> 12) + 1);
        let fives = POWERS_OF_FIVE[places as usize];
        let (scaled, point) = (2 * mantissa * fives, shift - places + 1);
        // So at most one multiple of ten reads back. It is the shorter text; failing that, take the nearest unit.
        let tens = ((scaled + fives) >> point) / 10 * 10;
        let nearest = (scaled + (1 << (point - 1)) - 1 + (scaled >> point & 1)) >> point;
        let units = std::hint::select_unpredictable(tens << point > scaled - fives, tens, nearest);

        let whole = mantissa >> shift;
        let sixteen =
            (units - ((whole * fives) << places)) * (POWERS_OF_FIVE[16 - places as usize] << (16 - places));
        let [a, b, c] = [sixteen / 1_000_000_000_000, sixteen / EIGHT_DIGITS, sixteen / 10_000];
        let places =
            [a as u16, (b - a * 10_000) as u16, (c - b * 10_000) as u16, (sixteen - c * 10_000) as u16];
        Some(Self { is_negative: number < 0.0, whole: whole as u32, places })
    }

    #[inline(always)]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        if self.whole < 10 {
            let is_positive = u32::from(!self.is_negative);
            let start = u32::from_le_bytes([b'-', b'0' + self.whole as u8, b'.', 0]) >> (8 * is_positive);
            append(start.to_le_bytes(), 3 - is_positive as usize, out);
        } else {
            write_integer(self.is_negative, self.whole.into(), out);
            out.push(b'.');
        }
        let eight = |first: usize| {
            four_digits(self.places[first].into()) | four_digits(self.places[first + 1].into()) << 32
        };
        let digits = u128::from(eight(0)) | u128::from(eight(2)) << 64;
        let text = digits | u128::from_le_bytes([b'0'; 16]);
        append(text.to_le_bytes(), 16 - (digits | 1).leading_zeros() as usize / 8, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With `DTYPE_FULL=1`, and best in a release build, it tries every number.
    fn step() -> usize {
        if std::env::var_os("DTYPE_FULL").is_some() { 1 } else { 1021 }
    }

    #[test]
    fn floats_are_spelled_as_zmij_spells_them() {
        let mut text = Vec::new();
        for bits in (2f32.powi(-13).to_bits()..2f32.powi(23).to_bits()).step_by(step()) {
            let number = f32::from_bits(bits | bits << 30 & 1 << 31);
            text.clear();
            match Shortest::of(number).map(|shortest| shortest.write(&mut text)) {
                Some(()) => assert_eq!(str::from_utf8(&text), Ok(zmij::Buffer::new().format(number))),
                None => assert_eq!(bits & 0x7f_ffff, 0),
            }
        }
    }

    #[test]
    fn integers_are_spelled_as_itoa_spells_them() {
        let mut text = Vec::new();
        for number in (1 - EIGHT_DIGITS as i64..EIGHT_DIGITS as i64).step_by(step()).chain(-1000..1000) {
            text.clear();
            write_integer(number < 0, number.unsigned_abs(), &mut text);
            assert_eq!(str::from_utf8(&text), Ok(itoa::Buffer::new().format(number)));
        }
    }
}
