//! JSON's numbers, digit for digit.

/// A number as it is written.
pub(super) struct Number<'a> {
    pub(super) text: &'a str,
    /// It has no point and no exponent.
    pub(super) is_integer: bool,
    /// The power of ten of the last digit before the exponent.
    pub(super) last_place: i32,
    /// The digits before the exponent as an integer; `u64::MAX` if there are over 19, leading zeros aside.
    pub(super) mantissa: u64,
}

impl<'a> Number<'a> {
    /// The number that `text` starts with.
    #[inline(always)]
    pub(super) fn scan(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let start = usize::from(bytes.first() == Some(&b'-'));
        let mut mantissa = 0;
        let whole = match bytes.get(start..start + 2) {
            // The usual start of a float.
            Some(&[digit @ b'0'..=b'9', b'.']) => {
                mantissa = u64::from(digit - b'0');
                start + 1
            }
            _ => digit_run(bytes, start, &mut mantissa),
        };
        if whole == start || (whole > start + 1 && bytes[start] == b'0') {
            return None;
        }
        let (mut end, mut digits) = (whole, whole - start);
        if bytes.get(whole) == Some(&b'.') {
            end = long_digit_run(bytes, whole + 1, &mut mantissa);
            digits += Some(end - whole - 1).filter(|&places| places > 0)?;
        }
        if digits > 19 && counting_digits(&text[..end]).count() > 19 {
            mantissa = u64::MAX;
        }
        let mut last_place = -((end - whole).saturating_sub(1) as i64);
        if let Some(b'e' | b'E') = bytes.get(end) {
            let sign = bytes.get(end + 1).filter(|sign| matches!(sign, b'+' | b'-'));
            let start = end + 1 + usize::from(sign.is_some());
            end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let exponent = i64::from(text[start..end].parse().ok().or((end > start).then_some(u32::MAX))?);
            last_place += if sign == Some(&b'-') { -exponent } else { exponent };
        }
        let last_place = last_place.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Some(Self { text: &text[..end], is_integer: end == whole, last_place, mantissa })
    }

    /// How many digits stand before the exponent, from the first that is not 0.
    pub(super) fn digits(&self) -> usize {
        counting_digits(self.text).count()
    }

    #[inline]
    pub(super) fn is_negative(&self) -> bool {
        self.text.starts_with('-')
    }

    /// The nearest `f64`; infinite on overflow.
    #[inline]
    pub(super) fn nearest(&self) -> f64 {
        // An `f64` holds both numbers exactly, so the one division rounds rightly.
        if let Some(power) = POWERS_OF_TEN.get(self.last_place.wrapping_neg() as usize)
            && self.mantissa < 1 << 53
        {
            let magnitude = self.mantissa as i64 as f64 / *power as i64 as f64;
            return f64::from_bits(magnitude.to_bits() | u64::from(self.is_negative()) << 63);
        }
        self.text.parse().expect("JSON's numbers are among Rust's")
    }

    /// The magnitude in a form that is equal for equal numbers, however they are written.
    #[inline]
    pub(super) fn significant(&self) -> Significant {
        let mut digits = smallvec::SmallVec::from_iter(counting_digits(self.text));
        while digits.last() == Some(&b'0') {
            digits.pop();
        }
        let point = if self.mantissa > 0 { i64::from(self.last_place) + self.digits() as i64 } else { 0 };
        Significant { point, digits }
    }
}

fn counting_digits(number: &str) -> impl Iterator<Item = u8> {
    let before_exponent = number.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    before_exponent.filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0')
}

/// A 1 in each byte.
pub(super) const ONES: u64 = u64::MAX / 255;
const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Appends the digits that `word` starts with, but no more than `most`, to `mantissa`, and counts
/// them. It has no branch, since the lengths of numbers cannot be predicted.
#[inline(always)]
fn take_digits(word: [u8; 8], most: u32, mantissa: &mut u64) -> usize {
    let digits = u64::from_le_bytes(word) ^ (ONES * 0x30);
    let count = (((digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xf0)).trailing_zeros() / 8).min(most);
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let number = (fours * 10_000 + (fours >> 32)) & 0xffff_ffff;
    *mantissa = mantissa.wrapping_mul(POWERS_OF_TEN[count as usize]).wrapping_add(number);
    count as usize
}

/// Appends the digits from `at` to `mantissa`, and gives their end.
#[inline(always)]
fn digit_run(bytes: &[u8], mut at: usize, mantissa: &mut u64) -> usize {
    while let Some(word) = bytes[at..].first_chunk() {
        let count = take_digits(*word, 8, mantissa);
        at += count;
        if count < 8 {
            return at;
        }
    }
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        *mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    at
}

/// [`digit_run`] for a float's decimals. They are as often over eight as under, so read sixteen without a branch.
#[inline(always)]
fn long_digit_run(bytes: &[u8], at: usize, mantissa: &mut u64) -> usize {
    let [first, second, ..] = *bytes[at..].as_chunks().0 else { return digit_run(bytes, at, mantissa) };
    let count = take_digits(first, 8, mantissa);
    match count + take_digits(second, count as u32 & 8, mantissa) {
        16 => digit_run(bytes, at + 16, mantissa),
        count => at + count,
    }
}

/// A magnitude as the position of the point and the digits without zeros at either end. Non-zero ones sort by value.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Significant {
    point: i64,
    digits: smallvec::SmallVec<[u8; 24]>,
}

impl Significant {
    pub(super) fn len(&self) -> usize {
        self.digits.len()
    }

    /// Whether `self` is a tie between two numbers of `digits` digits, and `given` is the one that ends in an odd
    /// digit. Rust prints the even one, but other languages may not.
    pub(super) fn ties_to(mut self, given: &Self, digits: usize) -> bool {
        if self.digits.len() != digits + 1 || digits == 0 || self.digits.pop() != Some(b'5') {
            return false;
        }
        self.digits[digits - 1] |= 1;
        self == *given
    }
}
