//! `peers/test_images.py` compares the pixels with OpenCV's and Pillow's.

use dtype::codec::raw::Buffer;
use dtype::ndarray::{Array2, Array3, ArrayD, array, s};
use dtype::{Codec, DType, ErrorKind, Field, Schema, Tensor, Unischema, Value};
use dtype_codec::{Encoded, Limits, decode, decode_with, encode, encode_value, image};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const JPEG: Codec = Codec::Jpeg { quality: 95 };

#[derive(Unischema, Debug, PartialEq)]
struct AnyFile {
    photo: Encoded,
}

#[derive(Unischema, Debug, PartialEq)]
struct Rgb {
    #[unischema(shape = [_, _, 3], codec = image)]
    photo: Array3<u8>,
}

fn ramp(channels: usize) -> Array3<u8> {
    Array3::from_shape_fn((20, 30, channels), |(y, x, channel)| (y * 2 + x + channel * 40) as u8)
}

fn file(pixels: &Array3<u8>, codec: Codec) -> Vec<u8> {
    image::from_pixels(&Tensor::from_view(pixels.view()), codec).unwrap().bytes().to_vec()
}

fn row_of(file: Vec<u8>) -> Vec<u8> {
    let mut row = Vec::new();
    encode(&AnyFile { photo: Encoded::new(file).unwrap() }, &mut row).unwrap();
    row
}

/// A small JPEG whose header claims 8,000 by 8,000 pixels, which are 192 MB.
fn jpeg_bomb() -> Vec<u8> {
    let mut bomb = file(&ramp(3), JPEG);
    let frame = bomb.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bomb[frame + 5..frame + 9].copy_from_slice([8000u16.to_be_bytes(); 2].as_flattened());
    bomb
}

#[test]
fn a_row_keeps_its_images_in_any_memory_order() {
    #[derive(Unischema, Debug)]
    struct Frame {
        #[unischema(shape = [h, w, 3], codec = jpeg(quality = 95))]
        photo: Array3<u8>,
        #[unischema(shape = [h, w], codec = png)]
        depth: Array2<u16>,
    }
    let frame = Frame {
        photo: ramp(3).slice_move(s![..;-1, .., ..]),
        depth: Array2::from_shape_fn((30, 20), |(x, y)| (x * 2000 + y) as u16).reversed_axes(),
    };
    let mut row = Vec::new();
    encode(&frame, &mut row).unwrap();
    let read: Frame = decode(&row).unwrap();
    assert_eq!(read.depth, frame.depth);
    assert_eq!(read.photo.shape(), frame.photo.shape());
    assert!(read.photo.iter().zip(&frame.photo).all(|(read, written)| read.abs_diff(*written) <= 4));
}

#[test]
fn pixels_of_another_dtype_are_never_clipped_or_rounded() {
    let field = Field::tensor("mask", DType::U8, "[_, _]".parse().unwrap()).with_codec(Codec::Png);
    let schema = Schema::new("Row", [field]).unwrap();
    for (pixels, found) in [(array![[300, -1]].into(), "int32"), (array![[0.5f32, 2.75]].into(), "float32")] {
        let mut row = Vec::new();
        let error = encode_value(&schema, &Value::Struct(vec![pixels]), &mut row).unwrap_err();
        assert_eq!(error.to_string(), format!("`mask`: expected uint8[_, _], found {found}[1, 2]"));
        assert!(row.is_empty());
    }
}

#[test]
fn pixels_that_a_codec_cannot_hold_are_refused() {
    let refused =
        |pixels: Array3<u8>, codec| image::from_pixels(&Tensor::from_view(pixels.view()), codec).is_err();
    assert!(refused(ramp(4), JPEG) && refused(ramp(5), Codec::Png) && refused(ramp(3), Codec::Npy));
    assert!(refused(Array3::zeros((0, 4, 3)), Codec::Png) && refused(Array3::zeros((1, 65_501, 3)), JPEG));
}

