//! An `.npy` file, or an `.npz` read as a row of the schema that it implies.

#![no_main]

use dtype_codec::npy;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let limits = dtype_fuzz::limits();
    if let Ok((field, value)) = npy::decode_value(bytes, &limits) {
        let _ = npy::encode_value(&field, &value, &mut Vec::new());
    }
    if let Ok(schema) = dtype_codec::infer_schema(bytes, &limits)
        && let Ok(row) = dtype_codec::decode_value(&schema, bytes, &limits)
    {
        let _ = dtype_codec::encode_value(&schema, &row, &mut Vec::new());
    }
});
