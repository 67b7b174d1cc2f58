//! CSV. Every row must fit the schema that was inferred.

#![no_main]

use dtype::source::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dtype_fuzz::read_source(bytes, Format::Csv, false).transpose().unwrap();
});
