//! What is said to the person at the terminal.

use std::fmt::Display;
use std::io::{self, Write};

use dtype::Error;
use dtype::source::Event;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

/// `1 row`, `2,000 rows`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn warn(message: impl Display) {
    // Unlike `eprintln!`, this does not panic if stderr is closed.
    _ = writeln!(io::stderr(), "warning: {message}");
}

pub(crate) fn warn_skipped(file: &Error) {
    warn(format_args!("{file}, and is left out"));
}

/// `error` with the command's flags in place of the library's options.
pub(crate) fn with_flags(error: &Error) -> Error {
    const FLAGS: [(&str, &str); 13] = [
        ("condition", "--where"),
        ("drop", "--drop"),
        ("evolve", "--evolve"),
        ("replace", "--replace"),
        ("to", "--to"),
        ("unstack", "--unstack"),
        ("upgrade", "--upgrade"),
        ("allow_gaps", "--allow-gaps"),
        ("columns", "--columns"),
        ("format", "--from"),
        ("Rounding::Nearest", "--round"),
        ("schema", "--schema FILE"),
        ("skip_other_files", "--skip-other-files"),
    ];
    let replace =
        |text: String, (option, flag): (&str, &str)| text.replace(&format!("the option `{option}`"), flag);
    error.clone().map_message(|message| FLAGS.into_iter().fold(message.into(), replace))
}

/// Counts rows on stderr if that is a terminal. The count vanishes when this is dropped.
pub(crate) fn show_progress() -> impl FnMut(Event<'_>) + Send {
    let mut shown: Option<(&str, ProgressBar)> = None;
    move |event| match event {
        Event::Skipped(file) => warn_skipped(file),
        Event::Progress { done, total } => {
            let template = match (done, total) {
                (Some(_), Some(_)) => "{wide_bar} {human_pos}/{human_len} rows, {eta} left",
                (Some(_), None) => "{spinner} {human_pos} rows in {elapsed}",
                (None, _) => "{spinner} Reading {human_len} rows ({elapsed})",
            };
            shown.take_if(|(known, _)| *known != template);
            shown.get_or_insert_with(|| (template, bar(template, total))).1.set_position(done.unwrap_or(0));
        }
        _ => {}
    }
}

fn bar(template: &str, total: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = total
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}
