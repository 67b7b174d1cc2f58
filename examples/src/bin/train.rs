//! Trains a classifier on two processes, kills them midway, and resumes to the very same weights.
//!
//! The first process stands in for a launcher and its all-reduce: it averages the gradients that
//! the ranks print, and sends the mean back.

use std::error::Error;
use std::io::{BufRead, BufReader, Write, stdin};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use dtype::ndarray::{Array2, Axis};
use dtype::{Batch, Dataset, Position, Reader, Unischema, Writer};
use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FEATURES: usize = 8;
const CLASSES: usize = 4;
const WORLD: usize = 2;
const EPOCHS: u64 = 3;
const CHECKPOINT_EVERY: u64 = 10;

#[derive(Unischema)]
struct Sample {
    id: u64,
    features: [f32; FEATURES],
    class: u8,
}

/// One rank's state. A position belongs to the rank that took it.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    weights: Vec<f32>,
    position: Position,
}

/// Numbers from -1 to 1.
fn noise(mut state: u64) -> impl FnMut() -> f32 {
    move || {
        state = (state ^ state >> 29).wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    }
}

/// A cloud of points for each class, stored class by class, so that learning needs the shuffle.
fn write_samples(path: &Path) -> dtype::Result<()> {
    let mut noise = noise(1);
    Writer::<Sample>::create(path)?.write_all((0..2000).map(|id| {
        let class = id as usize / 500;
        let features = std::array::from_fn(|axis| noise() + if axis % CLASSES == class { 1.5 } else { 0.0 });
        Sample { id, features, class: class as u8 }
    }))
}

/// The rows for training and for validation.
fn samples(folder: &Path) -> dtype::Result<(Reader<Sample>, Reader<Sample>)> {
    Dataset::open(folder.join("samples"))?.read::<Sample>()?.split(Sample::FIELDS.id, 0.2, 1)
}

fn augment(batch: Batch<Sample>, seed: u64) -> dtype::Result<(Array2<f32>, Vec<u8>)> {
    let mut noise = noise(seed);
    let features = batch.column(Sample::FIELDS.features).stacked()?.mapv(|value| value + 0.1 * noise());
    Ok((features, batch.column(Sample::FIELDS.class).values().to_vec()))
}

/// Of the cross-entropy of a linear model.
fn gradient(weights: &Array2<f32>, features: &Array2<f32>, classes: &[u8]) -> Array2<f32> {
    let mut errors = features.dot(weights).exp();
    errors /= &errors.sum_axis(Axis(1)).insert_axis(Axis(1));
    classes.iter().enumerate().for_each(|(row, class)| errors[[row, usize::from(*class)]] -= 1.0);
    features.t().dot(&errors) / classes.len() as f32
}

fn matrix(values: Vec<f32>) -> Result<Array2<f32>> {
    Ok(Array2::from_shape_vec((FEATURES, CLASSES), values)?)
}

fn all_reduce(gradient: &Array2<f32>) -> Result<Array2<f32>> {
    println!("{}", serde_json::to_string(&Vec::from_iter(gradient))?);
    matrix(serde_json::from_str(&stdin().lines().next().ok_or("the launcher is gone")??)?)
}

fn checkpoint_path(run: &Path, step: u64, rank: usize) -> PathBuf {
    run.join(format!("step-{step}-rank-{rank}.json"))
}