#[test]
fn a_bomb_is_refused_from_its_header() {
    #[derive(Unischema, Debug)]
    struct Thumbnail {
        #[unischema(shape = [32, 32, 3], codec = jpeg(quality = 90))]
        photo: Array3<u8>,
    }
    let row = row_of(jpeg_bomb());
    let error = decode::<Thumbnail>(&row).unwrap_err();
    assert_eq!(error.to_string(), "`photo`: expected uint8[32, 32, 3], found uint8[8000, 8000, 3]");

    let mut limits = Limits::default();
    limits.max_decoded_bytes = 16_000_000;
    let error = decode_with::<Rgb>(&row, &limits).unwrap_err();
    assert_eq!((error.kind(), error.path().to_string().as_str()), (ErrorKind::Limit, "photo"));
    assert!(error.message().contains("192000000 bytes"), "{error}");

    let error = decode::<Rgb>(&row).unwrap_err();
    assert!(error.message().contains("cannot fit in the file's"), "{error}");
}

#[test]
fn the_best_compressed_images_are_not_taken_for_bombs() {
    let black = Array3::zeros((600, 800, 3));
    for codec in [Codec::Png, JPEG] {
        assert_eq!(decode::<Rgb>(&row_of(file(&black, codec))).unwrap().photo, black);
    }
}

#[test]
fn grey_and_alpha_enter_an_rgb_field_only_by_name() {
    #[derive(Unischema, Debug)]
    struct Converted {
        #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
        photo: Array3<u8>,
    }
    let grey = ramp(1).broadcast((20, 30, 3)).unwrap().to_owned();
    for (channels, expected) in [(1, &grey), (2, &grey), (4, &ramp(3))] {
        let row = row_of(file(&ramp(channels), Codec::Png));
        let error = decode::<Rgb>(&row).unwrap_err();
        assert!(error.kind() == ErrorKind::Shape && error.message().contains("convert = rgb"), "{error}");
        assert_eq!(&decode::<Converted>(&row).unwrap().photo, expected);
    }
}

#[test]
fn an_encoded_file_is_kept_byte_for_byte() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Album {
        #[unischema(shape = [_, _, 3], codec = jpeg(quality = 10))]
        photos: Vec<Option<Encoded<Array3<u8>>>>,
    }
    let album = |file| Album { photos: vec![None, Some(Encoded::new(file).unwrap())] };
    let (with_trailer, mut row) = ([file(&ramp(3), JPEG), b"trailer".into()].concat(), Vec::new());
    encode(&album(with_trailer.clone()), &mut row).unwrap();
    let photo = decode::<Album>(&row).unwrap().photos.pop().flatten().unwrap();
    assert_eq!((photo.bytes(), photo.shape()), (&*with_trailer, &[20, 30, 3][..]));

    for (unfit, kind) in
        [(file(&ramp(1), JPEG), ErrorKind::Shape), (file(&ramp(3), Codec::Png), ErrorKind::DType)]
    {
        let error = encode(&album(unfit), &mut row).unwrap_err();
        assert_eq!((error.kind(), error.path().to_string().as_str()), (kind, "photos[1]"));
    }
}

