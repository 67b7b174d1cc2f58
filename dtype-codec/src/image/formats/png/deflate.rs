//! A zlib stream for filtered rows: runs of one byte, and Huffman codes fitted to each block.
//!
//! Searching for longer matches, as libdeflate does, is several times slower and gains little on
//! photos. Fixed codes, as in the `png` crate's fast mode, make masks and depth maps up to a sixth
//! larger than OpenCV's.

use std::ops::Range;

use multiversion::multiversion;

use super::huffman::{Code, codes};

/// The most that a stored block holds.
pub(super) const LARGEST_BLOCK: usize = u16::MAX as usize;

const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 286;
/// Four codes and the rest of a byte fit in 64 bits.
const LONGEST_CODE: u8 = 14;
const LONGEST_MATCH: usize = 258;
/// More than a block's header and the stream's ends can take.
const HEADER_ROOM: usize = 512;
/// What codes must save to pay for the header that describes them.
const USUAL_HEADER: usize = 32;

pub(super) struct Deflater {
    /// Bits that do not fill a byte yet, and their count. At first, zlib's header.
    pending: (u64, u32),
    checksum: libdeflater::Adler32,
    /// Stretches of the block that repeat the byte before them.
    runs: Vec<Range<usize>>,
}

impl Deflater {
    pub(super) fn new() -> Self {
        Self { pending: (0x0178, 16), checksum: libdeflater::Adler32::new(), runs: Vec::new() }
    }

    /// Appends a block of at most [`LARGEST_BLOCK`] bytes.
    pub(super) fn write(&mut self, block: &[u8], is_last: bool, out: &mut Vec<u8>) {
        self.checksum.update(block);
        find_runs(block, &mut self.runs);
        let counts = count_symbols(block, &self.runs);
        let codes = codes(&counts, LONGEST_CODE);
        // A match adds up to 5 bits of length, and one of distance.
        let bits_of =
            |symbol: usize| usize::from(codes[symbol].len) + if symbol > END_OF_BLOCK { 6 } else { 0 };
        let coded_len =
            (0..SYMBOLS).map(|symbol| counts[symbol] as usize * bits_of(symbol)).sum::<usize>() / 8;

        let start = out.len();
        out.resize(start + coded_len.min(block.len()) + HEADER_ROOM, 0);
        let mut bits =
            Bits { out: &mut out[start..], len: 0, pending: self.pending.0, count: self.pending.1 };
        bits.put(is_last.into(), 1);
        if coded_len + USUAL_HEADER < block.len() {
            write_codes(&codes, &mut bits);
            bits = write_symbols(block, &self.runs, &codes, bits);
        } else {
            bits.put(0, 2);
            let len = block.len() as u16;
            [&len.to_le_bytes(), &(!len).to_le_bytes(), block]
                .into_iter()
                .for_each(|bytes| bits.put_bytes(bytes));
        }
        if is_last {
            bits.put_bytes(&self.checksum.sum().to_be_bytes());
        }
        self.pending = (bits.pending, bits.count);
        let end = start + bits.len;
        out.truncate(end);
    }
}

/// Writes bits, lowest first, to a slice that has 8 bytes to spare.
struct Bits<'a> {
    out: &'a mut [u8],
    len: usize,
    pending: u64,
    count: u32,
}

impl Bits<'_> {
    /// Takes at most 56 bits.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        self.pending |= bits << self.count;
        self.count += count;
        self.out[self.len..self.len + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += self.count as usize / 8;
        self.pending >>= self.count & !7;
        self.count &= 7;
    }

    /// A code, then `extra` in `count` bits.
    #[inline(always)]
    fn put_code(&mut self, code: Code, extra: usize, count: u32) {
        self.put(u64::from(code.bits) | (extra as u64) << code.len, u32::from(code.len) + count);
    }

    /// Starts at a whole byte.
    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(0, self.count.wrapping_neg() & 7);
        self.out[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}

/// Looks eight bytes at a time, since a shorter run costs little more as literals.
fn find_runs(block: &[u8], runs: &mut Vec<Range<usize>>) {
    runs.clear();
    let (words, _) = block.as_chunks::<8>();
    let word = |at: usize| words.get(at).copied().map(u64::from_le_bytes);
    let (mut at, mut done) = (0, 0);
    while let Some(repeated) = word(at) {
        let first = at;
        at += 1;
        if repeated.rotate_left(8) != repeated {
            continue;
        }
        while word(at) == Some(repeated) {
            at += 1;
        }
        let differences = |at| word(at).map_or(u64::MAX, |neighbour| neighbour ^ repeated);
        let start = done.max(first * 8 - differences(first.wrapping_sub(1)).leading_zeros() as usize / 8);
        done = at * 8 + differences(at).trailing_zeros() as usize / 8;
        runs.push(start + 1..done);
    }
}

