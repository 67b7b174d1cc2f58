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

/// Infers the schema of `bytes` as a source of rows, and reads some of them. `None` if there is no schema.
pub fn read_source(bytes: &[u8], format: dtype::source::Format, unstack: bool) -> Option<dtype::Result<()>> {
    let file = tempfile::NamedTempFile::with_prefix("fuzz").unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut options = dtype::source::Options::default();
    (options.format, options.unstack, options.limits) = (Some(format), unstack, limits());
    let source = options.open(&file).ok()?;
    Some(source.write_json_lines(&source.schema().ok()?, 500, &mut std::io::sink()))
}
