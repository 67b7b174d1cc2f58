//! Makes the decoder's strict mode refuse all files that lack data, and no others.
//!
//! By itself it refuses the harmless padding that some writers leave between headers, and does not
//! notice when a progressive file's data runs out before the end marker.

use std::borrow::Cow;

use dtype_core::Result;

use super::{START_OF_IMAGE, START_OF_SCAN, Segment, damaged, segments};

const PROGRESSIVE_FRAME: u8 = 0xc2;
const RESTART_INTERVAL: u8 = 0xdd;
/// One bits, stuffed. No Huffman code is all ones, so a scan that reads on into these fails.
const GUARD: &[u8] = [[0xff, 0]; 16].as_flattened();

/// The file to give to the decoder. A plain baseline file is not copied.
pub(super) fn prepare(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    let is_plain = |segment: &Segment| segment.before.is_empty() && segment.marker != PROGRESSIVE_FRAME;
    if segments(bytes).take_while(is_plain).any(|segment| segment.marker == START_OF_SCAN) {
        return Ok(bytes.into());
    }
    let mut copy = Vec::with_capacity(bytes.len() + 16 * GUARD.len());
    copy.extend([0xff, START_OF_IMAGE]);
    let (mut progress, mut scan) = (Progress::default(), None);
    for Segment { before, marker, whole } in segments(bytes) {
        if let Some(scan) = scan.take() {
            progress.add_scan(scan, before)?;
            copy.extend_from_slice(before);
            copy.extend_from_slice(GUARD);
        }
        copy.extend_from_slice(whole);
        match (marker, whole.get(4..).unwrap_or_default()) {
            (PROGRESSIVE_FRAME, &[_, h0, h1, w0, w1, _, ref components @ ..]) => {
                progress.sides = [[h0, h1], [w0, w1]].map(|side| u16::from_be_bytes(side).into());
                // More than four fail in the decoder.
                progress.components = components[..components.len().min(12)].as_chunks().0;
            }
            (RESTART_INTERVAL, &[high, low]) => progress.interval = u16::from_be_bytes([high, low]).into(),
            (START_OF_SCAN, body) => scan = Some(body),
            _ => {}
        }
    }
    match progress.finished_coefficients >= 64 * progress.components.len() {
        true => Ok(copy.into()),
        false => Err(damaged("JPEG", "it is progressive and lacks some of its scans")),
    }
}

/// What the scans of a progressive frame have delivered. Any other frame has no components here.
#[derive(Default)]
struct Progress<'a> {
    /// Height and width.
    sides: [usize; 2],
    /// The id, sampling factors and table of each.
    components: &'a [[u8; 3]],
    /// The units of a scan from one restart marker to the next; 0 for no markers.
    interval: usize,
    finished_coefficients: usize,
}

impl Progress<'_> {
    fn add_scan(&mut self, header: &[u8], data: &[u8]) -> Result<()> {
        let &[count, id, .., first, last, dropped_bits] = header else { return Ok(()) };
        if dropped_bits & 15 == 0 {
            self.finished_coefficients += usize::from(count) * (first..=last).len();
        }
        let is_restart = |&at: &usize| matches!(data.get(at + 1), Some(0xd0..=0xd7));
        let intervals = || 1 + memchr::memchr_iter(0xff, data).filter(is_restart).count();
        if self.interval > 0 && intervals() < self.units((count == 1).then_some(id)).div_ceil(self.interval) {
            return Err(damaged("JPEG", "a scan ends early"));
        }
        Ok(())
    }

    /// The blocks of one component, or the groups of blocks in a scan of several.
    fn units(&self, only: Option<u8>) -> usize {
        let along = |side: usize, shift: u8| {
            let factor = |component: &[u8; 3]| usize::from(component[1] >> shift & 15);
            let own = self.components.iter().find(|component| Some(component[0]) == only).map_or(1, factor);
            (side * own).div_ceil(8 * self.components.iter().map(factor).fold(1, usize::max))
        };
        along(self.sides[0], 0) * along(self.sides[1], 4)
    }
}
