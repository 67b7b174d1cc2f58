//! Times the command line given, from its start to its exit, with its output discarded.

use std::process::{Command, Stdio};

fn main() {
    let words: Vec<_> = std::env::args().skip(1).collect();
    dtype_bench::time("dtype", || {
        assert!(Command::new(&words[0]).args(&words[1..]).stdout(Stdio::null()).status().unwrap().success());
    });
}
