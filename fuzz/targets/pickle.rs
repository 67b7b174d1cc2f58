//! Petastorm's pickled schema.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = dtype_dataset::petastorm::read_schema(bytes);
});
