//! A whole Parquet file. Checksums are off in a fuzz build, so that mutations reach the decoders.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((dataset, _file)) = dtype_fuzz::open(bytes) else { return };
    let Ok(reader) = dataset.read_with(dataset.schema()) else { return };
    let reader = reader.threads(1);
    reader.rows().take(500).take_while(Result::is_ok).for_each(drop);
    let _ = reader.take_batch([reader.len() / 2, 1]);
    reader.shuffle(1).shuffle_window(1 << 16).batches(7).next();
});
