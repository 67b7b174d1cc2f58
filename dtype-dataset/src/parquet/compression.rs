//! Compression of pages.

use std::cell::RefCell;
use std::io::Read;

use dtype_core::raw::memory::scratch_slice;
use dtype_core::{Result, err};
pub(crate) use parquet::basic::CompressionCodec as PageCodec;

use super::{damaged, take, take_u32};

thread_local! {
    // Setting up a context costs as much as a small page.
    static ZSTD_IN: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    static ZSTD_OUT: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
}

/// The `len` bytes that `stored` decompresses to.
pub(crate) fn decompress<'a>(
    codec: PageCodec,
    stored: &'a [u8],
    len: usize,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    if codec == PageCodec::UNCOMPRESSED || len == 0 {
        return stored.get(..len).ok_or_else(|| damaged("a page is shorter than it claims"));
    }
    let out = scratch_slice(scratch, len)?;
    let written = match codec {
        PageCodec::SNAPPY => snap::raw::Decoder::new().decompress(stored, out).ok(),
        PageCodec::ZSTD => ZSTD_IN.with_borrow_mut(|context| context.decompress_to_buffer(stored, out).ok()),
        PageCodec::GZIP => match libdeflater::Decompressor::new().gzip_decompress(stored, out) {
            // libdeflate stops after one member, and a page may hold several.
            Ok(first) if first < len => read_whole(flate2::bufread::MultiGzDecoder::new(stored), out),
            written => written.ok(),
        },
        // `0x11` marks Large Window Brotli, which is not standard and can demand a window of 1 GiB.
        PageCodec::BROTLI if stored.first() == Some(&0x11) => None,
        PageCodec::BROTLI => read_whole(brotli_decompressor::Decompressor::new(stored, 1 << 16), out),
        PageCodec::LZ4_RAW => lz4_flex::block::decompress_into(stored, out).ok(),
        // Writers disagree on whether this codec has Hadoop's framing.
        PageCodec::LZ4 => {
            hadoop_lz4(stored, out).or_else(|| lz4_flex::block::decompress_into(stored, out).ok())
        }
        _ => {
            return Err(err!(Unsupported, "pages compressed with {codec:?} cannot be read"));
        }
    };
    if written == Some(len) {
        Ok(out)
    } else {
        Err(damaged(format_args!("a {codec:?} page does not decompress")))
    }
}

/// Fills `out`, then reads once more so that the stream's checksum is verified and excess bytes are noticed.
fn read_whole(mut stream: impl Read, out: &mut [u8]) -> Option<usize> {
    stream.read_exact(out).ok()?;
    Some(out.len() + stream.read(&mut [0]).ok()?)
}

/// Hadoop's LZ4 framing: each block has its uncompressed size, then one or more length-prefixed chunks.
fn hadoop_lz4(mut stored: &[u8], out: &mut [u8]) -> Option<usize> {
    let size = |stored: &mut &[u8]| take_u32(stored).ok().map(|size| size.swap_bytes() as usize);
    let mut written = 0;
    while written < out.len() {
        let end = written + size(&mut stored)?;
        while written < end {
            let chunk = size(&mut stored).and_then(|len| take(&mut stored, len).ok())?;
            written += lz4_flex::block::decompress_into(chunk, out.get_mut(written..end)?).ok()?;
        }
    }
    Some(written)
}

/// How a column chunk is compressed when we write it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compressor {
    None,
    Snappy,
    Zstd(i32),
}

impl Compressor {
    pub(crate) fn codec(self) -> PageCodec {
        match self {
            Self::None => PageCodec::UNCOMPRESSED,
            Self::Snappy => PageCodec::SNAPPY,
            Self::Zstd(_) => PageCodec::ZSTD,
        }
    }

    /// Compresses `bytes` from `start` on, in place.
    pub(crate) fn compress(self, bytes: &mut Vec<u8>, start: usize, scratch: &mut Vec<u8>) -> Result<()> {
        let plain = &bytes[start..];
        let len = match self {
            Self::None => return Ok(()),
            Self::Snappy => {
                let out = scratch_slice(scratch, snap::raw::max_compress_len(plain.len()))?;
                snap::raw::Encoder::new().compress(plain, out).map_err(std::io::Error::from)?
            }
            Self::Zstd(level) => {
                let out = scratch_slice(scratch, zstd::compress_bound(plain.len()))?;
                ZSTD_OUT.with_borrow_mut(|context| {
                    context.set_compression_level(level)?;
                    context.compress_to_buffer(plain, out)
                })?
            }
        };
        bytes.truncate(start);
        bytes.extend_from_slice(&scratch[..len]);
        Ok(())
    }
}
