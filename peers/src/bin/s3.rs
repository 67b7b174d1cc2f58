//! Writes and reads datasets at a URL, for `test_s3.py`.

use std::error::Error as _;
use std::io::stdin;
use std::ops::Range;
use std::process::ExitCode;
use std::time::Duration;

use dtype::{Batch, Dataset, Error, Mode, Network, ReadOptions, Result, Unischema, WriteOptions, Writer};

#[derive(Unischema)]
struct Sample {
    id: i64,
    values: Vec<f32>,
}

fn sample(id: i64) -> Sample {
    Sample { id, values: (0..256).map(|index| (id + index) as f32).collect() }
}

fn number(text: &str) -> i64 {
    text.parse().expect("a number")
}

/// The tests shorten the waits with `RETRY_FOR` and `STALL_TIMEOUT`, in seconds.
fn network() -> Network {
    let seconds = |name| std::env::var(name).ok().map(|text| Duration::from_secs(number(&text) as u64));
    let network = seconds("RETRY_FOR").map_or(Network::new(), |time| Network::new().retry_for(time));
    seconds("STALL_TIMEOUT").map_or(network.clone(), |time| network.stall_timeout(time))
}

fn open(url: &str) -> Result<Dataset> {
    ReadOptions::new().network(network()).open(url)
}

fn fill(url: &str, mode: &str, ids: Range<i64>) -> Result<Writer<Sample>> {
    let options = WriteOptions::new().petastorm(mode == "petastorm").network(network());
    let mode = match mode {
        "append" => Mode::Append,
        "replace" => Mode::Replace,
        _ => Mode::Create,
    };
    let mut writer = options.open::<Sample>(url, mode)?;
    ids.into_iter().try_for_each(|id| writer.write(&sample(id)))?;
    Ok(writer)
}

/// Lets the test act at this point.
fn pause() -> Result<()> {
    println!("ready");
    Ok(stdin().read_line(&mut String::new()).map(drop)?)
}

fn checked_ids(batch: Batch<Sample>) -> Result<Vec<i64>> {
    let rows = batch.to_rows()?;
    for Sample { id, values } in &rows {
        assert_eq!((values.len(), values[0], values[255]), (256, *id as f32, (id + 255) as f32));
    }
    Ok(rows.iter().map(|row| row.id).collect())
}

/// Prints the ids of each batch. A setting is `name=number`.
fn read(dataset: &Dataset, settings: &[&str]) -> Result<()> {
    let setting = |name: &str| {
        let value = settings.iter().find_map(|text| text.strip_prefix(name)?.strip_prefix('='));
        value.map(|value| number(value) as usize)
    };
    let reader = dataset.read::<Sample>()?.shard(setting("rank").unwrap_or(0), setting("world").unwrap_or(1));
    let reader = setting("seed").map_or(reader.clone(), |seed| reader.shuffle(seed as u64));
    let batches = setting("window").map_or(reader.clone(), |bytes| reader.shuffle_window(bytes)).batches(64);
    let ids: Result<Vec<_>> = match setting("map") {
        Some(_) => batches.par_map(|batch, _| checked_ids(batch)).collect(),
        None => batches.map(|batch| checked_ids(batch?)).collect(),
    };
    println!("{:?}", ids?);
    Ok(())
}

fn run(words: &[&str]) -> Result<()> {
    match *words {
        ["write", url, mode, from, to] => fill(url, mode, number(from)..number(to))?.finish(),
        ["write-after-pause", url, mode, from, to] => {
            let writer = fill(url, mode, number(from)..number(to))?;
            pause().and_then(|()| writer.finish())
        }
        ["write-once-after-pause", url, key, from, to] => {
            let mut writer = fill(url, "append", number(from)..number(to))?;
            pause().and_then(|()| writer.commit_once(key)).map(|is_new| println!("{is_new}"))
        }
        ["abandon", url, rows] => fill(url, "create", 0..number(rows)).map(drop),
        ["read", url, ref settings @ ..] => read(&open(url)?, settings),
        ["read-after-pause", url] => {
            let dataset = open(url)?;
            pause().and_then(|()| read(&dataset, &[]))
        }
        ["texts", url, column] => open(url)?.read_all()?.batches(64).try_for_each(|batch| {
            let batch = batch?;
            let texts = batch.column_named(column)?.of::<String>()?.texts();
            texts.into_iter().flatten().for_each(|text| println!("{text}"));
            Ok(())
        }),
        ["in-tokio", flavour, url] => {
            let mut builder = match flavour {
                "current-thread" => tokio::runtime::Builder::new_current_thread(),
                _ => tokio::runtime::Builder::new_multi_thread(),
            };
            builder.enable_all().build()?.block_on(async {
                run(&["write", url, "create", "0", "10000"]).and_then(|()| run(&["read", url]))
            })
        }
        _ => panic!("unknown command {words:?}"),
    }
}

/// All that a program could print of an error.
fn report(error: &Error) {
    eprintln!("{error}\n{error:?}");
    std::iter::successors(error.source(), |&cause| cause.source())
        .for_each(|cause| eprintln!("{cause} {cause:?}"));
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    run(&words.iter().map(String::as_str).collect::<Vec<_>>())
        .inspect_err(report)
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
