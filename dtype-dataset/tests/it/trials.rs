//! Seeded trials, and jobs that a test gives to a process of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const JOB: &str = "DTYPE_TEST_JOB";

/// `quick`, or `full` if `DTYPE_FULL` is set.
pub(crate) fn effort(quick: u64, full: u64) -> u64 {
    if std::env::var_os("DTYPE_FULL").is_some() { full } else { quick }
}

/// A number below `end` that is the same in every run.
pub(crate) fn draw(trial: u64, end: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&trial.to_le_bytes()) % end
}

/// Runs the calling test again after the shell commands `setup`. There, [`job`] gives the rest.
pub(crate) fn child(setup: &str, job: &str, path: &Path) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-ec", &format!("{setup}\nexec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(JOB, format!("{job} {}", path.display()))
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    command
}

pub(crate) fn job() -> Option<(String, PathBuf)> {
    std::env::var(JOB).ok()?.split_once(' ').map(|(job, path)| (job.into(), path.into()))
}
