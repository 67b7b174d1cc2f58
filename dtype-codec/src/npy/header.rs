//! The magic, version, length and padding around an `.npy` header's text, read and written as NumPy does.

use dtype_core::raw::{Dims, memory};
use dtype_core::rules::describe;
use dtype_core::{Axis, Error, Field, Result, err};

use super::descr::Descr;
use super::parse;
use crate::Limits;
use crate::bytes::malformed;

/// What every `.npy` file starts with.
pub const MAGIC: &[u8] = b"\x93NUMPY";
/// Enough bytes for [`Header::len_of`].
pub(crate) const PREFIX_LEN: usize = 12;

/// What an `.npy` file says of its data.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) descr: Descr,
    pub(super) fortran: bool,
    pub(crate) shape: Dims,
    /// Where the data starts.
    pub(crate) len: usize,
    pub(crate) data_len: usize,
}

impl Header {
    /// The length of the header that starts with `bytes`, in a file of `file_len` bytes.
    #[inline]
    pub(crate) fn len_of(bytes: &[u8], file_len: u64, limits: &Limits) -> Result<usize> {
        let len = match bytes.strip_prefix(MAGIC) {
            Some(&[1, 0, a, b, ..]) => 10 + u64::from(u16::from_le_bytes([a, b])),
            Some(&[2 | 3, 0, a, b, c, d, ..]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
            _ => return Err(not_npy(bytes)),
        };
        if len > file_len {
            return Err(malformed(format_args!(
                "expected an .npy header of {len} bytes, found {file_len} bytes in all"
            )));
        }
        limits.check_metadata("the .npy header", len)?;
        Ok(len as usize)
    }

    /// The header at the start of `bytes`.
    #[inline]
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let len = Self::len_of(bytes, bytes.len() as u64, limits)?;
        let version = bytes[MAGIC.len()];
        let (descr, fortran, shape) =
            parse::dictionary(&bytes[if version == 1 { 10 } else { 12 }..len], version == 3)?;
        Ok(Self { data_len: descr.bytes_of(&shape)?, descr, fortran, shape, len })
    }

    /// Fails unless a file of `file_len` bytes holds this array and nothing else.
    #[inline]
    pub(crate) fn check_len(&self, file_len: u64) -> Result<()> {
        let (expected, found) = (self.data_len as u64, file_len - self.len as u64);
        if expected == found {
            return Ok(());
        }
        let cause =
            if found < expected { "the file is cut" } else { "more follows the array, such as a second one" };
        Err(malformed(format_args!(
            "expected {expected} bytes of data for {}, found {found}; {cause}",
            describe(&self.descr, &self.shape)
        )))
    }

    pub(super) fn field(&self) -> Result<Field> {
        self.descr.field("array", &self.axes())
    }

    pub(crate) fn axes(&self) -> Vec<Axis> {
        self.shape.iter().map(|&size| Axis::Fixed(size)).collect()
    }
}

#[cold]
fn not_npy(bytes: &[u8]) -> Error {
    match bytes.strip_prefix(MAGIC) {
        Some(&[major @ (0 | 4..), minor, ..] | &[major, minor @ (1..), ..]) => {
            err!(Unsupported, "expected .npy version 1.0, 2.0 or 3.0, found {major}.{minor}")
        }
        _ if bytes.starts_with(b"PK") => {
            malformed("expected an .npy file, found an .npz or another ZIP archive")
        }
        None if !MAGIC.starts_with(bytes) => {
            let start = bytes[..bytes.len().min(PREFIX_LEN)].escape_ascii();
            malformed(format_args!("expected an .npy file, found bytes that start with \"{start}\""))
        }
        _ => malformed(format_args!("expected an .npy file, found only {} bytes", bytes.len())),
    }
}

