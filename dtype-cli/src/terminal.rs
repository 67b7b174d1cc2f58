//! What is said to the person at the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

/// `1 row`, `2,000 rows`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn warn(message: impl Display) {
    // Unlike `eprintln!`, this does not panic if stderr is closed.
    _ = writeln!(io::stderr(), "warning: {message}");
}

/// Counts rows on stderr if that is a terminal, and vanishes when it is dropped.
pub(crate) fn progress(rows: Option<u64>) -> ProgressBar {
    match rows {
        Some(rows) => styled(ProgressBar::new(rows), "{wide_bar} {human_pos}/{human_len} rows, {eta} left"),
        None => styled(ProgressBar::no_length(), "{spinner} {human_pos} rows in {elapsed}"),
    }
}

/// [`progress`] for work that does not tell how far it is.
pub(crate) fn busy(message: String) -> ProgressBar {
    let bar = styled(ProgressBar::no_length(), "{spinner} {msg} ({elapsed})").with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
