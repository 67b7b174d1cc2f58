//! Text in columns.

use std::io::Write;

use console::{Alignment, measure_text_width, pad_str};
use dtype::Result;

/// Leaves out the columns after the second that have nothing but their heading.
pub(crate) fn write_table<const N: usize>(lines: &[[String; N]], out: &mut dyn Write) -> Result<()> {
    /// One long cell overflows its column, and does not widen every line.
    const WIDEST: usize = 48;
    let cells = |column: usize| lines.iter().map(move |line| measure_text_width(&line[column]));
    let columns: Vec<_> = (0..N)
        .filter(|&column| column < 2 || cells(column).skip(1).any(|len| len > 0))
        .map(|column| (column, cells(column).max().unwrap_or(0).min(WIDEST)))
        .collect();
    for line in lines {
        let padded =
            columns.iter().map(|&(column, width)| pad_str(&line[column], width, Alignment::Left, None));
        writeln!(out, "{}", Vec::from_iter(padded).join("  ").trim_end())?;
    }
    Ok(())
}

/// Cuts the widest columns, and then leaves out the last, until no line is wider than `room`. Gives how many are shown.
pub(crate) fn write_fitted(lines: &[Vec<String>], room: usize, out: &mut dyn Write) -> Result<usize> {
    /// Columns are left out before one is cut to less.
    const NARROWEST: usize = 20;
    let natural =
        |column: usize| lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0);
    let mut widths = Vec::from_iter((0..lines[0].len()).map(natural));
    let total = |widths: &[usize], most: usize| {
        widths.iter().map(|width| most.min(*width) + 2).sum::<usize>().saturating_sub(2)
    };
    widths.truncate(
        (1..=widths.len().min(room))
            .take_while(|count| total(&widths[..*count], NARROWEST) <= room)
            .count()
            .max(1),
    );
    let most = (1..=room).take_while(|most| total(&widths, *most) <= room).count().max(1);
    for line in lines {
        let fitted = |(cell, width): (&String, &usize)| {
            let width = most.min(*width);
            pad_str(cell, width, Alignment::Left, (measure_text_width(cell) > width).then_some("…"))
                .into_owned()
        };
        writeln!(out, "{}", Vec::from_iter(line.iter().zip(&widths).map(fitted)).join("  ").trim_end())?;
    }
    Ok(widths.len())
}
