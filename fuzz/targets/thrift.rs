//! Thrift as a page header, as a page index, and as a footer with the notes in it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    dtype_dataset::parse_header_and_index(bytes);
    let file = [b"PAR1", &[0; 1 << 16][..], bytes, &(bytes.len() as u32).to_le_bytes(), b"PAR1"].concat();
    if let Some((dataset, _file)) = dtype_fuzz::open(&file) {
        let _ = dataset.read_with(dataset.schema());
    }
});
