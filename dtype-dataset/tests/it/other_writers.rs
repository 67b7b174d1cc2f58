//! What other tools write only rarely.

use std::fs;
use std::io::Write;

use dtype_core::ndarray::{Array1, array};
use dtype_core::{Datetime, ErrorKind, Result, Schema, Timedelta, unit};
use dtype_dataset::{Dataset, Mode, WriteOptions};
use dtype_derive::Unischema;

use crate::files::{read, refused};
use crate::handmade::{File, GZIP, INT32, PLAIN, REQUIRED, leaf, page};

#[test]
fn a_gzip_page_may_have_several_members() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        a: i32,
    }
    let (mut members, file) = (Vec::new(), tempfile::Builder::new().suffix(".parquet").tempfile()?);
    for a in [7i32, 8, 9] {
        flate2::write::GzEncoder::new(&mut members, Default::default()).write_all(&a.to_le_bytes())?;
    }
    let rows = |members: &[u8]| {
        let column = File::new([leaf("a", REQUIRED, INT32)], page(3, Some(PLAIN), Some(12), members));
        fs::write(&file, File { codec: GZIP, ..column }.bytes())?;
        read::<Row>(&file)
    };
    assert_eq!(rows(&members)?, [7, 8, 9].map(|a| Row { a }));
    let last_checksum = members.len() - 8;
    members[last_checksum] ^= 1;
    refused(rows(&members), ErrorKind::Format, "does not decompress");
    Ok(())
}

#[test]
fn a_petastorm_time_takes_its_unit_from_the_cells() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        #[unischema(codec = npy)]
        at: Option<Array1<Datetime<unit::Millis>>>,
        #[unischema(codec = npz)]
        took: Array1<Timedelta<unit::Nanos>>,
    }
    let row = |id| Row { at: (id > 70).then(|| array![Datetime::new(id)]), took: array![Timedelta::new(id)] };
    let rows: Vec<_> = (0..80).map(row).collect();
    let (folder, other) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let options = WriteOptions::new().petastorm(true);
    options.open::<Row>(&folder, Mode::Create)?.write_all(&rows)?;
    let schema = Dataset::open(&folder)?.schema().clone();
    let bare = Schema::from_json(&schema.to_json().replace("[ms]", "").replace("[ns]", ""))?;
    options.open_with(&other, Mode::Create, &bare)?.finish()?;
    assert_eq!(Dataset::open(&other)?.schema(), &bare);
    fs::copy(other.path().join("_common_metadata"), folder.path().join("_common_metadata"))?;

    assert_eq!(Dataset::open(&folder)?.schema(), &schema);
    assert_eq!(read::<Row>(&folder)?, rows);
    Ok(())
}
