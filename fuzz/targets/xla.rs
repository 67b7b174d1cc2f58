//! An XLA literal. What decodes must encode to a literal of the same tensor.

#![no_main]

use dtype_codec::xla;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(tensor) = xla::decode_tensor(bytes) else { return };
    let (layout, mut literal) = (Vec::from_iter((0..tensor.shape().len()).rev()), Vec::new());
    xla::encode_tensor(&tensor, &layout, &mut literal).unwrap();
    assert_eq!(xla::decode_tensor(&literal).unwrap(), tensor);
});
