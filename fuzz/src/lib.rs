//! What the targets share.

use dtype_codec::Limits;

/// Low, so that no time goes to inputs that are merely large.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 4 << 20;
    limits
}

/// Opens `bytes` as a Parquet file.
pub fn open(bytes: &[u8]) -> Option<(dtype_dataset::Dataset, tempfile::NamedTempFile)> {
    let file = tempfile::Builder::new().prefix("fuzz").suffix(".parquet").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Some((dtype_dataset::Dataset::open_with(&file, &limits()).ok()?, file))
}
