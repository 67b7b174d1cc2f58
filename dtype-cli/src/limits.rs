//! The options that raise or lower [`Limits`]. Each has the name that an error gives.

use bytesize::ByteSize;
use dtype::Limits;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Limits, such as 800MB or 16GiB")]
pub(crate) struct LimitArgs {
    /// The decoded size of one row, array or page, and the length of a line of JSON
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_decoded_bytes))]
    max_decoded_bytes: ByteSize,
    /// The decoded size of one image
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_image_bytes))]
    max_image_bytes: ByteSize,
    /// The decoded size of another tool's page that is over 64 times its stored size
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_inflated_page_bytes))]
    max_inflated_page_bytes: ByteSize,
    /// The size of a header, schema or footer
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_metadata_bytes))]
    max_metadata_bytes: ByteSize,
}

impl LimitArgs {
    pub(crate) fn get(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_decoded_bytes = self.max_decoded_bytes.0;
        limits.max_image_bytes = self.max_image_bytes.0;
        limits.max_inflated_page_bytes = self.max_inflated_page_bytes.0;
        limits.max_metadata_bytes = self.max_metadata_bytes.0;
        limits
    }
}
