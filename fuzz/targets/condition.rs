//! A condition. No row makes both it and its negation true.

#![no_main]

use std::sync::LazyLock;

use dtype_core::{Rounding, Schema};
use dtype_dataset::{Dataset, Dynamic, Reader, Writer};

static ROWS: LazyLock<(Reader<Dynamic>, tempfile::TempDir)> = LazyLock::new(|| {
    let (schema, folder) =
        (Schema::from_json(include_str!("row.json")).unwrap(), tempfile::tempdir().unwrap());
    let lines = ["{}", r#"{"long": -7, "byte": 255, "single": 0.1, "text": "a", "price": "-1.50"}"#];
    let rows = lines.map(|line| dtype_codec::json::parse_row(&schema, line, Rounding::Exact).unwrap());
    Writer::create_with(&folder, &schema).unwrap().write_all(rows).unwrap();
    (Dataset::open(&folder).unwrap().read_all().unwrap().threads(1), folder)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(chosen) = ROWS.0.query(text)
        && let Ok(both) = chosen.query(&format!("not ({text})"))
    {
        assert!(both.is_empty());
    }
});
