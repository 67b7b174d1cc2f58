//! The quick, seeded form of the fuzz targets for pages, Thrift and schema JSON.

use std::fs;

use arrow_array::types::Int32Type;
use arrow_array::{BooleanArray, Int64Array, ListArray, StringArray};
use dtype::{Result, Schema};
use dtype_dataset::Dataset;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::files::{entries, foreign_with, record_batch, shared};
use crate::trials::{draw, effort};

/// `whole` with up to three bytes replaced by some of `choices`.
fn mutated(whole: &[u8], choices: &[u8], trial: u64) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for change in (0..=trial % 3).map(|change| 2 * (3 * trial + change)) {
        let choice = draw(change + 1, choices.len() as u64);
        bytes[draw(change, whole.len() as u64) as usize] = choices[choice as usize];
    }
    bytes
}

#[test]
fn a_changed_file_without_checksums_is_named_or_gives_all_its_rows() -> Result<()> {
    let ids = || (0..40).map(|id: i32| (id % 5 > 0).then_some(id));
    let lists = ids().map(|id| Some(vec![id; id? as usize % 4]));
    let batch = record_batch([
        ("id", shared(Int64Array::from_iter(ids().map(|id| id.map(i64::from))))),
        ("text", shared(StringArray::from_iter(ids().map(|id| Some(format!("text {}", id? % 7)))))),
        ("flag", shared(BooleanArray::from_iter(ids().map(|id| Some(id? % 3 == 0))))),
        ("list", shared(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ]);
    let any_byte = Vec::from_iter(0..=u8::MAX);
    for (version, dictionary, compression) in [
        (WriterVersion::PARQUET_1_0, true, Compression::UNCOMPRESSED),
        (WriterVersion::PARQUET_1_0, false, Compression::SNAPPY),
        (WriterVersion::PARQUET_2_0, false, Compression::UNCOMPRESSED),
    ] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_enabled(dictionary)
            .set_compression(compression);
        let folder = foreign_with(&batch, properties.build());
        let path = &entries(&folder)[0];
        let (whole, trials, mut errors) = (fs::read(path)?, effort(500, 20_000), 0);
        for trial in 0..trials {
            fs::write(path, mutated(&whole, &any_byte, trial))?;
            let counts = Dataset::open(path).and_then(|dataset| {
                let reader = dataset.read_all()?.threads(1);
                Ok((reader.rows().collect::<Result<Vec<_>>>()?.len(), reader.len()))
            });
            match counts {
                Ok((read, promised)) => assert_eq!(read, promised, "trial {trial}"),
                Err(error) => {
                    assert_eq!(error.file(), path.to_str(), "trial {trial}: {error}");
                    errors += 1;
                }
            }
        }
        assert!(0 < errors && errors < trials, "{errors} errors");
    }
    Ok(())
}

#[test]
fn changed_schema_json_is_refused_or_prints_as_json_that_parses_to_the_same() -> Result<()> {
    let (whole, mut accepted) = (include_bytes!("../v1/schema.json"), 0);
    for trial in 0..effort(1000, 50_000) {
        let bytes = mutated(whole, b"\0 \"\\{}[],:.-019enu", trial);
        if let Ok(schema) = Schema::from_json(&String::from_utf8_lossy(&bytes)) {
            assert_eq!(Schema::from_json(&schema.to_json())?, schema, "trial {trial}");
            accepted += 1;
        }
    }
    assert!(accepted > 0);
    Ok(())
}
