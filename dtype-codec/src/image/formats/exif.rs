//! The tags of EXIF, which is laid out as a TIFF file is.

const ORIENTATION: u16 = 0x112;

/// The value of a tag of one 16-bit number in the first directory, and where in `tiff` it lies.
pub(super) fn short_tag(tiff: &[u8], tag: u16) -> Option<(u16, usize)> {
    const ENTRY_LEN: usize = 12;
    let number = |at: usize, len: usize| {
        let (bytes, join) =
            (tiff.get(at..at.checked_add(len)?)?.iter(), |sum, byte: &u8| sum << 8 | usize::from(*byte));
        Some(if tiff.starts_with(b"MM") { bytes.fold(0, join) } else { bytes.rev().fold(0, join) })
    };
    let directory = number(4, 4).filter(|_| number(2, 2) == Some(42))?;
    let mut entries = (0..number(directory, 2)?).map(|index| directory + 2 + index * ENTRY_LEN);
    let entry = entries.find(|entry| number(*entry, 2) == Some(tag.into()))?;
    // Some writers use a 32-bit number, whose low half comes last if it is big-endian.
    let at = entry + if number(entry + 2, 2)? == 4 && tiff.starts_with(b"MM") { 10 } else { 8 };
    Some((number(at, 2)? as u16, at))
}

/// The orientation in an EXIF block, if it has one. One that is not valid counts as upright.
pub(super) fn orientation(exif: &[u8]) -> Option<u8> {
    short_tag(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif), ORIENTATION).map(|(value, _)| valid(value))
}

/// The orientation in an XMP packet, where Pillow looks if EXIF has none.
pub(super) fn xmp_orientation(xmp: &[u8]) -> Option<u8> {
    const KEY: &[u8] = b"tiff:Orientation";
    match xmp[memchr::memmem::find(xmp, KEY)? + KEY.len()..] {
        [b'=', b'"', digit @ b'0'..=b'9', ..] | [b'>', digit @ b'0'..=b'9', ..] => {
            Some(valid((digit - b'0').into()))
        }
        _ => None,
    }
}

pub(super) fn valid(orientation: u16) -> u8 {
    if (1..=8).contains(&orientation) { orientation as u8 } else { 1 }
}
