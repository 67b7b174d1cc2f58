//! A line of JSON. Reading it into columns and as a value must agree, and so must its numbers and
//! texts with `serde_json`'s.

#![no_main]

use std::sync::LazyLock;

use dtype_codec::json;
use dtype_core::{Rounding, Schema};
use dtype_dataset::BatchBuilder;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::from_json(include_str!("row.json")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (row, mut builder) = (json::parse_row(&SCHEMA, text, Rounding::Exact), BatchBuilder::new(&SCHEMA));
    assert_eq!(builder.push_json(text, Rounding::Exact).is_ok(), row.is_ok());
    let Ok(row) = row else { return };
    assert_eq!(builder.finish().value(0).unwrap(), row);

    if let Ok(peer) = serde_json::from_str::<serde_json::Value>(text) {
        let ours = |name| SCHEMA.get(&row, name).unwrap();
        assert_eq!(ours("text").as_str(), peer["text"].as_str());
        assert!(peer["double"].as_f64().is_none_or(|number| ours("double").get() == Some(number)));
        assert!(peer["long"].as_i64().is_none_or(|number| ours("long").get() == Some(number)));
    }
    let mut printed = Vec::new();
    json::write_row(&SCHEMA, &row, &mut printed).unwrap();
    assert_eq!(json::parse_row(&SCHEMA, str::from_utf8(&printed).unwrap(), Rounding::Exact).unwrap(), row);
});
