//! Elements of fixed size as JSON text.

use bytemuck::{Pod, pod_read_unaligned};

use super::digits::{self, EIGHT_DIGITS, Shortest};
use super::floats::{format_f32, shortest, widen};
use super::iso8601;
use super::text::quote;
use crate::types::format_decimal;
use crate::{DType, TimeUnit};

/// Some elements of a buffer. Taking several at once keeps the choice of dtype out of the loop.
#[derive(Clone, Copy)]
pub struct Run {
    /// The position of the first element.
    pub first: usize,
    /// The distance from one element to the next, in elements.
    pub stride: usize,
    /// How many there are.
    pub count: usize,
}

impl Run {
    pub(super) const ONE: Self = Self { first: 0, stride: 1, count: 1 };

    #[inline(always)]
    fn get<T: Pod>(self, bytes: &[u8], index: usize) -> T {
        let start = (self.first + index * self.stride) * size_of::<T>();
        pod_read_unaligned(&bytes[start..start + size_of::<T>()])
    }
}

/// Appends each element, and calls `then` after each.
#[inline(always)]
pub fn print_elements(
    dtype: DType,
    is_zoned: bool,
    bytes: &[u8],
    run: Run,
    out: &mut Vec<u8>,
    mut then: impl FnMut(&mut Vec<u8>),
) {
    macro_rules! each {
        ($element:ident: $type:ty => $write:expr) => {
            for index in 0..run.count {
                let $element: $type = run.get(bytes, index);
                $write;
                then(out);
            }
        };
    }
    match dtype {
        DType::Bool => each!(x: u8 => append(if x == 0 { "false" } else { "true" }, out)),
        DType::I8 => each!(x: i8 => integer(x, out)),
        DType::I16 => each!(x: i16 => integer(x, out)),
        DType::I32 => each!(x: i32 => integer(x, out)),
        DType::I64 => each!(x: i64 => integer(x, out)),
        DType::U8 => each!(x: u8 => integer(x, out)),
        DType::U16 => each!(x: u16 => integer(x, out)),
        DType::U32 => each!(x: u32 => integer(x, out)),
        DType::U64 => each!(x: u64 => integer(x, out)),
        DType::F16 | DType::BF16 => each!(x: u16 => small(dtype, x, out)),
        DType::F8E4M3FN | DType::F8E5M2 => each!(x: u8 => small(dtype, x.into(), out)),
        // Find all digits first, then write them: the CPU overlaps iterations of two short loops better than of one
        // long one.
        DType::F32 if run.count >= 8 => {
            let mut found = [None; 64];
            for start in (0..run.count).step_by(found.len()) {
                found
                    .iter_mut()
                    .zip(start..run.count)
                    .for_each(|(slot, index)| *slot = Shortest::of(run.get(bytes, index)));
                for (shortest, index) in found.iter().zip(start..run.count) {
                    match shortest {
                        Some(shortest) => shortest.write(out),
                        None => single(run.get(bytes, index), out),
                    }
                    then(out);
                }
            }
        }
        DType::F32 => each!(x: f32 => single(x, out)),
        DType::F64 => each!(x: f64 => double(x, out)),
        DType::C64 => each!(x: [f32; 2] => pair(x, out, single)),
        DType::C128 => each!(x: [f64; 2] => pair(x, out, double)),
        DType::Datetime(_) | DType::Timedelta(_) => each!(x: i64 => time(dtype, is_zoned, x, out)),
        DType::Decimal { scale, .. } => each!(x: i128 => quote(&format_decimal(x, scale), out)),
        DType::Str | DType::Bytes => unreachable!("strings have no fixed size"),
    }
}

#[inline(always)]
fn append(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn integer<T: itoa::Integer + Into<i128>>(number: T, out: &mut Vec<u8>) {
    match number.into().unsigned_abs() as u64 {
        magnitude @ ..EIGHT_DIGITS => digits::write_integer(number.into() < 0, magnitude, out),
        _ => append(itoa::Buffer::new().format(number), out),
    }
}

fn time(dtype: DType, is_zoned: bool, ticks: i64, out: &mut Vec<u8>) {
    match dtype {
        _ if ticks == i64::MIN => append("\"NaT\"", out),
        DType::Datetime(step) if step.unit != TimeUnit::Generic => {
            out.push(b'"');
            iso8601::format(ticks, step, out);
            append(if is_zoned { "Z\"" } else { "\"" }, out);
        }
        _ => integer(ticks, out),
    }
}

fn pair<T>([re, im]: [T; 2], out: &mut Vec<u8>, write: fn(T, &mut Vec<u8>)) {
    for (before, part) in [(b'[', re), (b',', im)] {
        out.push(before);
        write(part, out);
    }
    out.push(b']');
}

#[inline]
fn small(dtype: DType, bits: u16, out: &mut Vec<u8>) {
    let shortest = shortest(dtype, bits);
    match Shortest::of(shortest).filter(|_| shortest as i32 as f32 != shortest) {
        Some(shortest) => shortest.write(out),
        None => write_f32_or_narrower(shortest, widen(dtype, bits), out),
    }
}

#[inline]
fn single(number: f32, out: &mut Vec<u8>) {
    match Shortest::of(number) {
        Some(shortest) => shortest.write(out),
        None => write_f32_or_narrower(number, number, out),
    }
}

/// Appends a float of at most 32 bits. `exact` is its value, and `shortest` the `f32` that has its shortest digits.
fn write_f32_or_narrower(shortest: f32, exact: f32, out: &mut Vec<u8>) {
    if !shortest.is_finite() {
        return double(shortest.into(), out);
    }
    match format_f32(shortest, &mut zmij::Buffer::new()) {
        // Print the exact integer, which is no longer than one padded with zeros: 65504.0, not 65500.0.
        text if text.ends_with("0.0") => double(exact.into(), out),
        text => append(text, out),
    }
}

#[inline]
fn double(number: f64, out: &mut Vec<u8>) {
    match number {
        _ if number.is_finite() => append(zmij::Buffer::new().format_finite(number), out),
        f64::INFINITY => append("\"Infinity\"", out),
        f64::NEG_INFINITY => append("\"-Infinity\"", out),
        _ => append("\"NaN\"", out),
    }
}
