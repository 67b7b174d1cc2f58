//! Petastorm's pickled schema.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = dtype_dataset::__private::read_schema(bytes);
});
