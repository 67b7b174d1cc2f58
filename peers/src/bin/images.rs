//! Reads and writes image files, a job a line:
//!
//! - `decode FILE OUT [rgb]` saves the raw pixels.
//! - `encode RAW OUT DTYPE SHAPE ORDER CODEC`, where `CODEC` is `png` or a JPEG quality.

use dtype::{Codec, Encoded, Limits, image};

fn main() {
    dtype_peers::jobs::answer_lines(|words| match *words {
        ["decode", file, out, ref options @ ..] => {
            let pixels = match options {
                [] => Encoded::<dtype::AnyImage>::open(file)?.decode()?,
                _ => Encoded::<dtype::AnyImage>::open(file)?.decode_rgb(&Limits::default())?,
            };
            dtype_peers::jobs::save_raw(pixels, out)
        }
        ["encode", raw, out, dtype, shape, order, codec] => {
            let bytes = std::fs::read(raw)?;
            let pixels = dtype_peers::jobs::tensor(dtype, shape, order, &bytes)?;
            let codec = codec.parse().map_or(Codec::Png, |quality| Codec::Jpeg { quality });
            std::fs::write(out, image::from_pixels(&pixels, codec)?.bytes())?;
            Ok(String::new())
        }
        _ => panic!("unknown job {words:?}"),
    });
}
