//! A tar shard.

#![no_main]

use dtype::source::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = dtype_fuzz::read_source(bytes, Format::WebDataset, false);
});
