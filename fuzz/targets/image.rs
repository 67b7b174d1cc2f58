//! A PNG or JPEG file. What decodes must have the size that its header gives.

#![no_main]

use dtype_codec::image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = image::open(bytes) else { return };
    if let Ok(pixels) = image::pixels(&file, &dtype_fuzz::limits()) {
        assert_eq!(pixels.shape()[..2], [file.header().height, file.header().width]);
    }
});