/// Calls `visit` with the symbol, extra bits and their count of each match of a run of 3 or more.
#[inline(always)]
fn for_each_match(mut len: usize, mut visit: impl FnMut(usize, usize, u32)) {
    while len > 0 {
        let taken = if len > LONGEST_MATCH { LONGEST_MATCH.min(len - 3) } else { len };
        let past_shortest = taken - 3;
        let extra = (past_shortest | 4).ilog2() - 2;
        match taken {
            LONGEST_MATCH => visit(SYMBOLS - 1, 0, 0),
            _ => visit(
                257 + 4 * extra as usize + (past_shortest >> extra),
                past_shortest & ((1 << extra) - 1),
                extra,
            ),
        }
        len -= taken;
    }
}

/// The literals before each run with the run's length, and then those after the last.
#[inline(always)]
fn stretches<'a>(block: &'a [u8], runs: &'a [Range<usize>]) -> impl Iterator<Item = (&'a [u8], usize)> {
    runs.iter()
        .cloned()
        .chain(std::iter::once(block.len()..block.len()))
        .scan(0, |done, run| Some((&block[std::mem::replace(done, run.end)..run.start], run.len())))
}

fn count_symbols(block: &[u8], runs: &[Range<usize>]) -> [u32; SYMBOLS] {
    let mut counts = [0; SYMBOLS];
    // Several tallies, so that equal neighbours do not wait for each other's store.
    let mut tallies = [[0u32; 256]; 8];
    for (literals, run) in stretches(block, runs) {
        let (groups, rest) = literals.as_chunks::<8>();
        let mut add = |bytes: &[u8]| {
            tallies.iter_mut().zip(bytes).for_each(|(tally, &byte)| tally[usize::from(byte)] += 1)
        };
        groups.iter().for_each(|group| add(group));
        add(rest);
        for_each_match(run, |symbol, _, _| counts[symbol] += 1);
    }
    for tally in &tallies {
        counts.iter_mut().zip(tally).for_each(|(count, part)| *count += part);
    }
    counts[END_OF_BLOCK] = 1;
    counts
}

/// The header of a block with codes of its own: their lengths, in a code of their own.
fn write_codes(symbol_codes: &[Code; SYMBOLS], bits: &mut Bits<'_>) {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let used = symbol_codes.iter().rposition(|code| code.len > 0).unwrap_or(END_OF_BLOCK) + 1;
    // Two distance codes of one bit make that code complete. Only the first, for 1, is used.
    let lengths: Vec<u8> = symbol_codes[..used].iter().map(|code| code.len).chain([1, 1]).collect();
    let mut tokens: Vec<(usize, usize, u32)> = Vec::with_capacity(lengths.len());
    for equal in lengths.chunk_by(|left, right| left == right) {
        let (length, mut left) = (usize::from(equal[0]), equal.len());
        while left > 0 {
            let (taken, token) = match (length, left) {
                (0, 11..) => (left.min(138), (18, left.min(138) - 11, 7)),
                (0, 3..) => (left, (17, left - 3, 3)),
                (_, 3..) if left < equal.len() => (left.min(6), (16, left.min(6) - 3, 2)),
                _ => (1, (length, 0, 0)),
            };
            tokens.push(token);
            left -= taken;
        }
    }
    let mut counts = [0; ORDER.len()];
    tokens.iter().for_each(|&(symbol, ..)| counts[symbol] += 1);
    let length_codes = codes(&counts, 7);

    for (number, count) in [(2, 2), (used - 257, 5), (2 - 1, 5), (ORDER.len() - 4, 4)] {
        bits.put(number as u64, count);
    }
    ORDER.into_iter().for_each(|symbol| bits.put(length_codes[symbol].len.into(), 3));
    tokens.into_iter().for_each(|(symbol, extra, count)| bits.put_code(length_codes[symbol], extra, count));
}

/// Takes `bits` by value, so that it stays in registers.
#[multiversion(targets("x86_64+bmi2"))]
fn write_symbols<'a>(
    block: &[u8],
    runs: &[Range<usize>],
    codes: &[Code; SYMBOLS],
    bits: Bits<'a>,
) -> Bits<'a> {
    let mut bits = Bits { out: bits.out, ..bits };
    let join = |(low, count): (u64, u32), (high, more): (u64, u32)| (low | high << count, count + more);
    for (literals, run) in stretches(block, runs) {
        let (groups, rest) = literals.as_chunks::<4>();
        for group in groups {
            let code = |at: usize| codes[usize::from(group[at])];
            let code = |at| (code(at).bits.into(), code(at).len.into());
            let (joined, count) = join(join(code(0), code(1)), join(code(2), code(3)));
            bits.put(joined, count);
        }
        for &byte in rest {
            bits.put_code(codes[usize::from(byte)], 0, 0);
        }
        // The distance's code is one more zero bit.
        for_each_match(run, |symbol, extra, count| bits.put_code(codes[symbol], extra, count + 1));
    }
    bits.put_code(codes[END_OF_BLOCK], 0, 0);
    bits
}
