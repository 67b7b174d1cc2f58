//! JSON strings, with terminal control characters escaped so that they are safe to print.

use crate::terminal::is_terminal_control;

/// Appends `text` in quotes.
#[inline]
pub fn quote(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    escape(text, out);
    out.push(b'"');
}

/// Appends the inside of a JSON string.
#[inline]
pub fn escape(text: &str, out: &mut Vec<u8>) {
    // No early exit, so that this vectorises. `0xc2` and `0xe2` start the non-ASCII terminal controls in UTF-8.
    let suspect = |byte| matches!(byte, 0..0x20 | b'"' | b'\\' | 0x7f | 0xc2 | 0xe2);
    if !text.bytes().fold(false, |any, byte| any | suspect(byte)) {
        return out.extend_from_slice(text.as_bytes());
    }
    let mut copied = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| matches!(c, '"' | '\\') || is_terminal_control(c)) {
        out.extend_from_slice(&text.as_bytes()[copied..at]);
        copied = at + c.len_utf8();
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default().map(|c| c as u8)),
            _ => out.extend_from_slice(format!("\\u{:04x}", u32::from(c)).as_bytes()),
        }
    }
    out.extend_from_slice(&text.as_bytes()[copied..]);
}
