//! Conditions, where they are exact, refuse, or skip row groups. `peers` compares them with DuckDB.

use dtype::{Dataset, ErrorKind, Result, Unischema, WriteOptions};

use crate::files::{entries, refused, written};

#[derive(Unischema, Clone, Copy)]
enum Kind {
    Pick,
    Place,
}

#[derive(Unischema)]
struct Row {
    id: u64,
    x: f32,
    kind: Kind,
    tags: Vec<u8>,
}

#[test]
fn numbers_compare_exactly() -> Result<()> {
    let rows = [(1 << 53, 0.1), ((1 << 53) + 1, 16_777_216.0), (u64::MAX, f32::NAN), (0, -0.0)];
    let folder = written(&[&rows.map(|(id, x)| Row { id, x, kind: Kind::Place, tags: Vec::new() })]);
    let all = Dataset::open(&folder)?.read_all()?;
    for (condition, count) in [
        ("id = 9007199254740993", 1),
        ("id > 9007199254740992.5", 2),
        ("id in (9007199254740992.0, 0.5, -0)", 2),
        ("id < 1e999999999999 and id > -1e-400", 4),
        ("id >= 18446744073709551615", 1),
        ("x = 0.1", 1),
        ("x = 16777217", 0),
        ("x < 16777217", 3),
        ("x = 0 or x = 'nan'", 2),
        ("x > 1e999", 1),
        ("kind != 'Pick' and not tags is null", 4),
        ("id not in (0, null)", 0),
        ("true", 4),
    ] {
        assert_eq!(all.query(condition)?.len(), count, "{condition}");
    }
    for (condition, kind, text) in [
        ("", ErrorKind::Usage, "found its end"),
        ("id = 1 id", ErrorKind::Usage, "at character 8"),
        ("id = 1_000", ErrorKind::Usage, "a number"),
        ("id = 'é", ErrorKind::Usage, "ends with '"),
        ("id = '1'", ErrorKind::Usage, "cannot compare uint64 with the text"),
        ("tags = 1", ErrorKind::Usage, "cannot compare"),
        ("'id' = 1", ErrorKind::Usage, "double quotes"),
        ("idd = 1", ErrorKind::Missing, "idd"),
        ("kind = 'pick'", ErrorKind::Value, "pick"),
        (&"(".repeat(100_000), ErrorKind::Limit, "64 brackets"),
    ] {
        refused(all.query(condition), kind, text);
    }
    Ok(())
}

#[test]
fn a_row_group_that_cannot_match_is_not_read() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let rows = (0..1000).map(|id| Row { id, x: id as f32, kind: Kind::Pick, tags: Vec::new() });
    WriteOptions::new().row_group_bytes(2000).open::<Row>(&folder, dtype::Mode::Create)?.write_all(rows)?;
    let file = &entries(&folder)[0];
    let mut bytes = std::fs::read(file)?;
    bytes[4..600].fill(0);
    std::fs::write(file, bytes)?;
    let all = Dataset::open(&folder)?.read_all()?;
    assert!(all.query("id < 5").is_err());
    assert_eq!(all.query("not (id < 900 or id > 909) or x in (998, 999)")?.len(), 12);
    Ok(())
}
