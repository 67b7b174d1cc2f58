//! A shuffle that copies rows of fixed size straight into their batches, in memory that earlier epochs have used.

use dtype::{Result, Unischema};
use dtype_dataset::{Batch, Dataset};

use super::{batch_ids, dataset_of};

#[derive(Unischema, Debug, PartialEq)]
struct Sample {
    id: i64,
    note: Option<String>,
    flag: bool,
    odd: [u8; 3],
    short: Option<[i16; 21]>,
    long: Option<[u8; 333]>,
}

fn sample(id: i64) -> Sample {
    Sample {
        id,
        note: (id % 4 > 0).then(|| id.to_string()),
        flag: id % 7 == 0,
        odd: [id as u8, 1, 2],
        short: (id % 3 > 0).then_some([id as i16; 21]),
        long: (id % 5 > 0).then(|| std::array::from_fn(|index| (id + index as i64) as u8)),
    }
}

#[test]
fn every_row_keeps_its_values_in_the_order_that_gathering_gives() -> Result<()> {
    let folder = dataset_of((0..6000).map(sample));
    let samples = Dataset::open(&folder)?.read::<Sample>()?;
    for (window, size, skipped, world) in
        [(1 << 28, 64, 0, 1), (1 << 21, 64, 0, 1), (1 << 21, 7, 300, 2), (1 << 19, 2500, 1, 1)]
    {
        let batches =
            || samples.shuffle(7).shuffle_window(window).shard(0, world).batches(size).after(skipped);
        // With a function to run on each batch, rows are gathered.
        let gathered = batches().par_map(|batch: Batch<Sample>, _| Ok::<_, dtype::Error>(batch_ids(&batch)));
        let scattered = batches().collect::<Result<Vec<_>>>()?;
        assert_eq!(Vec::from_iter(scattered.iter().map(batch_ids)), gathered.collect::<Result<Vec<_>>>()?);
        for batch in scattered {
            assert_eq!(batch.to_rows()?, Vec::from_iter(batch_ids(&batch).into_iter().map(sample)));
        }
    }
    Ok(())
}
