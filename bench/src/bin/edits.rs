//! `record SRC DST FILES` copies a dataset in so many commits. `commit DIR FILES` times one commit after so many.

use dtype::{Dataset, Mode, Result, Unischema, WriteOptions};

#[derive(Unischema)]
struct Step {
    id: i64,
}

fn main() -> Result<()> {
    let (args, options) = (Vec::from_iter(std::env::args().skip(1)), WriteOptions::new().durable(false));
    let files: usize = args[args.len() - 1].parse().expect("a number of files");
    if args[0] == "record" {
        let all = Dataset::open(&args[1])?.read_all()?.to_batch()?;
        let (mut writer, step) =
            (options.open_with(&args[2], Mode::Append, all.schema())?, all.len().div_ceil(files));
        return (0..all.len()).step_by(step).try_for_each(|start| {
            writer.write_batch(&all.slice(start..all.len().min(start + step))).and_then(|()| writer.commit())
        });
    }
    let mut writer = options.open::<Step>(&args[1], Mode::Append)?;
    let mut commit = || writer.write(&Step { id: 1 }).and_then(|()| writer.commit());
    (0..files).try_for_each(|_| commit())?;
    // Each round adds a file, so there are few.
    let rounds = (0..10).map(|_| {
        let start = std::time::Instant::now();
        commit().map(|()| start.elapsed().as_secs_f64())
    });
    dtype_bench::report("dtype", rounds.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min));
    Ok(())
}
