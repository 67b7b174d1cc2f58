//! Offsets for each field, and keys inside structs.

use std::collections::HashSet;

use dtype::Named;

use super::*;

#[test]
fn a_batch_of_action_chunks_comes_from_many_episodes() {
    #[derive(Unischema)]
    struct Frame {
        id: i64,
        episode: i64,
        photo: Vec<u64>,
    }
    // A tenth of 140 kB, with a tenth of the usual shuffle window.
    let folder = dataset_of((0..10_000).map(|id| Frame { id, episode: id / 100, photo: vec![0; 1750] }));
    let frames = Dataset::open(&folder).unwrap().read::<Frame>().unwrap();
    let chunks = frames.offsets([("photo", -1..1), ("id", 0..16)]).unwrap().within("episode");
    let batches = chunks.shuffle(1).shuffle_window((256 << 20) / 10).drop_remainder().batches(64).take(40);
    let episodes = batches
        .map(|batch| HashSet::<i64>::from_iter(batch_ids(&batch.unwrap()).iter().map(|id| id / 100)).len());
    let mean = episodes.sum::<usize>() / 40;
    assert!(mean >= 40, "{mean}");
}

#[test]
fn marks_stay_with_their_field_and_rows_have_indices() {
    let folder = dataset_of((11..15).map(step));
    let chunks =
        steps(&folder).within("episode").offsets([("id", [i64::MIN, 1])]).unwrap().select(["id"]).unwrap();
    let mut text = Vec::new();
    chunks.take_batch([2, 1]).unwrap().write_json_lines(&mut text).unwrap();
    let expected =
        "{\"id\":[13,14],\"id_is_pad\":[true,false]}\n{\"id\":[11,12],\"id_is_pad\":[true,true]}\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);

    assert_refused(steps(&folder).offsets([("id", 0..0)]), "1 to 65,536 offsets");
    assert_refused(steps(&folder).offsets([("id", 0..)]), "1 to 65,536 offsets");
    assert_refused(chunks.windows(2).check_settings(), "either `windows` or `offsets`");
    assert_refused(steps(&folder).within("id").batches(1).check_settings(), "`within` needs");
}

#[test]
fn keys_lead_into_structs() {
    #[derive(Unischema)]
    struct Arm {
        joints: u8,
    }
    #[derive(Unischema)]
    struct Meta {
        robot: String,
        notes: String,
        arm: Arm,
    }
    #[derive(Unischema)]
    struct Row {
        id: i64,
        meta: Option<Meta>,
    }
    let meta =
        |id| Meta { robot: format!("r{}", id % 2), notes: String::new(), arm: Arm { joints: id as u8 } };
    let folder = dataset_of((0..6).map(|id| Row { id, meta: (id < 5).then(|| meta(id)) }));
    let rows = Dataset::open(&folder).unwrap().read_all().unwrap();
    for rows in [rows.select(["id"]).unwrap(), rows] {
        let key = (Named::<Option<String>>::new("meta.robot"), Named::<Option<u8>>::new("meta.arm.joints"));
        let kept =
            rows.filter(key, |(robot, joints)| robot.is_none_or(|robot| robot == "r0" && joints > Some(0)));
        assert_eq!(ids(kept.unwrap().batches(9)), [[2, 4, 5]]);
        assert_eq!(
            ids(rows.balance("meta.robot").unwrap().batches(9))[0].iter().filter(|id| **id == 5).count(),
            2
        );
        assert_refused(rows.filter("meta.robott", |_| true), "meta.robott");
    }
}
