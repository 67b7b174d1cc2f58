//! Times reading and writing the rows of a JSON Lines file, beside `serde_json` on a plain struct.

use dtype::{FieldType, Rounding, Unischema, json};
use dtype_bench::time;
use serde::{Deserialize, Serialize};

#[derive(Unischema, Serialize, Deserialize, Debug, PartialEq)]
struct Row {
    id: i64,
    text: String,
    floats: Vec<f32>,
    tokens: Vec<i32>,
}

fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).expect("a path")).unwrap();
    let ours = |line| Row::from_value(json::parse_row(Row::SCHEMA, line, Rounding::Exact).unwrap()).unwrap();
    let theirs = |line| serde_json::from_str::<Row>(line).unwrap();
    let rows: Vec<Row> = text.lines().map(ours).collect();
    assert!(text.lines().map(theirs).zip(&rows).all(|(theirs, ours)| theirs == *ours));

    time("parse dtype", || text.lines().map(|line| ours(line).id).sum::<i64>());
    time("parse serde_json", || text.lines().map(|line| theirs(line).id).sum::<i64>());
    let out = &mut Vec::new();
    time("write dtype", || {
        out.clear();
        rows.iter().for_each(|row| json::write_row(Row::SCHEMA, &row.to_row(), out).unwrap());
    });
    time("write serde_json", || {
        out.clear();
        rows.iter().for_each(|row| serde_json::to_writer(&mut *out, row).unwrap());
    });
}
