//! Filters, splits and windows.

use super::*;

#[test]
fn windows_span_row_groups_and_files() {
    let expected: Vec<_> = (0..198).map(|id| [id, id + 1, id + 2]).collect();
    for folder in in_each_layout(200) {
        let windows = steps(&folder).windows(3);
        assert_eq!(ids(windows.clone()), expected);
        assert_eq!(sorted(ids(windows.shuffle(1))), expected);
        let batch = windows.batches(32).nth(1).unwrap().unwrap();
        let stacked = batch.column(Step::FIELDS.id).stacked().unwrap();
        assert_eq!((stacked.dim(), stacked.row(6).to_vec()), ((32, 3), vec![38, 39, 40]));
    }
}

#[test]
fn filters_take_several_keys_and_combine() {
    let [folder, ..] = in_each_layout(200);
    let key = (Step::FIELDS.episode, Step::FIELDS.id);
    let first = steps(&folder).filter(key, |(episode, id)| episode == 3 && id % 2 == 0).unwrap();
    let mut offered = Vec::new();
    let second = first.filter(Step::FIELDS.id, |id| {
        offered.push(id);
        id > 44
    });
    assert_eq!(ids(second.unwrap().batches(2)), [vec![46, 48], vec![50]]);
    assert_eq!(offered, [40, 42, 44, 46, 48, 50]);
}

#[test]
fn a_partition_without_a_match_is_never_opened() {
    let folder = tempfile::tempdir().unwrap();
    write_plain(&folder.path().join("site=a/0.parquet"), 0..5, 40);
    write_plain(&folder.path().join("site=b/0.parquet"), 5..8, 40);
    let reader = steps(&folder);
    std::fs::remove_dir_all(folder.path().join("site=a")).unwrap();
    let kept = reader.filter("site", |site| site == "b".into()).unwrap();
    assert_eq!(sorted(ids(kept.shuffle(1).batches(9)).concat()), [5, 6, 7]);
}

#[test]
fn a_split_keeps_keys_together_and_stays_as_the_dataset_grows() {
    let folder = dataset_of((0..1300).map(step));
    let sides = || {
        let (training, validation) = steps(&folder).split(Step::FIELDS.episode, 0.25, 3).unwrap();
        [training, validation].map(|side| ids(side.batches(1000)).concat())
    };
    let before = sides();
    assert_eq!(sorted(before.concat()), Vec::from_iter(0..1300));
    assert!(before[1].chunks(13).all(|episode| episode[0] % 13 == 0 && episode[12] == episode[0] + 12));
    append(folder.path(), 1300..13_000, 5000);
    let after = sides();
    assert!(after[0].starts_with(&before[0]) && after[1].starts_with(&before[1]));
    assert!((210..290).contains(&(after[1].len() / 13)));
}

/// A changed split would move rows from users' training data to their validation data.
#[test]
fn the_split_is_pinned_and_ignores_an_integers_width() {
    #[derive(Unischema)]
    struct Keyed {
        id: i64,
        narrow: i8,
        wide: i64,
        name: String,
    }
    let row = |id: i64| Keyed { id, narrow: id as i8 - 10, wide: id - 10, name: format!("user {id}") };
    let folder = dataset_of((0..20).map(row));
    let reader = Dataset::open(&folder).unwrap().read::<Keyed>().unwrap();
    let held_out = |key, fraction| ids(reader.split(key, fraction, 7).unwrap().1.batches(20)).concat();
    assert_eq!(held_out("wide", 0.3), [2, 3, 5, 7, 8, 12, 16, 17]);
    assert_eq!(held_out("name", 0.3), [1, 4, 6, 13, 19]);
    assert_eq!(held_out("narrow", 0.3), held_out("wide", 0.3));
    assert_eq!([0.0, 1.0].map(|fraction| held_out("id", fraction).len()), [0, 20]);
    assert!([-0.1, 1.1, f64::NAN].iter().all(|fraction| reader.split("id", *fraction, 7).is_err()));
}

#[test]
fn a_named_key_reads_a_label_as_text_and_refuses_an_unknown_column() -> dtype::Result<()> {
    #[derive(dtype::Unischema)]
    enum Bird {
        Owl,
        Wren,
    }
    #[derive(dtype::Unischema)]
    struct Sighting {
        bird: Bird,
    }
    let folder = crate::files::written(&[&[Bird::Owl, Bird::Wren, Bird::Owl].map(|bird| Sighting { bird })]);
    let all = dtype_dataset::Dataset::open(&folder)?.read_all()?;
    assert_eq!(all.filter(dtype_dataset::Named::new("bird"), |bird: String| bird == "Owl")?.len(), 2);
    assert!(all.filter(dtype_dataset::Named::new("brid"), |bird: Option<String>| bird.is_none()).is_err());
    Ok(())
}

