//! An Arrow file or stream.

#![no_main]

use dtype::source::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = dtype_fuzz::read_source(bytes, Format::Arrow, false);
});
