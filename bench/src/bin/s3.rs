//! Writes the embeddings workload to a URL, or times one epoch of it.

use std::time::Instant;

use dtype::{Dataset, Result, Unischema, Writer};

#[derive(Unischema)]
struct Embedding {
    id: i64,
    values: [f32; 768],
}

const ROWS: i64 = 81_920;

/// Random bits, since the server compresses what it can and then inflates 8 MB for each range.
fn embedding(id: i64) -> Embedding {
    let mut state = id as u64;
    let values = std::array::from_fn(|_| {
        state = (state ^ state >> 29).wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1 << 63 | 1);
        f32::from_bits((state >> 32) as u32)
    });
    Embedding { id, values }
}

fn epoch(url: &str, window: Option<usize>) -> Result<u32> {
    let reader = Dataset::open(url)?.read::<Embedding>()?;
    let reader = window.map_or(reader.clone(), |bytes| reader.shuffle(7).shuffle_window(bytes));
    let mut sum = 0u32;
    for batch in reader.batches(64) {
        sum = batch?.column(Embedding::FIELDS.values).values().iter().fold(sum, add);
    }
    Ok(sum)
}

fn add(sum: u32, value: &f32) -> u32 {
    sum.wrapping_add(value.to_bits())
}

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let number = |index: usize| words.get(index).map(|word| word.parse::<usize>().expect("a number"));
    let start = Instant::now();
    let sum = if words[0] == "write" {
        let rows = ROWS / number(2).expect("a number of files") as i64;
        let mut writer = Writer::<Embedding>::create(&words[1])?;
        for first in (0..ROWS).step_by(rows as usize) {
            (first..first + rows).try_for_each(|id| writer.write(&embedding(id)))?;
            writer.commit()?;
        }
        writer.finish().map(|()| None)?
    } else {
        Some(epoch(&words[1], number(2))?)
    };
    dtype_bench::report("seconds", start.elapsed().as_secs_f64());
    dtype_bench::report_peak_memory("peak");
    assert!(
        sum.is_none_or(|sum| sum == (0..ROWS).fold(0, |sum, id| embedding(id).values.iter().fold(sum, add)))
    );
    Ok(())
}
