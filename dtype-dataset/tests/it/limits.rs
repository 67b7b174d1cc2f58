//! Small files that claim huge things, each read in a process with 1 GB of address space.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use arrow_array::BinaryArray;
use arrow_schema::{DataType, Field as ArrowField};
use base64::prelude::{BASE64_STANDARD, Engine};
use dtype::ndarray::Array2;
use dtype::{Codec, DType, Error, Field, Result, Schema, Tensor, Unischema, Value};
use dtype_codec::{Limits, image, npy};
use dtype_dataset::Dataset;

use crate::files::{entries, foreign, shared, written};
use crate::handmade::*;
use crate::trials::{child, effort, job};

const MOST: u64 = i32::MAX as u64;
/// In place of an error's words, for a claim that is ignored.
const READS: &str = "it reads";
/// For valid rows that some ways of reading have the memory for, and others do not.
const NO_MEMORY: &str = "there is no memory";

const WAYS: [&str; 9] =
    ["rows", "batches", "shuffle", "filter", "windows", "take", "take_batch", "column", "violations"];

/// Reads in one of [`WAYS`], with the dataset's own schema unless a field's JSON is given.
fn read(path: &Path, way: &str, field_json: &str) -> Result<()> {
    let dataset = Dataset::open(path)?;
    let reader = match field_json {
        "own" => dataset.read_all()?,
        _ => dataset.read_with(&Schema::from_json(&format!(r#"{{"fields":[{field_json}]}}"#))?)?,
    };
    let reader = reader.threads(2);
    let ends = [0, reader.len().saturating_sub(1)].into_iter().take(reader.len());
    let name = reader.schema().fields()[0].name();
    match way {
        "rows" => reader.rows().try_for_each(|row| row.map(drop)),
        "batches" => reader.batches(64).try_for_each(|batch| batch.map(drop)),
        "shuffle" => reader.shuffle(1).batches(64).try_for_each(|batch| batch.map(drop)),
        "filter" => reader.filter(name, |_| true).map(drop),
        "windows" => reader.windows(2).into_iter().try_for_each(|window| window.map(drop)),
        "take" => reader.take(ends).map(drop),
        "take_batch" => reader.take_batch(ends).map(drop),
        "column" => reader.column_named(name).map(drop),
        _ => Error::all(reader.violations().take(1)),
    }
}

fn decode(bytes: &[u8]) -> Result<()> {
    let limits = &Limits::default();
    match bytes {
        [0x93, ..] => npy::decode_value(bytes, limits).map(drop),
        [b'P', ..] => {
            dtype_codec::decode_value(&dtype_codec::infer_schema(bytes, limits)?, bytes, limits).map(drop)
        }
        _ => image::pixels(&image::open(bytes)?, limits).map(drop),
    }
}

/// Prints the outcome.
fn do_job() {
    let Some((job, path)) = job() else { return };
    let outcome = match job.split_once('/').unwrap() {
        (_, "codec") => decode(&fs::read(&path).unwrap()).map_err(|error| error.in_file(path.display())),
        (way, field) => read(&path, way, field),
    };
    let is_placed = |error: &Error| error.file().is_some() || error.message().contains(NO_MEMORY);
    assert!(outcome.as_ref().err().is_none_or(is_placed), "{outcome:?}");
    eprint!("{}", outcome.map_or_else(|error| error.to_string(), |()| READS.into()));
    std::process::exit(0)
}

#[derive(Default)]
struct Cases {
    count: usize,
    failures: Vec<String>,
}

impl Cases {
    /// Every outcome of `job` on a file of `bytes` must hold `words`.
    fn run(&mut self, name: &str, job: &str, bytes: &[u8], words: &str) {
        let file = tempfile::Builder::new().suffix(".parquet").tempfile().unwrap();
        fs::write(&file, bytes).unwrap();
        // Processor time, which a busy machine does not stretch.
        let caps =
            format!("ulimit -v 1000000; ulimit -t {}", effort(20, if words == NO_MEMORY { 20 } else { 1 }));
        for way in &WAYS[..if job == "codec" { 1 } else { WAYS.len() }] {
            let mut child = child(&caps, &format!("{way}/{job}"), file.path());
            let output = child.env("MALLOC_ARENA_MAX", "1").output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            let is_right =
                if said == READS { [READS, NO_MEMORY].contains(&words) } else { said.contains(words) };
            if !output.status.success() || !is_right {
                self.failures
                    .push(format!("{name}, {way}: {}, expected {words:?}: {said:.500}", output.status));
            }
        }
        self.count += 1;
    }

    fn file(&mut self, name: &str, file: File, words: &str) {
        self.run(name, "own", &file.bytes(), words);
    }

    fn finish(self) {
        assert!(self.failures.is_empty(), "{}", self.failures.join("\n"));
        println!("{} files were refused or read within the caps", self.count);
    }
}

fn ints(pages: Vec<u8>) -> File {
    File::new([leaf("a", REQUIRED, INT32)], pages)
}

fn three_ints() -> File {
    ints(page(3, Some(PLAIN), None, &[0; 12]))
}

fn list_of(item: Thrift, pages: Vec<u8>) -> File {
    let list = Thrift::Struct(vec![
        (3, Thrift::I32(OPTIONAL)),
        (4, Thrift::Binary("a".into())),
        (5, Thrift::I32(1)),
        (6, Thrift::I32(3)),
    ]);
    File::new([list, group("list", REPEATED, 1), item], pages)
}

#[test]
fn huge_pages_dictionaries_and_row_counts() {
    do_job();
    let mut cases = Cases::default();
    cases.file("no claim", three_ints(), READS);
    for codec in [1, 2, 4, 5, 6, 7] {
        for (size, words) in [(MOST, "max_inflated_page_bytes"), (200 << 20, "")] {
            cases.file("page", File { codec, ..ints(page(3, Some(PLAIN), Some(size), &[1; 9])) }, words);
        }
    }
    let window = page(3, Some(PLAIN), Some(12), &[0x11, 0x1e, 0x00, 0x00, 0x02, 0, 0, 0, 0, 0, 0, 0]);
    cases.file("Brotli window", File { codec: BROTLI, ..ints(window) }, "does not decompress");

    let indices =
        |count: u64| page(count, Some(RLE_DICTIONARY), None, &[&[1], &varint(count << 1)[..], &[0]].concat());
    for physical in [BOOLEAN, INT32, BYTE_ARRAY] {
        let pages = [page(MOST, None, None, &[0; 8]), indices(3)].concat();
        cases.file("dictionary", File::new([leaf("a", REQUIRED, physical)], pages), "");
    }
    let long = [&10_000u32.to_le_bytes()[..], &[b'x'; 10_000]].concat();
    let texts =
        File::new([leaf("a", REQUIRED, BYTE_ARRAY)], [page(1, None, None, &long), indices(1 << 20)].concat());
    cases.file("one text many times", File { rows: 1 << 20, values: 1 << 20, ..texts }, "max_decoded_bytes");

    for rows in [1 << 27, MOST, 1 << 39, 1 << 62] {
        let count = rows.min(MOST);
        let deltas = [varint(1 << 20), vec![1], varint(count), vec![0; 500]].concat();
        for pages in [
            three_ints().pages,
            [page(1, None, None, &[0; 4]), indices(count)].concat(),
            page(count, Some(DELTA_BINARY_PACKED), None, &deltas),
        ] {
            cases.file("rows", File { rows, values: rows, ..ints(pages) }, "");
        }
    }
    let absent = File { rows: 1 << 39, values: 1 << 39, ..three_ints() };
    cases.run(
        "rows of no column",
        r#"{"name":"b","dtype":"int8","nullable":true}"#,
        &absent.bytes(),
        "each row",
    );

    for count in [30_000_000, MOST] {
        let nulls = [levels(&[(3, 0), (count - 3, 1)]), levels(&[(count, 2)])].concat();
        let file = list_of(leaf("element", OPTIONAL, BOOLEAN), page(count, Some(PLAIN), None, &nulls));
        cases.file("null items", File { values: count, ..file }, "max_inflated_page_bytes");
    }
    cases.finish();
}

fn arrow_note(field: ArrowField) -> Vec<(&'static str, String)> {
    vec![("ARROW:schema", parquet::arrow::encode_arrow_schema(&arrow_schema::Schema::new(vec![field])))]
}

/// An `ARROW:schema` of `depth` structs, whose `width` fields are all the same one.
fn shared_fields(name: &str, width: usize, depth: usize) -> Vec<(&'static str, String)> {
    use arrow_ipc as ipc;
    let builder = &mut flatbuffers::FlatBufferBuilder::new();
    let (name, kind) = (builder.create_string(name), ipc::Struct_::create(builder, &ipc::Struct_Args {}));
    let fields = (0..depth).fold(None, |children, _| {
        let field = ipc::FieldArgs {
            name: Some(name),
            type_type: ipc::Type::Struct_,
            type_: Some(kind.as_union_value()),
            children,
            ..Default::default()
        };
        let field = ipc::Field::create(builder, &field);
        Some(builder.create_vector(&vec![field; width]))
    });
    let schema = ipc::Schema::create(builder, &ipc::SchemaArgs { fields, ..Default::default() });
    let message = ipc::MessageArgs {
        header_type: ipc::MessageHeader::Schema,
        header: Some(schema.as_union_value()),
        ..Default::default()
    };
    let message = ipc::Message::create(builder, &message);
    builder.finish(message, None);
    vec![("ARROW:schema", BASE64_STANDARD.encode(builder.finished_data()))]
}

#[test]
fn huge_shapes_and_nesting() {
    do_job();
    let mut cases = Cases::default();
    let null_lists = page(3, Some(PLAIN), None, &[levels(&[(3, 0)]), levels(&[(3, 0)])].concat());
    let null_lists = list_of(leaf("element", REQUIRED, INT32), null_lists);
    let fixed = |len| {
        let item = ArrowField::new("element", DataType::Int32, false);
        ArrowField::new("a", DataType::FixedSizeList(item.into(), len), true)
    };
    for len in [100 << 20, i32::MAX] {
        cases.file(
            "fixed size",
            File { notes: arrow_note(fixed(len)), ..null_lists.clone() },
            "one row needs",
        );
        let tensor = fixed(len).with_metadata(HashMap::from([
            ("ARROW:extension:name".to_owned(), "arrow.fixed_shape_tensor".to_owned()),
            ("ARROW:extension:metadata".to_owned(), format!(r#"{{"shape":[1,{len}]}}"#)),
        ]));
        cases.file("tensor", File { notes: arrow_note(tensor), ..null_lists.clone() }, "one row needs");
    }

    cases.file("large nulls", File { notes: arrow_note(fixed(50 << 20)), ..null_lists }, NO_MEMORY);

    let nested = |depth| {
        let groups = std::iter::repeat_n(group("a", REQUIRED, 1), depth);
        File::new(groups.chain([leaf("a", REQUIRED, INT32)]), three_ints().pages)
    };
    cases.file("groups", nested(20_000), "nests more than");
    cases.file("groups that Parquet can take", nested(230), "");
    cases.file("children", File::new([group("a", REQUIRED, MOST)], Vec::new()), "damaged");
    let disguised = Thrift::Struct(vec![(3, Thrift::Binary(Vec::new())), (4, Thrift::Binary("a".into()))]);
    cases.file("a field of another type", File::new([disguised], Vec::new()), "wrong type");
    let leaves = (0..10_000).map(|index| leaf(&index.to_string(), REQUIRED, INT32));
    let wide =
        File::new([group(&"a".repeat(150_000), REQUIRED, 10_000)].into_iter().chain(leaves), Vec::new());
    cases.file("a long name above many leaves", File { rows: 0, ..wide }, "max_metadata_bytes");

    for notes in [
        shared_fields(&"a".repeat(10_000), 400, 2),
        shared_fields("a", 2, 60),
        shared_fields("a", 1, 5000),
        vec![("huggingface", "[".repeat(100_000))],
        vec![("huggingface", format!(r#"{{"info":{{"features":{}"#, r#"{"a":"#.repeat(20_000)))],
    ] {
        cases.file("a note", File { notes, ..three_ints() }, READS);
    }
    cases.finish();
}

#[test]
fn claims_under_our_own_seal() {
    #[derive(Unischema)]
    struct Row {
        a: Array2<f32>,
    }
    do_job();
    let mut cases = Cases::default();
    let folder = written(&[&[(); 3].map(|()| Row { a: Array2::zeros((1, 2)) })]);
    let file = fs::read(&entries(&folder)[0]).unwrap();
    let shaped =
        |shape: &str| format!(r#"{{"fields":[{{"name":"a","dtype":"float32","shape":[{shape}]}}]}}"#);
    let mut run = |name, json: &str, rows, words| cases.run(name, "own", &resealed(&file, json, rows), words);
    run("no claim", &shaped("1,2"), 3, READS);
    for rows in [1 << 27, 1 << 39, 1 << 62] {
        run("rows", &shaped("1,2"), rows, "");
    }
    for shape in ["16384,32768", "2147483647,2147483647", "4611686018427387904,4"] {
        run("shape", &shaped(shape), 3, "");
    }
    run("nesting", &r#"{"name":"a","fields":["#.repeat(5000), 3, "");
    let default = r#""default":{"shape":[1000000,1000000],"bytes":""},"shape""#;
    run("default", &shaped("null,null").replace(r#""shape""#, default), 3, "");
    cases.finish();
}

fn overwrite(bytes: &mut [u8], mark: &[u8], offset: usize, new: &[u8]) {
    let start = memchr::memmem::find(bytes, mark).unwrap() + offset;
    bytes[start..start + new.len()].copy_from_slice(new);
}

#[test]
fn huge_arrays_archives_and_images() -> Result<()> {
    do_job();
    let mut cases = Cases::default();
    let mut run = |name: &str, codec: &str, bytes: &[u8]| {
        cases.run(name, "codec", bytes, "");
        let folder = foreign([("a", shared(BinaryArray::from_vec(vec![bytes; 3])))]);
        for shape in ["null,null", "30000,30000"] {
            let field = format!(r#"{{"name":"a","dtype":"uint8","shape":[{shape}],"codec":"{codec}"}}"#);
            cases.run(name, &field, &fs::read(&entries(&folder)[0]).unwrap(), "");
        }
    };
    let deep = format!("{}'u1'{}", "[('a',".repeat(5000), ")]".repeat(5000));
    for (descr, shape) in
        [("'u1'", "30000, 30000"), ("'u1'", "4294967296, 4294967296"), ("'U0'", "1000000000,"), (&deep, "")]
    {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape})}}\n");
        run(
            "npy",
            "npy",
            &[b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat(),
        );
    }
    run("npy header", "npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff{");

    let pixels = Tensor::from_bytes(DType::U8, &[8, 8], &[0; 64])?;
    let field = Field::tensor("a", DType::U8, "[_, _]".parse()?).with_codec(Codec::Npz);
    let mut npz = Vec::new();
    dtype_codec::encode_value(
        &Schema::new("", [field])?,
        &Value::Struct(vec![pixels.clone().into()]),
        &mut npz,
    )?;
    overwrite(&mut npz, b"PK\x03\x04", 22, &4_000_000_000u32.to_le_bytes());
    overwrite(&mut npz, b"PK\x01\x02", 24, &4_000_000_000u32.to_le_bytes());
    run("npz", "npz", &npz);

    for side in [20_000u32, 30_000, 65_000] {
        let mut png = image::from_pixels(&pixels, Codec::Png)?.bytes().to_vec();
        overwrite(&mut png, b"IHDR", 4, &side.to_be_bytes().repeat(2));
        let crc = crc32fast::hash(&png[12..29]);
        overwrite(&mut png, b"IHDR", 17, &crc.to_be_bytes());
        run("png", "png", &png);
        let mut jpeg = image::from_pixels(&pixels, Codec::Jpeg { quality: 90 })?.bytes().to_vec();
        overwrite(&mut jpeg, b"\xff\xc0", 5, &(side as u16).to_be_bytes().repeat(2));
        run("jpeg", "image", &jpeg);
    }
    cases.finish();
    Ok(())
}
