//! Enums with data.

use super::*;

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Pose {
    x: f32,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
#[unischema(rename_all = "snake_case")]
enum Event<T> {
    PowerOff,
    /// The arm moved.
    Moved(Pose),
    Said(Option<String>),
    Pair(T, #[unischema(range = 0..10)] u8),
    #[unischema(rename = "grip")]
    Gripped {
        r#type: T,
        #[unischema(skip)]
        cache: u8,
    },
}

#[test]
fn each_variant_is_a_label_and_its_own_struct() {
    let fields = "x: enum Event\n    kind: label (power_off, moved, said, pair, grip)\n    moved: optional struct Pose";
    assert!(One::<Event<i8>>::SCHEMA.to_string().contains(fields));
    for (event, kind, data) in [
        (Event::PowerOff, "power_off", "null"),
        (Event::Moved(Pose { x: 1. }), "moved", r#"{"x":1.0}"#),
        (Event::Said(None), "said", r#"{"_0":null}"#),
        (Event::Pair(-1i8, 2), "pair", r#"{"_0":-1,"_1":2}"#),
        (Event::Gripped { r#type: 1, cache: 0 }, "grip", r#"{"type":1}"#),
    ] {
        let text = format!(r#"{{"kind":"{kind}","moved":null,"said":null,"pair":null,"grip":null}}"#);
        let text = text.replace(&format!(r#""{kind}":null"#), &format!(r#""{kind}":{data}"#));
        assert_stored(
            vec![Some(event.clone()), None],
            "list[_] of optional enum Event",
            &format!("[{text},null]"),
        );
        assert_stored(event, "enum Event", &text);
    }
    assert_unwritable(&One { x: Event::Pair(0u8, 10) }, "x.pair._1", "in 0..=9, found 10");
}

#[test]
fn a_label_and_data_that_disagree_are_an_error() {
    #[derive(Unischema)]
    #[unischema(rename_all = "lowercase")]
    enum Kind {
        Moved,
        Said,
    }
    #[derive(Unischema)]
    struct Loose {
        kind: Kind,
        moved: Option<Pose>,
    }
    let [without, stray] = [(Kind::Moved, None), (Kind::Said, Some(Pose { x: 0. }))]
        .map(|(kind, moved)| One { x: Loose { kind, moved } });
    assert_unreadable::<One<Event<u8>>>(&without, "x.moved", "expected data, since the variant is \"moved\"");
    assert_unreadable::<One<Event<u8>>>(&stray, "x.moved", "expected null, since the variant is \"said\"");

    let folder = dataset_of(&[without]).unwrap();
    let as_enum = Dataset::open(&folder).unwrap().read_with(One::<Event<u8>>::SCHEMA).unwrap();
    assert_says(as_enum.to_batch().err(), "x.moved", "expected data");
    let unfit = r#"{"fields": [{"name": "e", "enum": true, "fields": [{"name": "kind", "dtype": "int8"}]}]}"#;
    assert_says(Schema::from_json(unfit).err(), "e", "an enum is a struct of a label");
}

#[test]
fn data_of_an_older_enum_reads_as_a_newer_one() {
    #[derive(Unischema)]
    #[unischema(rename_all = "snake_case")]
    enum Older {
        Moved { x: f32 },
    }
    let read = read_as::<One<Event<u8>>>(&One { x: Older::Moved { x: 2. } });
    assert!(read.into_iter().all(|row| row.unwrap().x == Event::Moved(Pose { x: 2. })));
}
