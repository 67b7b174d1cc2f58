//! Times writing and reading datasets: `datasets ROW_TYPE JOB ARGUMENTS…`.
//!
//! `ROW_TYPE` is one of the structs in `rows.rs`, or `dynamic` for the dataset's own schema.

mod dynamic;
mod rows;
mod rust_peers;

use std::path::Path;
use std::time::Instant;

use dtype::{Batch, Compression, Dataset, Mode, Reader, Result, Row, UnischemaOwned, WriteOptions};
use dtype_bench::{report, report_peak_memory, time_with_setup};
use rows::{Embedding, Lidar, Photo, PhotoFile, Pixels, Record, Summed, Tokens};

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    match args[..] {
        ["embeddings", ref job @ ..] => typed::<Embedding>(job),
        ["tokens", ref job @ ..] => typed::<Tokens>(job),
        ["lidar", ref job @ ..] => typed::<Lidar>(job),
        ["pixels", ref job @ ..] => typed::<Pixels>(job),
        ["photos", ref job @ ..] => typed::<Photo>(job),
        ["photo-files", "copy", source, target, ref flags @ ..] => copy::<PhotoFile>(source, target, flags),
        ["table", "peer", ref job @ ..] => rust_peers::run(job),
        ["table", ref job @ ..] => typed::<Record>(job),
        ["dynamic", ref job @ ..] => dynamic::run(job),
        ["convert", source, target, ref flags @ ..] => {
            let mut options = dtype::convert::Options::default();
            options.source.unstack = flags.contains(&"--unstack");
            time_once(|| dtype::convert(source, target, &options, |_| ()).map(|_| 0))
        }
        _ => panic!("unknown row type in {args:?}"),
    }
}

fn typed<T: Summed + UnischemaOwned + Send + 'static>(job: &[&str]) -> Result<()> {
    let open = |path: &str| Dataset::open(path)?.read::<T>();
    match *job {
        ["write", source, target, ref flags @ ..] => {
            let rows = open(source)?.rows().collect::<Result<Vec<_>>>()?;
            time_write(target, || options(flags).open::<T>(target, Mode::Create)?.write_all(&rows));
        }
        ["copy", source, target, ref flags @ ..] => copy::<T>(source, target, flags)?,
        // Writes `rows` rows while it holds only a few, to show the writer's own memory.
        ["stream", source, target, rows, ref flags @ ..] => {
            let few = open(source)?.take(0..32)?;
            let rows = few.iter().cycle().take(number(rows));
            time_once(|| options(flags).open::<T>(target, Mode::Replace)?.write_all(rows).map(|()| 0))?;
        }
        ["rows", path] => {
            time_sum(|| open(path)?.rows().try_fold(0, |sum, row| Ok(add(sum, row?.sum_of_row()))))
        }
        ["take", path, indices] => {
            let (reader, indices) = (open(path)?, indices_in(indices)?);
            time_sum(|| Ok(reader.take(&indices)?.iter().map(T::sum_of_row).fold(0, add)));
        }
        _ => read(job, open, T::sum_of_batch)?,
    }
    Ok(())
}

/// The jobs that are the same for a struct and for a run-time schema.
fn read<T: Row>(
    job: &[&str],
    open: impl Fn(&str) -> Result<Reader<T>>,
    sum: impl Fn(&Batch<T>) -> u64,
) -> Result<()> {
    let batches = |path: &str, size: &str, flags: &[&str]| {
        let reader = open(path)?;
        Ok::<_, dtype::Error>(
            if flags.contains(&"shuffle") { reader.shuffle(7) } else { reader }.batches(number(size)),
        )
    };
    let epoch = |path, size, flags| {
        batches(path, size, flags)?.try_fold(0, |total, batch| Ok(add(total, sum(&batch?))))
    };
    match *job {
        ["epoch", path, size, ref flags @ ..] => time_sum(|| epoch(path, size, flags)),
        ["once", path, size, ref flags @ ..] => time_once(|| epoch(path, size, flags))?,
        ["first", path, size] => {
            time_sum(|| batches(path, size, &[])?.take(1).try_fold(0, |_, batch| Ok(sum(&batch?))))
        }
        _ => panic!("unknown job {job:?}"),
    }
    Ok(())
}

fn copy<T: UnischemaOwned + Send + 'static>(source: &str, target: &str, flags: &[&str]) -> Result<()> {
    let mut writer = options(flags).open::<T>(target, Mode::Create)?;
    Dataset::open(source)?.read::<T>()?.batches(256).try_for_each(|batch| writer.write_batch(&batch?))?;
    writer.finish()
}

fn options(flags: &[&str]) -> WriteOptions {
    let compression = if flags.contains(&"zstd") { Compression::Zstd(1) } else { Compression::None };
    WriteOptions::new()
        .compression(compression)
        .durable(flags.contains(&"sync"))
        .petastorm(flags.contains(&"petastorm"))
}

fn time_write(target: &str, mut write: impl FnMut() -> Result<()>) {
    time_with_setup("dtype", || remove(target), |()| write().unwrap());
}

fn remove(path: &str) {
    if Path::new(path).exists() {
        std::fs::remove_dir_all(path).unwrap();
    }
}

/// Reports the time of `job`, and the low half of its sum for the suite to check.
fn time_sum(mut job: impl FnMut() -> Result<u64>) {
    let mut sum = 0;
    time_with_setup("dtype", || (), |()| sum = job().unwrap());
    report("sum", (sum as u32).into());
}

fn time_once(job: impl FnOnce() -> Result<u64>) -> Result<()> {
    let start = Instant::now();
    let sum = job()?;
    report("dtype", start.elapsed().as_secs_f64());
    report("sum", (sum as u32).into());
    report_peak_memory("memory");
    Ok(())
}

fn add(left: u64, right: u64) -> u64 {
    left.wrapping_add(right)
}

fn number(text: &str) -> usize {
    text.parse().expect("a number")
}

fn indices_in(path: &str) -> Result<Vec<usize>> {
    Ok(dtype::npy::load::<Vec<i64>>(path)?.into_iter().map(|index| index as usize).collect())
}
