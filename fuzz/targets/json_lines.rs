//! JSON Lines. Every row must fit the schema that was inferred, unless it repeats a key.

#![no_main]

use dtype::source::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(Err(error)) = dtype_fuzz::read_source(bytes, Format::JsonLines, false) {
        assert!(error.message().contains("twice") || error.kind() == dtype::ErrorKind::Limit, "{error}");
    }
});
