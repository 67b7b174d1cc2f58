//! Times an epoch whose work only waits: `threads map|store ELEMENTS BATCH ORDER`. Each thread gets as many rows, so
//! 32 threads read 16 times what 2 do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dtype::object_store::memory::InMemory;
use dtype::object_store::throttle::{ThrottleConfig, ThrottledStore};
use dtype::{DType, Field, Mode, Network, ReadOptions, Result, Schema, Value, WriteOptions};

const BYTES_PER_THREAD: usize = 64 << 20;
/// What one thread waits in all. It is long beside the copying, which has only this machine's cores.
const WAIT: Duration = Duration::from_secs(6);

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [elements, batch] = [1, 2].map(|index| words[index].parse::<usize>().expect("a number"));
    let schema = Schema::new("Row", [Field::tensor("x", DType::F32, [elements].into_iter().collect())])?;
    let values = Vec::from_iter((0..elements).map(|index| (index as f32).sin()));
    let (row, rows_per_thread) =
        (Value::Struct(vec![dtype::ndarray::aview1(&values).into()]), BYTES_PER_THREAD / (4 * elements));
    for threads in [2, 32] {
        let store = Arc::new(ThrottledStore::new(InMemory::new(), ThrottleConfig::default()));
        let (network, folder) = (Network::new().client(store.clone()), tempfile::tempdir()?);
        let location =
            if words[0] == "store" { "memory://bucket/rows".into() } else { folder.path().join("rows") };
        let writer = WriteOptions::new().network(network.clone()).durable(false).open_with(
            &location,
            Mode::Create,
            &schema,
        )?;
        writer.write_all(std::iter::repeat_n(&row, threads * rows_per_thread))?;
        let reader = ReadOptions::new().network(network).open(location)?.read_all()?.threads(threads);
        let batches = if words[3] == "shuffled" {
            reader.shuffle(7).shuffle_window(threads * (8 << 20))
        } else {
            reader
        }
        .batches(batch);
        store.config_mut(|config| config.wait_get_per_byte = WAIT / BYTES_PER_THREAD as u32);
        let start = Instant::now();
        let rows = if words[0] == "store" {
            batches.map(|batch| Ok(batch?.len())).sum::<Result<usize>>()?
        } else {
            let wait = WAIT / (rows_per_thread / batch) as u32;
            let sleep = move |batch: dtype::Batch<_>, _| {
                std::thread::sleep(wait);
                Ok::<_, dtype::Error>(batch.len())
            };
            batches.par_map(sleep).sum::<Result<usize>>()?
        };
        assert_eq!(rows, threads * rows_per_thread);
        dtype_bench::report(&threads.to_string(), start.elapsed().as_secs_f64());
    }
    Ok(())
}
