//! Mixes, weights and balanced classes.

use dtype::mix;

use super::*;

fn all_ids(reader: &Reader<Step>) -> Vec<i64> {
    ids(reader.batches(64)).concat()
}

#[test]
fn a_mix_is_even_and_its_sources_go_on_from_epoch_to_epoch() {
    let folders = [0..5000, 9000..9070].map(|ids| dataset_of(ids.map(step)));
    let [large, small] = folders.each_ref().map(steps);
    let mixed = mix([(&large, 0.7), (&small, 0.3)], Some(1000)).unwrap().shuffle(3).shuffle_window(8000);
    let all = Vec::from_iter((0..8).flat_map(|epoch| all_ids(&mixed.epoch(epoch))));
    assert!(all.chunks(10).all(|ten| ten.iter().filter(|id| **id >= 9000).count() == 3));

    let (small, large): (Vec<i64>, Vec<i64>) = all.iter().partition(|id| **id >= 9000);
    assert_eq!(sorted(large[..5000].to_vec()), Vec::from_iter(0..5000));
    assert!(small.chunks_exact(70).all(|pass| sorted(pass.to_vec()) == Vec::from_iter(9000..9070)));
    assert_ne!(small[..70], small[70..140]);
}

#[test]
fn sources_of_narrower_types_and_other_field_orders_mix() {
    #[derive(Unischema)]
    struct Narrow {
        episode: u8,
        id: i16,
    }
    let (wide, narrow) = (dataset_of((0..3).map(step)), dataset_of([Narrow { episode: 1, id: -5 }]));
    let [wide, narrow] = [&wide, &narrow].map(|folder| Dataset::open(folder).unwrap().read_all().unwrap());
    assert_eq!(ids(mix([(&narrow, 1.), (&wide, 3.)], None).unwrap().batches(9)), [[0, -5, 1, 2]]);
    assert_refused(
        mix([(&wide, 1.), (&narrow.select(["id"]).unwrap(), 1.)], None),
        "only some sources have the field `episode`",
    );
}

#[test]
fn weights_and_classes_decide_how_often_a_row_comes() {
    let folder = dataset_of([0, 1, 2, 3, 4, 5, 13, 14, 26].map(step));
    let by_episode = steps(&folder).weights("episode").unwrap().draws(8);
    assert_eq!(all_ids(&by_episode), [13, 13, 14, 14, 26, 26, 26, 26]);
    let balanced = steps(&folder).balance(Step::FIELDS.episode).unwrap().draws(18).shuffle(1);
    assert_eq!(
        sorted(all_ids(&balanced)),
        [0, 1, 2, 3, 4, 5, 13, 13, 13, 14, 14, 14, 26, 26, 26, 26, 26, 26]
    );
}

#[test]
fn a_light_row_comes_as_often_as_it_should_over_many_epochs() {
    let folder = dataset_of((0..4).map(step));
    let drawn = steps(&folder).weights_given(&[0.1, 0.2, 0.3, 3.4]).unwrap().shuffle(1);
    let all = Vec::from_iter((0..1000).flat_map(|epoch| all_ids(&drawn.epoch(epoch))));
    for (id, expected) in [100, 200, 300, 3400].into_iter().enumerate() {
        assert!(all.iter().filter(|own| **own == id as i64).count().abs_diff(expected) < 45);
    }
}

#[test]
fn what_makes_no_sense_is_refused() {
    let folder = dataset_of((-1..9).map(step));
    let (rows, none) = (steps(&folder), steps(&folder).filter("id", |_| false).unwrap());
    let mixed = mix([(&rows, 1.)], None).unwrap();
    assert_refused(mix([(&rows, f64::NAN)], None), "finite weight");
    assert_refused(mix([(&rows, 0.)], None), "a weight above 0");
    assert_refused(mix([(&rows, 1.), (&none, 1.)], None), "source 1 of the mix has no rows");
    assert_refused(mix([(&rows.shuffle(1), 1.)], None), "on the mix");
    assert_refused(mix([(&rows, 1.)], Some(usize::MAX)), "at most");
    assert_refused(mixed.filter("id", |_| true), "only on each of its sources");
    assert_refused(mixed.get(0), "only on each of its sources");
    assert_refused(mixed.windows(2).check_settings(), "only on each of its sources");
    assert_refused(rows.weights("id"), "row 0, `id`: expected a finite weight of at least 0, found -1");
    assert_refused(rows.weights_given(&[1.]), "expected 10 weights");
    assert_refused(
        rows.weights("episode").unwrap().batches(1).check_settings(),
        "no selected row has a weight above 0",
    );
    assert_refused(rows.balance("id").unwrap().balance("id"), "once");
    assert_refused(rows.draws(3).check_settings(), "`weights` or `balance`");
}