/// One rank's part of a run, from the checkpoint of `step` on.
fn train(run: &Path, rank: usize, mut step: u64) -> Result<()> {
    let (mut weights, mut position) = (Array2::zeros((FEATURES, CLASSES)), None);
    if step > 0 {
        let checkpoint: Checkpoint = serde_json::from_slice(&fs::read(checkpoint_path(run, step, rank))?)?;
        (weights, position) = (matrix(checkpoint.weights)?, Some(checkpoint.position));
    }
    let reader = samples(&run.join(".."))?.0.shuffle(7).shard(rank, WORLD);
    for epoch in position.as_ref().map_or(0, Position::epoch)..EPOCHS {
        let mut batches = reader.epoch(epoch).batches(32).par_map(augment);
        if let Some(position) = position.take() {
            batches = batches.resume(&position)?;
        }
        while let Some(batch) = batches.next() {
            let (features, classes) = batch?;
            let mean = all_reduce(&gradient(&weights, &features, &classes))?;
            weights.scaled_add(-0.2, &mean);
            step += 1;
            if step.is_multiple_of(CHECKPOINT_EVERY) {
                let checkpoint =
                    Checkpoint { weights: weights.iter().copied().collect(), position: batches.position() };
                // Renamed, so that a checkpoint is whole or absent.
                let draft = run.join(format!("draft-{rank}"));
                fs::write(&draft, serde_json::to_vec(&checkpoint)?)?;
                fs::rename(draft, checkpoint_path(run, step, rank))?;
            }
        }
    }
    Ok(dtype::npy::save(run.join(format!("weights-{rank}.npy")), &weights)?)
}

/// Runs the ranks from the latest checkpoint that all of them have, to the end or until `kill_at`.
fn launch(run: &Path, kill_at: Option<u64>) -> Result<()> {
    fs::create_dir_all(run)?;
    let is_saved = |step: &u64| (0..WORLD).all(|rank| checkpoint_path(run, *step, rank).exists());
    let mut step = (1..).map(|count| count * CHECKPOINT_EVERY).take_while(is_saved).last().unwrap_or(0);
    println!("starting at step {step}");
    let mut ranks = Vec::new();
    for rank in 0..WORLD {
        let mut command = Command::new(env::current_exe()?);
        command.arg(run).args([rank.to_string(), step.to_string()]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        ranks.push((BufReader::new(process.stdout.take().ok_or("no pipe")?).lines(), process));
    }
    while let Some(lines) = ranks.iter_mut().map(|(lines, _)| lines.next()).collect::<Option<Vec<_>>>() {
        if kill_at == Some(step) {
            for (_, process) in &mut ranks {
                process.kill()?;
                println!("at step {step}, a rank ended with {}", process.wait()?);
            }
            return Ok(());
        }
        let mut mean = Array2::zeros((FEATURES, CLASSES));
        for line in lines {
            mean.scaled_add(1.0 / WORLD as f32, &matrix(serde_json::from_str(&line?)?)?);
        }
        for (_, process) in &mut ranks {
            let pipe = process.stdin.as_mut().ok_or("no pipe")?;
            writeln!(pipe, "{}", serde_json::to_string(&Vec::from_iter(&mean))?)?;
        }
        step += 1;
    }
    for (_, process) in &mut ranks {
        assert!(process.wait()?.success(), "a rank failed");
    }
    println!("finished at step {step}");
    Ok(())
}

fn accuracy(weights: &Array2<f32>, validation: &Reader<Sample>) -> Result<f64> {
    let mut right = 0;
    for batch in validation.batches(256) {
        let batch = batch?;
        let scores = batch.column(Sample::FIELDS.features).stacked()?.dot(weights);
        for (scores, class) in scores.outer_iter().zip(batch.column(Sample::FIELDS.class).values()) {
            right += usize::from(scores.iter().all(|score| *score <= scores[usize::from(*class)]));
        }
    }
    Ok(right as f64 / validation.len() as f64)
}

fn main() -> Result<()> {
    if let [_, run, rank, step] = &env::args().collect::<Vec<_>>()[..] {
        return train(Path::new(run), rank.parse()?, step.parse()?);
    }
    let folder = tempfile::tempdir()?;
    write_samples(&folder.path().join("samples"))?;
    let [unbroken, broken] = ["unbroken", "broken"].map(|run| folder.path().join(run));
    launch(&unbroken, None)?;
    launch(&broken, Some(37))?;
    launch(&broken, None)?;

    let weights = |run: &Path| dtype::npy::load::<Array2<f32>>(run.join("weights-0.npy"));
    assert_eq!(weights(&broken)?.mapv(f32::to_bits), weights(&unbroken)?.mapv(f32::to_bits));
    println!("the weights are equal, bit for bit");
    println!("accuracy {:.3}", accuracy(&weights(&broken)?, &samples(folder.path())?.1)?);
    Ok(())
}
