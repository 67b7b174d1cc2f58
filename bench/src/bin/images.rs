//! Times an image codec: `images FILE OUT [QUALITY]` decodes `FILE`, and encodes its pixels to `OUT`.

use dtype::{Codec, Limits, image};

fn main() -> dtype::Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let file = std::fs::read(&args[1])?;
    let codec = args
        .get(3)
        .map_or(Codec::Png, |quality| Codec::Jpeg { quality: quality.parse().expect("a quality") });

    let decode = || image::pixels(&image::open(&file[..]).unwrap(), &Limits::default()).unwrap();
    dtype_bench::time("decode", decode);
    let pixels = decode();
    let encode = || image::from_pixels(&pixels, codec).unwrap();
    dtype_bench::time("encode", encode);
    Ok(std::fs::write(&args[2], encode().bytes())?)
}