#[test]
fn an_encoded_file_must_fit_its_type() {
    let (grey, rgb) = (file(&ramp(1), Codec::Png), file(&ramp(3), Codec::Png));
    assert_eq!(Encoded::<Array2<u8>>::new(&*grey).unwrap().decode().unwrap(), ramp(1).slice(s![.., .., 0]));
    assert_eq!(Encoded::<Array3<u8>>::new(&*grey).unwrap().decode().unwrap(), ramp(1));
    assert_eq!(Encoded::<ArrayD<u8>>::new(&*rgb).unwrap().decode().unwrap(), ramp(3).into_dyn());
    assert_eq!(Encoded::<Array2<u8>>::new(&*rgb).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(Encoded::<Array3<u16>>::new(&*rgb).unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(Encoded::<Array3<u8>>::open("absent.png").unwrap_err().file(), Some("absent.png"));
}

#[test]
fn a_cut_file_is_refused_and_adds_nothing_to_a_batch() {
    for codec in [Codec::Png, JPEG] {
        let whole = file(&ramp(3), codec);
        let header = dtype_codec::image::header(&whole).unwrap();
        let mut batch = Buffer::from(vec![7]);
        let mut append = |bytes: &[u8]| {
            dtype_codec::cell::decode_image_into(
                bytes,
                &header,
                &[20, 30, 3],
                false,
                &Limits::default(),
                &mut batch,
            )
        };
        // A JPEG needs no end marker.
        for len in 0..whole.len() - if codec == JPEG { 2 } else { 0 } {
            assert_eq!(image::open(&whole[..len]).unwrap_err().kind(), ErrorKind::Format);
            assert_eq!(append(&whole[..len]).unwrap_err().kind(), ErrorKind::Format);
        }
        let with_a_hole = [&whole[..whole.len() - 60], &whole[whole.len() - 12..]].concat();
        assert_eq!(append(&with_a_hole).unwrap_err().kind(), ErrorKind::Format);
        append(&whole).unwrap();
        assert_eq!((batch.bytes()[0], batch.bytes().len()), (7, 1 + 20 * 30 * 3));
    }
}

#[test]
fn a_palette_of_broken_colours_is_refused() {
    let chunk = |named: &[u8]| {
        [&(named.len() as u32 - 4).to_be_bytes(), named, &crc32fast::hash(named).to_be_bytes()].concat()
    };
    let pixels = |palette: &[u8]| {
        let data = [&b"IDAT"[..], &miniz_oxide::deflate::compress_to_vec_zlib(&[0, 0], 1)].concat();
        let chunks = [b"IHDR\0\0\0\x01\0\0\0\x01\x08\x03\0\0\0", palette, &data, b"IEND"].map(chunk).concat();
        image::pixels(&image::open([&b"\x89PNG\r\n\x1a\n"[..], &chunks].concat())?, &Limits::default())
    };
    assert_eq!(pixels(b"PLTEabc").unwrap().bytes().unwrap(), b"abc");
    assert!(pixels(b"PLTEabcd").unwrap_err().message().contains("palette"));
}

#[test]
fn a_sequential_jpeg_needs_a_scan_for_each_component() {
    // Three scans of one grey image make a file of three components.
    let grey = file(&ramp(1), JPEG);
    let find = |marker| grey.windows(2).position(|window| window == [0xff, marker]).unwrap();
    let (frame, scan) = (find(0xc0), find(0xda));
    let pixels = |ids: &[u8]| {
        let mut file = [
            &grey[..frame + 3],
            &[17],
            &grey[frame + 4..frame + 9],
            &[3, 1, 17, 0, 2, 17, 0, 3, 17, 0],
            &grey[frame + 13..scan],
        ]
        .concat();
        ids.iter().for_each(|id| {
            file.extend([&grey[scan..scan + 5], &[*id], &grey[scan + 6..grey.len() - 2]].concat())
        });
        image::pixels(&image::open([file, vec![0xff, 0xd9]].concat())?, &Limits::default())
    };
    assert_eq!(pixels(&[1, 2, 3]).unwrap().shape(), [20, 30, 3]);
    for ids in [&[1][..], &[1, 2], &[1, 2, 2]] {
        assert!(pixels(ids).unwrap_err().message().contains("lacks some of its scans"), "{ids:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn png_keeps_any_runs_and_literals(
        runs in prop::collection::vec((any::<u8>(), prop_oneof![8 => 1..4usize, 1 => 1..800usize]), 1..200),
        (width, channels, is_wide) in (1..300usize, 1..5usize, any::<bool>()),
    ) {
        let (dtype, size) = if is_wide { (DType::U16, 2) } else { (DType::U8, 1) };
        let mut bytes: Vec<u8> = runs.into_iter().flat_map(|(byte, len)| vec![byte; len]).collect();
        let height = bytes.len().div_ceil(width * channels * size);
        bytes.resize(height * width * channels * size, 0);
        let pixels = Tensor::from_bytes(dtype, &[height, width, channels], &bytes)?;
        let read = image::pixels(&image::from_pixels(&pixels, Codec::Png)?, &Limits::default())?;
        prop_assert_eq!(read.bytes(), pixels.bytes());
    }
}

#[test]
fn a_png_is_refused_if_only_the_sum_of_its_pixels_is_wrong() {
    let pixels = Value::from(ramp(3));
    let mut file =
        image::from_pixels(pixels.as_tensor().unwrap(), Codec::Png).unwrap().into_bytes().into_owned();
    // The last chunk of data ends in that sum, and is followed by its own CRC and the 12 bytes of the end.
    let (name, end) = (file.windows(4).rposition(|name| name == b"IDAT").unwrap(), file.len() - 16);
    file[end - 1] ^= 1;
    let crc = crc32fast::hash(&file[name..end]);
    file[end..][..4].copy_from_slice(&crc.to_be_bytes());
    let error = image::pixels(&image::open(&file[..]).unwrap(), &Limits::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Format, "{error}");
}
