//! Text that a terminal shows and does not obey.

use std::fmt::{self, Display, Write};

/// Whether `c` is a control, one of Unicode's own line breaks, or a mark that reorders text.
#[inline]
pub fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Prints text with such characters escaped.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if is_terminal_control(c) { c.escape_default().fmt(f) } else { f.write_char(c) }
        })
    }
}
