//! Makes the decoder's strict mode refuse all files that lack data, and no others.
//!
//! On its own, strict mode refuses the harmless padding that some writers leave between headers. It also does not
//! notice when a file of several scans lacks some, or when their data runs out before the end marker.

use std::borrow::Cow;

use dtype_core::Result;

use super::{FORMAT, START_OF_IMAGE, START_OF_SCAN, Segment, damaged, segments};

const BASELINE_FRAME: u8 = 0xc0;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const RESTART_INTERVAL: u8 = 0xdd;
/// Byte-stuffed 1 bits to put after a scan. No Huffman code is all ones, so a truncated scan fails on reaching them.
pub(super) const GUARD: &[u8] = [[0xff, 0]; 16].as_flattened();

/// Whether one scan holds the whole image, and nothing lies between the headers.
fn is_plain(bytes: &[u8]) -> bool {
    let mut components = None;
    for Segment { marker, whole, .. } in segments(bytes).take_while(|segment| segment.before.is_empty()) {
        match marker {
            BASELINE_FRAME..PROGRESSIVE_FRAME => components = whole.get(9),
            START_OF_SCAN => return components.is_some() && whole.get(4) == components,
            _ => {}
        }
    }
    false
}

/// The file to give to the decoder: without stray bytes, and with a `GUARD` after its scans. Fails if it lacks scans.
pub(super) fn prepare(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if is_plain(bytes) {
        return Ok(bytes.into());
    }
    let mut copy = Vec::with_capacity(bytes.len() + 16 * GUARD.len());
    copy.extend([0xff, START_OF_IMAGE]);
    let (mut progress, mut scan) = (Progress::default(), None);
    for Segment { before, marker, whole } in segments(bytes) {
        if let Some(scan) = scan.take() {
            progress.add_scan(scan, before)?;
            copy.extend_from_slice(before);
            // A DC refinement scan has no Huffman codes and would read the guard as data. `add_scan` checks its size.
            if !progress.is_raw_bits(scan) {
                copy.extend_from_slice(GUARD);
            }
        }
        copy.extend_from_slice(whole);
        match (marker, whole.get(4..).unwrap_or_default()) {
            (BASELINE_FRAME..=PROGRESSIVE_FRAME, &[_, h0, h1, w0, w1, _, ref components @ ..]) => {
                progress.is_progressive = marker == PROGRESSIVE_FRAME;
                progress.sides = [[h0, h1], [w0, w1]].map(|side| u16::from_be_bytes(side).into());
                // Keep at most four components. The decoder refuses more.
                progress.components = components[..components.len().min(12)].as_chunks().0;
            }
            (RESTART_INTERVAL, &[high, low]) => progress.interval = u16::from_be_bytes([high, low]).into(),
            (START_OF_SCAN, body) => scan = Some(body),
            _ => {}
        }
    }
    let is_whole = progress.finished[..progress.components.len()].iter().all(|found| *found == u64::MAX);
    if is_whole { Ok(copy.into()) } else { Err(damaged(FORMAT, "it lacks some of its scans")) }
}

/// What the scans of a frame have delivered.
#[derive(Default)]
struct Progress<'a> {
    /// Height and width.
    sides: [usize; 2],
    /// Each component's id, sampling factors and quantization table.
    components: &'a [[u8; 3]],
    /// The restart interval in MCUs; 0 for no restart markers.
    interval: usize,
    is_progressive: bool,
    /// For each component, a bit for each coefficient that has its full precision.
    finished: [u64; 4],
}

impl Progress<'_> {
    /// Whether the scan refines the DC coefficient, and so has one raw bit per block and no Huffman codes.
    fn is_raw_bits(&self, header: &[u8]) -> bool {
        self.is_progressive && matches!(header, [.., 0, _, 16..=255])
    }

    fn add_scan(&mut self, header: &[u8], data: &[u8]) -> Result<()> {
        let &[count, ref selectors @ .., first, last, dropped_bits] = header else { return Ok(()) };
        let ids = || selectors.iter().step_by(2).copied();
        let delivered = match self.is_progressive {
            true if dropped_bits & 15 != 0 => 0,
            true => (first..=last.min(63)).map(|coefficient| 1 << coefficient).sum(),
            false => u64::MAX,
        };
        for (component, finished) in self.components.iter().zip(&mut self.finished) {
            if usize::from(count) == self.components.len() || ids().any(|id| id == component[0]) {
                *finished |= delivered;
            }
        }
        let units = self.units(ids().next().filter(|_| count == 1));
        let marks = |is_mark: fn(&u8) -> bool| {
            memchr::memchr_iter(0xff, data).filter(|at| data.get(at + 1).is_some_and(is_mark)).count()
        };
        let restarts = || marks(|next| matches!(next, 0xd0..=0xd7));
        let lacks_bits = || {
            let in_scan = self.components.iter().filter(|component| ids().any(|id| id == component[0]));
            let blocks: usize = in_scan
                .map(|component| usize::from(component[1] >> 4) * usize::from(component[1] & 15))
                .sum();
            let bytes = |units: usize| (units * if count == 1 { 1 } else { blocks }).div_ceil(8);
            let interval = if self.interval == 0 { units.max(1) } else { self.interval };
            data.len() - marks(|next| *next == 0) - 2 * restarts()
                < units / interval * bytes(interval) + bytes(units % interval)
        };
        if self.interval > 0 && 1 + restarts() < units.div_ceil(self.interval)
            || self.is_raw_bits(header) && lacks_bits()
        {
            return Err(damaged(FORMAT, "a scan ends early"));
        }
        Ok(())
    }

    /// The number of MCUs in a scan of the component `only`, or in an interleaved scan if that is `None`.
    fn units(&self, only: Option<u8>) -> usize {
        let along = |side: usize, shift: u8| {
            let factor = |component: &[u8; 3]| usize::from(component[1] >> shift & 15);
            let own = self.components.iter().find(|component| Some(component[0]) == only).map_or(1, factor);
            (side * own).div_ceil(8 * self.components.iter().map(factor).fold(1, usize::max))
        };
        along(self.sides[0], 0) * along(self.sides[1], 4)
    }
}
