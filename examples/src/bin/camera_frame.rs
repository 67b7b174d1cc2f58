//! Stores a camera frame with a JPEG and a 16-bit depth map. Give it a path to keep the `.npz`.

use dtype::ndarray::{Array2, Array3};
use dtype::{Cast, Encoded, Unischema};

#[derive(Unischema)]
struct Frame {
    id: i64,
    #[unischema(shape = [h, w, 3], codec = jpeg(quality = 90))]
    image: Array3<u8>,
    /// Millimetres, for each pixel of `image`.
    #[unischema(shape = [h, w], codec = png)]
    depth: Array2<u16>,
}

/// The same row for a program that only passes the photo on, and need not decode it.
#[derive(Unischema)]
struct Photo {
    image: Encoded<Array3<u8>>,
}

fn main() -> dtype::Result<()> {
    let (height, width) = (480, 640);
    let metres =
        Array2::from_shape_fn((height, width), |(y, x)| 12.0 - y as f32 / 50.0 + (x as f32 / 90.0).sin());
    let frame = Frame {
        id: 7,
        image: Array3::from_shape_fn((height, width, 3), |(y, x, channel)| {
            [y / 2, x / 3, 160][channel] as u8
        }),
        // Rounding is asked for by name. A depth past 65.535 m would still be an error.
        depth: (metres * 1000.0).cast_nearest()?,
    };

    let mut bytes = Vec::new();
    dtype::encode(&frame, &mut bytes)?;
    println!("{}\n", Frame::SCHEMA);
    println!("{} bytes of pixels became {} bytes.", frame.image.len() + 2 * frame.depth.len(), bytes.len());

    let read: Frame = dtype::decode(&bytes)?;
    assert_eq!(read.depth, frame.depth);
    let worst =
        read.image.iter().zip(&frame.image).map(|(read, written)| read.abs_diff(*written)).fold(0, u8::max);
    println!("The depths are exact, and no colour is off by more than {worst}.");

    let Photo { image } = dtype::decode(&bytes)?;
    println!("Left encoded, the image is {image:?}.");

    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, bytes)?;
    }
    Ok(())
}
