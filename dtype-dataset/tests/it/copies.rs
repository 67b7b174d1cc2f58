//! Images that are copied from batch to writer keep their files.

use dtype::ndarray::Array3;
use dtype::{Preset, Result, Unischema};
use dtype_codec::Encoded;
use dtype_dataset::{Batch, Dataset, Writer};

use crate::files::{read, written};

#[derive(Unischema)]
struct Pixels {
    #[unischema(shape = [_, _, 3], codec = jpeg(quality = 60))]
    photos: Vec<Option<Array3<u8>>>,
}

#[derive(Unischema, Debug, PartialEq, Clone)]
struct Files {
    photos: Vec<Option<Encoded>>,
}

#[test]
fn unchanged_images_keep_their_bytes() -> Result<()> {
    let photo = |seed: usize| Array3::from_shape_fn((16, 24, 3), |(y, x, c)| (y * x * (c + seed) * 37) as u8);
    let row = |id: usize| Pixels { photos: (0..id % 4).map(|n| (n != 1).then(|| photo(id + n))).collect() };
    let source = written(&[&Vec::from_iter((0..12).map(row))]);
    let (reader, files) = (Dataset::open(&source)?.read::<Pixels>()?, read::<Files>(&source)?);
    let encoded = Dataset::open(&source)?.read_with(Pixels::SCHEMA)?;

    let copy = tempfile::tempdir()?;
    let mut writer = Writer::create_with(&copy, Pixels::SCHEMA)?;
    encoded.batches(5).try_for_each(|batch| writer.write_batch(&batch?))?;
    writer.write_batch(&encoded.take_batch([7, 3])?)?;
    writer.write_batch(&encoded.windows(2).batches(2).next().unwrap()?)?;
    writer.write_batch(&reader.take_batch(0..12)?.slice(10..).cast(Preset::HuggingFace)?)?;
    writer.write_batch(&Batch::from_values(Pixels::SCHEMA, [files[6].to_row()])?)?;
    writer.finish()?;
    let expected = (0..12).chain([7, 3, 0, 1, 1, 2, 10, 11, 6]).map(|index| files[index].clone());
    assert_eq!(read::<Files>(&copy)?, Vec::from_iter(expected));
    Ok(())
}