/// Appends the header that `np.save` writes, and makes room for `data_len` bytes after it.
/// `descr` appends its Python literal in UTF-8.
#[inline]
pub(super) fn write(
    out: &mut Vec<u8>,
    descr: impl FnOnce(&mut Vec<u8>),
    fortran: bool,
    shape: &[usize],
    data_len: usize,
) -> Result<()> {
    memory::try_reserve(out, data_len.saturating_add(128))?;
    let start = out.len();
    out.extend_from_slice(b"\x93NUMPY\x01\0\0\0{'descr': ");
    let descr_start = out.len();
    descr(out);
    let is_ascii = out[descr_start..].is_ascii();
    if fortran {
        out.extend_from_slice(b", 'fortran_order': True, 'shape': ")
    } else {
        out.extend_from_slice(b", 'fortran_order': False, 'shape': ")
    }
    write_shape(out, shape);
    out.extend_from_slice(b", }");
    // NumPy pads the header so that the size of the slowest axis can later grow to 21 digits in place.
    let growing = if fortran { shape.last() } else { shape.first() };
    let room = growing.map_or(0, |size| 20 - size.checked_ilog10().unwrap_or(0) as usize);
    let len = padded(out.len() - start + room);
    match u16::try_from(len - 10) {
        Ok(count) if is_ascii => {
            out[start + 8..start + 10].copy_from_slice(&count.to_le_bytes());
            end_text(out, start + len);
            Ok(())
        }
        _ => reframe(out, start, room),
    }
}

/// Rewrites a header that is long or not ASCII in the lowest format version that can hold it.
#[cold]
fn reframe(out: &mut Vec<u8>, start: usize, room: usize) -> Result<()> {
    let utf8 = out.split_off(start + 10);
    let latin1: Option<Vec<u8>> = String::from_utf8_lossy(&utf8).chars().map(|c| c.try_into().ok()).collect();
    let (version, prefix_len, text) = match latin1 {
        Some(text) if padded(10 + text.len() + room) - 10 <= usize::from(u16::MAX) => (1, 10, text),
        Some(text) => (2, 12, text),
        None => (3, 12, utf8),
    };
    let len = padded(prefix_len + text.len() + room);
    let count =
        u32::try_from(len - prefix_len).map_err(|_| err!(Limit, "an .npy header holds at most 4 GiB"))?;
    out.truncate(start + MAGIC.len());
    out.extend([version, 0]);
    out.extend(&count.to_le_bytes()[..prefix_len - 8]);
    out.extend(text);
    end_text(out, start + len);
    Ok(())
}

/// `len` plus 1 to 64 spaces and a line feed, which makes a multiple of 64.
#[inline]
fn padded(len: usize) -> usize {
    (len + 2).next_multiple_of(64)
}

#[inline]
fn end_text(out: &mut Vec<u8>, end: usize) {
    out.resize(end, b' ');
    out[end - 1] = b'\n';
}

/// `()`, `(3,)` or `(2, 3)`
#[inline]
pub(super) fn write_shape(out: &mut Vec<u8>, shape: &[usize]) {
    out.push(b'(');
    for (axis, &size) in shape.iter().enumerate() {
        if axis > 0 {
            out.extend_from_slice(b", ");
        }
        write_number(out, size);
    }
    if shape.len() == 1 {
        out.push(b',');
    }
    out.push(b')');
}

#[inline]
pub(super) fn write_number(out: &mut Vec<u8>, number: usize) {
    // Pushing a few digits is faster than a call to `memcpy`.
    itoa::Buffer::new().format(number).bytes().for_each(|digit| out.push(digit));
}

/// Appends `text` as Python's `repr` does.
pub(super) fn write_string(out: &mut Vec<u8>, text: &str) {
    // Rust and Python agree on what is printable, but Rust escapes a leading combining mark. Hence the `a`.
    let is_printable =
        |c: char| matches!(c, ' '..='~') || String::from_iter(['a', c]).escape_debug().count() == 2;
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut literal = String::from(quote);
    for c in text.chars() {
        match (c, u32::from(c)) {
            _ if c == quote => literal.extend(['\\', c]),
            ('\\' | '\t' | '\n' | '\r', _) => literal.extend(c.escape_default()),
            _ if is_printable(c) => literal.push(c),
            (_, code @ ..0x100) => literal += &format!("\\x{code:02x}"),
            (_, code @ ..0x1_0000) => literal += &format!("\\u{code:04x}"),
            (_, code) => literal += &format!("\\U{code:08x}"),
        }
    }
    literal.push(quote);
    out.extend(literal.bytes());
}
