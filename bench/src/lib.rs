//! Timing for the programs in `src/bin`. Each figure goes to stdout as one line of JSON.

use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 5;
/// A quick job is repeated until a round lasts this long.
const SHORTEST_ROUND: Duration = Duration::from_millis(20);

/// Prints a figure, which the suite finds under `name`.
pub fn report(name: &str, value: f64) {
    println!("{}", serde_json::json!({ "name": name, "value": value }));
}

/// Reports the seconds that one call of `job` takes, dropping its result included: the best of five rounds.
pub fn time<T>(name: &str, mut job: impl FnMut() -> T) {
    let mut round = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(job())));
        start.elapsed()
    };
    let mut calls = 1;
    while round(calls) < SHORTEST_ROUND && calls < 1 << 30 {
        calls *= 2;
    }
    let best = (0..ROUNDS).map(|_| round(calls).as_secs_f64()).fold(f64::INFINITY, f64::min);
    report(name, best / f64::from(calls));
}

/// Like [`time`] for a slow job that needs an untimed `setup` before each call.
pub fn time_with_setup<S, T>(name: &str, mut setup: impl FnMut() -> S, mut job: impl FnMut(S) -> T) {
    let round = |_| {
        let input = setup();
        let start = Instant::now();
        drop(black_box(job(input)));
        start.elapsed().as_secs_f64()
    };
    report(name, (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min));
}

/// Reports the most memory that this process has held, in bytes. Needs Linux.
pub fn report_peak_memory(name: &str) {
    let status = std::fs::read_to_string("/proc/self/status").expect("peak memory is read from /proc");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a VmHWM line");
    let kibibytes: f64 = line.trim_end_matches("kB").trim().parse().expect("a number of kB");
    report(name, kibibytes * 1024.0);
}
