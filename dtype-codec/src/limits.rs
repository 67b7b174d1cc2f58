//! How much a file may make us allocate.

use dtype_core::{Result, err};

/// Bounds on what a few bytes of input may expand to. An uncompressed array in an `.npy` has no bound.
///
/// ```
/// use dtype::{Codec, ErrorKind, Tensor, image, ndarray::Array2};
///
/// let blank = image::from_pixels(&Tensor::from_view(Array2::<u8>::zeros((1000, 1000)).view()), Codec::Png);
/// let mut limits = dtype::Limits::default();
/// limits.max_image_bytes = 1 << 16;
/// # if cfg!(feature = "image") {
/// assert_eq!(image::pixels(&blank?, &limits).unwrap_err().kind(), ErrorKind::Limit);
/// # }
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The decoded size of one row, compressed array, image or Parquet page. Default: 4 GiB.
    pub max_decoded_bytes: u64,
    /// The decoded size of one image. Default: 512 MiB, which is 178 megapixels of RGB.
    pub max_image_bytes: u64,
    /// The decoded size of another tool's Parquet page that is over 64 times its stored size.
    /// Default: 256 MiB.
    pub max_inflated_page_bytes: u64,
    /// The size of an `.npy` header, a schema or a Parquet footer. Default: 256 MiB.
    pub max_metadata_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_decoded_bytes: 4 << 30,
            max_image_bytes: 512 << 20,
            max_inflated_page_bytes: 256 << 20,
            max_metadata_bytes: 256 << 20,
        }
    }
}

impl Limits {
    /// Fails if `what`, such as "the page", decodes to more than the limit.
    #[inline]
    pub fn check_decoded(&self, what: &str, bytes: u64) -> Result<()> {
        check(what, bytes, "max_decoded_bytes", self.max_decoded_bytes)
    }

    /// Fails if `what` grows too much from its `stored` size in another tool's Parquet.
    pub fn check_inflated(&self, what: &str, stored: u64, decoded: u64) -> Result<()> {
        if decoded / 64 > stored {
            check(what, decoded, "max_inflated_page_bytes", self.max_inflated_page_bytes)?;
        }
        self.check_decoded(what, decoded)
    }

    /// Fails if an image of this many decoded bytes is past a limit.
    pub fn check_image(&self, bytes: u64) -> Result<()> {
        self.check_decoded("the image", bytes)?;
        check("the image", bytes, "max_image_bytes", self.max_image_bytes)
    }

    /// Fails if `what`, such as "the footer", is larger than the limit for metadata.
    #[inline]
    pub fn check_metadata(&self, what: &str, bytes: u64) -> Result<()> {
        check(what, bytes, "max_metadata_bytes", self.max_metadata_bytes)
    }
}

#[inline]
fn check(what: &str, bytes: u64, name: &str, limit: u64) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(err!(Limit, "{what} needs {bytes} bytes, past the limit `{name}` of {limit}"))
}
