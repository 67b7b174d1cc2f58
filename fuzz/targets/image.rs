//! An image file of any format. What decodes must have the size that its header gives.

#![no_main]

use dtype::{Codec, DType, Field, image};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = image::open(bytes) else { return };
    if let Ok(pixels) = image::pixels(&file, &dtype_fuzz::limits()) {
        assert_eq!(pixels.shape()[..2], [file.header().height, file.header().width]);
    }
    let indices =
        Field::tensor("", DType::U8, "[_, _]".parse().unwrap()).with_codec(Codec::Image).with_upright(true);
    let _ = dtype_codec::decode_field(&indices, bytes, &dtype_fuzz::limits());
});