#[test]
fn a_named_key_sees_the_default_of_a_field_that_the_files_lack() -> Result<()> {
    #[derive(Unischema)]
    struct Dated {
        id: i64,
        #[unischema(default = 2020)]
        year: i64,
    }
    let folder = dataset_of((0..5).map(step));
    let dated = Dataset::open(&folder)?.read::<Dated>()?;
    let year = dtype_dataset::Named::new("year");
    assert_eq!(dated.filter(year, |year: i64| year == 2020)?.len(), 5);
    Ok(())
}

#[test]
fn an_endless_range_is_refused_at_the_first_row_that_is_not_there() {
    let folder = dataset_of((0..5).map(step));
    let reader = steps(&folder);
    for error in [reader.take(0..usize::MAX).unwrap_err(), reader.take_batch(0..).unwrap_err()] {
        assert!(error.to_string().contains("there is no row 5"), "{error}");
    }
}

#[test]
fn windows_keep_lists_texts_and_nulls_with_their_rows() -> Result<()> {
    #[derive(Unischema, Clone, Debug, PartialEq)]
    struct Note {
        id: i64,
        text: Option<String>,
        steps: Vec<Option<Step>>,
        values: Vec<u16>,
    }
    let note = |id: i64| Note {
        id,
        text: (id % 5 > 0).then(|| id.to_string()),
        steps: (0..id % 4).map(|offset| (offset != 1).then(|| step(id + offset))).collect(),
        values: vec![id as u16; id as usize % 3 * 1000],
    };
    // Enough for a shuffle to load several pieces, which some windows span.
    let notes: Vec<_> = (0..600).map(note).collect();
    let folder = dataset_of(notes.clone());
    let windows = Dataset::open(&folder)?.read::<Note>()?.windows(3);
    for windows in [windows.clone(), windows.shuffle(1)] {
        let mut firsts = Vec::new();
        for window in windows {
            let rows = window?.to_rows()?;
            assert_eq!(rows, notes[rows[0].id as usize..][..3]);
            firsts.push(rows[0].id);
        }
        assert_eq!(sorted(firsts), Vec::from_iter(0..598));
    }
    Ok(())
}

#[test]
fn a_keys_side_depends_on_its_value_and_not_on_its_type() {
    use arrow_array::{
        Date32Array, Decimal128Array, Float32Array, Float64Array, StringArray, TimestampNanosecondArray,
        TimestampSecondArray,
    };

    use crate::files::{foreign, shared};

    let held_out = |keys: ArrayRef| {
        let folder = foreign([("id", shared(Int64Array::from_iter_values(0..200))), ("key", keys)]);
        ids(Dataset::open(&folder).unwrap().read_all().unwrap().split("key", 0.3, 5).unwrap().1.batches(200))
    };
    let keys = || (-100..100).map(|key| (key != 3).then_some(key));
    let integers = held_out(shared(Int64Array::from_iter(keys())));
    for same in [
        shared(Float64Array::from_iter(keys().map(|key| key.map(|key| key as f64)))),
        shared(Float32Array::from_iter_values(keys().map(|key| key.map_or(f32::NAN, |key| key as f32)))),
        shared(StringArray::from_iter(keys().map(|key| key.map(|key| key.to_string())))),
        shared(StringArray::from_iter(keys().map(|key| key.map(|key| format!("{key}.0"))))),
        shared(
            Decimal128Array::from_iter(keys().map(|key| key.map(|key| i128::from(key) * 100)))
                .with_precision_and_scale(9, 2)
                .unwrap(),
        ),
    ] {
        assert_eq!(held_out(same.clone()), integers, "{}", same.data_type());
    }
    let days = held_out(shared(Date32Array::from_iter_values(0..200)));
    assert_eq!(
        held_out(shared(TimestampSecondArray::from_iter_values((0..200).map(|day| day * 86_400)))),
        days
    );
    assert_eq!(
        held_out(shared(TimestampNanosecondArray::from_iter_values(
            (0..200).map(|day| day * 86_400_000_000_000)
        ))),
        days
    );
}

#[test]
fn splits_and_shards_compose() {
    let folder = dataset_of((0..2000).map(step));
    let (training, rest) = steps(&folder).split(Step::FIELDS.id, 0.2, 1).unwrap();
    let (validation, test) = rest.split(Step::FIELDS.id, 0.5, 1).unwrap();
    let (most, few) = training.split(Step::FIELDS.id, 0.125, 1).unwrap();
    for (part, expected) in [(validation, 200), (test, 200), (most, 1400), (few, 200)] {
        assert!(part.len().abs_diff(expected) < 50, "{} in place of {expected}", part.len());
    }
    let shares = (0..6)
        .map(|worker| ids(steps(&folder).shuffle(3).shard(worker / 3, 2).shard(worker % 3, 3).batches(64)));
    assert_eq!(sorted(Vec::from_iter(shares).concat().concat()), Vec::from_iter(0..2000));
}
