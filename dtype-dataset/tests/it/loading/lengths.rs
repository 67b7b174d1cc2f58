//! Packs, and batches of similar length.

use dtype::{DType, PackOptions, Rounding, Scalar, TooLong};

use super::*;

#[derive(Unischema)]
struct Text {
    count: u32,
    #[unischema(shape = [n])]
    tokens: Vec<i32>,
    #[unischema(shape = [n, 2])]
    spans: Vec<[u8; 2]>,
}

fn text(tokens: Vec<i32>) -> Text {
    Text { count: tokens.len() as u32, spans: tokens.iter().map(|token| [*token as u8; 2]).collect(), tokens }
}

fn texts(folder: &TempDir) -> Reader<Text> {
    Dataset::open(folder).unwrap().read().unwrap()
}

/// Lengths from 20 to 2,048 whose logarithms are spread evenly.
fn ordinary_texts() -> TempDir {
    let len = |row: u32| (20. * 102.4f64.powf((f64::from(row) * 0.618_034).fract())) as usize;
    dataset_of((0..6000).map(|row| text(vec![row as i32; len(row)])))
}

fn column<T>(batch: &Batch<T>, name: &str) -> Vec<i32> {
    batch.column_named(name).unwrap().of::<i32>().unwrap().values().to_vec()
}

#[test]
fn whole_rows_fill_98_percent() {
    let folder = ordinary_texts();
    let packs = texts(&folder).pack_with("tokens", 2048, &PackOptions::new().whole(TooLong::Refuse)).unwrap();
    let batches = packs.shuffle(1).shuffle_window(2 << 20).batches(8);
    let segments = Vec::from_iter(batches.flat_map(|batch| column(&batch.unwrap(), "tokens_segments")));
    assert!(segments.iter().filter(|segment| **segment == 0).count() * 50 < segments.len());
}

#[test]
fn grouping_leaves_under_a_tenth_padding_and_the_batches_in_random_order() {
    let folder = ordinary_texts();
    let counts = |reader: Reader<Text>| {
        Vec::from_iter(
            reader.batches(32).map(|batch| batch.unwrap().column(Text::FIELDS.count).values().to_vec()),
        )
    };
    let padding = |batches: &[Vec<u32>]| {
        let padded: u32 = batches.iter().map(|batch| batch.iter().max().unwrap() * batch.len() as u32).sum();
        1. - f64::from(batches.concat().iter().sum::<u32>()) / f64::from(padded)
    };
    let shuffled = texts(&folder).shuffle(1).shard(1, 2);
    let grouped = counts(shuffled.group_by_length(Text::FIELDS.tokens).unwrap());
    assert!(padding(&grouped) < 0.1 && padding(&counts(shuffled.clone())) > 0.7);
    let rises = grouped.windows(2).filter(|pair| pair[0][0] < pair[1][0]).count();
    assert!((grouped.len() * 4 / 10..grouped.len() * 6 / 10).contains(&rises));
    assert_eq!(counts(shuffled.group_by_length("count").unwrap()), grouped);
}

#[test]
fn fields_of_the_same_axis_are_packed_along_and_padded_as_told() {
    let folder = dataset_of([vec![1, 2, 3], vec![], vec![4, 5]].map(text));
    let options = PackOptions::new().pad("tokens", Scalar::new(-100)).lengths("count");
    let batch = texts(&folder).pack_with("tokens", 4, &options).unwrap().batches(2).next().unwrap().unwrap();
    let names = Vec::from_iter(batch.schema().fields().iter().map(|field| field.name()));
    assert_eq!(names, ["tokens", "spans", "tokens_segments", "tokens_positions"]);
    assert_eq!(column(&batch, "tokens"), [1, 2, 3, 4, 5, -100, -100, -100]);
    assert_eq!(column(&batch, "tokens_positions"), [0, 1, 2, 0, 0, 0, 0, 0]);
    assert_eq!(
        batch.column_named("spans").unwrap().bytes(),
        [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 0, 0, 0, 0, 0, 0]
    );
}

#[test]
fn a_wrong_length_loses_no_token() {
    let packs = |count| {
        let folder = dataset_of([text(vec![1]), Text { count, ..text(vec![2, 3]) }]);
        let packs = texts(&folder).pack_with("tokens", 4, &PackOptions::new().lengths("count")).unwrap();
        packs.batches(1).next().unwrap().map(|batch| column(&batch, "tokens"))
    };
    assert_refused(packs(1), "row 1, `tokens`: expected 1 tokens, which is the row's length, found 2");
    assert_eq!(packs(0).unwrap(), [1, 2, 3, 0]);
}

#[test]
fn a_bad_row_becomes_padding() {
    let folder = dataset_of([vec![1], vec![2, 300], vec![4]].map(text));
    let narrow =
        texts(&folder).cast_field("tokens", DType::I8, Rounding::Exact).unwrap().pack("tokens", 4).unwrap();
    assert_refused(narrow.batches(1).next().unwrap(), "row 1, `tokens");
    let mut batches = narrow.skip_bad_rows(1).batches(1);
    assert_eq!(batches.next().unwrap().unwrap().column_named("tokens").unwrap().bytes(), [1, 4, 0, 0]);
    assert_eq!(batches.bad_rows()[0].row(), Some(1));
}

#[test]
fn what_makes_no_sense_is_refused() {
    let folder = dataset_of([vec![1], vec![2, 3, 4]].map(text));
    let (rows, whole) = (texts(&folder), PackOptions::new().whole(TooLong::Refuse));
    let packs = rows.pack("tokens", 2).unwrap();
    assert_refused(
        rows.pack_with("tokens", 2, &whole).unwrap().batches(1).check_settings(),
        "row 1, `tokens`: expected at most 2 tokens",
    );
    assert_refused(rows.pack("count", 2), "one axis of tokens");
    assert_refused(rows.pack("tokens", 0), "packs of 1 to");
    assert_refused(rows.offsets([("count", [0])]).unwrap().pack("tokens", 2), "cannot be packed");
    assert_refused(packs.pack("tokens", 2), "cannot be packed");
    assert_refused(packs.group_by_length("tokens"), "nothing to group by");
    assert_refused(packs.filter("count", |_| true), "before `pack`");
    assert_refused(
        dtype::mix([(&packs, 1.), (&rows.select(["tokens"]).unwrap(), 1.)], None),
        "pack all sources",
    );
}
