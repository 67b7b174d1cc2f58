//! Images that are prepared for a model, and rows that are bad.

use std::collections::BTreeMap;

use dtype::image::ImageOps;
use dtype::ndarray::{Array2, Array3};
use dtype::{Dynamic, Position};

use super::*;

#[derive(Unischema)]
struct Photo {
    id: i64,
    #[unischema(shape = [_, _, 3], codec = png)]
    pixels: Array3<u8>,
    mask: Array2<u8>,
}

/// The mask is the first channel. The ids 3 and 20 are too small to crop.
fn photos() -> (TempDir, Reader<Photo>) {
    let photo = |id: i64| {
        let size = if [3, 20].contains(&id) { (4, 4) } else { (10 + id as usize, 30) };
        let mask = Array2::from_shape_fn(size, |(y, x)| (7 * y + x) as u8);
        Photo {
            id,
            pixels: Array3::from_shape_fn((size.0, size.1, 3), |(y, x, channel)| mask[(y, x)] >> channel),
            mask,
        }
    };
    let folder = dataset_of((0..24).map(photo));
    let reader = Dataset::open(&folder).unwrap().read().unwrap();
    (folder, reader)
}

fn by_id(batches: impl Iterator<Item = Result<Batch<Dynamic>>>, name: &str) -> BTreeMap<i64, Vec<u8>> {
    let rows =
        batches.map(Result::unwrap).flat_map(|batch| (0..batch.len()).map(move |row| batch.slice(row..=row)));
    rows.map(|row| (batch_ids(&row)[0], row.column_named(name).unwrap().bytes().to_vec())).collect()
}

#[test]
fn crops_follow_seed_epoch_and_row_and_are_the_same_for_a_mask() {
    let ((_folder, photos), ops) =
        (photos(), ImageOps::new().random_resized_crop(5, 6).flip(0.5).nearest().channels_first());
    let crops =
        photos.prepare_images("pixels", &ops).unwrap().prepare_images("mask", &ops).unwrap().shuffle(1);
    assert_eq!(crops.schema().fields()[1].to_string(), "pixels: uint8[3, 5, 6]");
    let all = by_id(crops.batches(4), "pixels");
    assert!(by_id(crops.batches(7), "mask").iter().all(|(id, mask)| all[id][..30] == *mask));
    assert_ne!(by_id(crops.epoch(1).batches(4), "pixels"), all);
    assert_ne!(by_id(crops.shuffle(2).batches(4), "pixels"), all);

    let mut first = crops.batches(4);
    let mut seen = by_id(first.by_ref().take(2), "pixels");
    let position: Position = first.position();
    (0..3).for_each(|rank| {
        seen.extend(by_id(crops.shard(rank, 3).batches(2).resume(&position).unwrap(), "pixels"))
    });
    assert_eq!(seen, all);
}

#[test]
fn bad_rows_end_an_epoch_unless_they_are_skipped_up_to_a_limit() {
    let (_folder, photos) = photos();
    let crops = photos.prepare_images("pixels", &ImageOps::new().center_crop(8, 8)).unwrap();
    assert_refused(crops.batches(4).next().unwrap(), "row 3, `pixels`: expected at least 8 × 8 pixels");

    let mut batches = crops.skip_bad_rows(2).batches(4);
    assert_eq!(ids(batches.by_ref()).iter().map(Vec::len).collect::<Vec<_>>(), [3, 4, 4, 4, 4, 3]);
    assert_eq!(Vec::from_iter(batches.bad_rows().iter().map(|error| error.row())), [Some(3), Some(20)]);
    assert!(ids(crops.skip_bad_rows(2).batches(1))[3].is_empty());
    assert_eq!(crops.skip_bad_rows(2).rows().map(Result::unwrap).count(), 22);
    assert_refused(crops.skip_bad_rows(1).batches(4).nth(5).unwrap(), "has reached its limit of 1");
}

#[test]
fn a_file_that_cannot_be_read_is_no_bad_row() {
    let (folder, photos) = photos();
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    File::options().write(true).open(file).unwrap().set_len(100).unwrap();
    let mut batches = photos.skip_bad_rows(100).batches(4);
    assert!(batches.next().unwrap().is_err() && batches.bad_rows().is_empty());
}
