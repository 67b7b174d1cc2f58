//! Petastorm's schema pickle. `peers/test_petastorm_schema.py` has the real Petastorm's side.

use dtype::{Axis, Codec, DType, ErrorKind, Field, Schema};
use dtype_dataset::petastorm::{read_schema, storable_schema, write_schema};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn lines(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(ToString::to_string).collect()
}

fn tensor(name: &str, dtype: &str, shape: &str) -> Field {
    Field::tensor(name, dtype.parse().unwrap(), shape.parse().unwrap())
}

/// `Unischema('S', [fields])`
fn schema_of(fields: &str) -> String {
    format!("cpetastorm.unischema\nUnischema\n(VS\n({fields}ltR.")
}

/// `UnischemaField(name, arguments)`
fn field_of(name: &str, arguments: &str) -> String {
    format!("cpetastorm.unischema\nUnischemaField\n(V{name}\n{arguments}tR")
}

/// In the manner of Python 2, where `field` makes a `UnischemaField` of the tuple that follows it.
fn python_2(package: &str, field: &str) -> String {
    format!(
        "ccopy_reg\n_reconstructor\np1\n(c{package}.unischema\nUnischema\nc__builtin__\nobject\np2\nNtR\
         (dS'_name'\nS'Old'\nsS'_fields'\nccollections\nOrderedDict\n((l(lS'it\\'s \\xc3\\xa9'\np3\na\
         {field}(g3\ncnumpy\nstring_\n(NL3L\ntg1\n(c{package}.codecs\nNdarrayCodec\ng2\nNtRI01\nttRaatRsb."
    )
}

#[test]
fn older_releases_and_package_names_give_their_schema() {
    for package in ["petastorm", "av.ml.dataset_toolkit", "av.experimental.deepdrive.dataset_toolkit"] {
        let through_spark = "cpyspark.serializers\n_restore\n(S'UnischemaField'\n(t".to_owned();
        let plain = format!("g1\n(c{package}.unischema\nUnischemaField\nc__builtin__\ntuple\n");
        for field in [through_spark, plain] {
            let schema = read_schema(python_2(package, &field).as_bytes()).unwrap().schema;
            assert_eq!(schema.to_string(), "Old\n  it's é: optional bytes[_, 3], npy");
        }
    }
}

#[test]
fn an_unrelated_function_is_named_wherever_it_stands() {
    let good = schema_of(&field_of("a", "cnumpy\nint8\n(t"));
    for function in ["os\nsystem", "builtins\neval", "numpy\nload", "petastorm.utils\nrun_in_subprocess"] {
        let call = format!("c{function}\n(Vx\ntR");
        for pickle in [
            format!("{call}."),
            format!("{call}0{good}"),
            format!("(Vx\ni{function}\n."),
            schema_of(&call),
            schema_of(&field_of("a", &format!("c{function}\n(t"))),
            schema_of(&field_of("a", &format!("cnumpy\nint8\n(t{call}"))),
        ] {
            let error = read_schema(pickle.as_bytes()).expect_err(&pickle);
            assert_eq!(error.kind(), ErrorKind::Format);
            assert!(error.message().contains(&format!("`{}`", function.replace('\n', "."))), "{error}");
        }
    }
}

#[test]
fn a_field_that_cannot_be_read_leaves_the_others() {
    let own_codec =
        "ccopy_reg\n_reconstructor\n(cmy.codecs\nAudio\nc__builtin__\nobject\nNtR(dVload\ncmy\nload\nsb";
    let image = |format| format!("cpetastorm.codecs\nCompressedImageCodec\n(V{format}\ntR");
    let cases = [
        (format!("cnumpy\nint16\n(Nt{own_codec}"), "`my.codecs.Audio`"),
        ("cnumpy\nobject_\n(t".into(), "`numpy.object_`"),
        (format!("cnumpy\nuint8\n(NNt{}", image("webp")), "`webp`"),
        (format!("cnumpy\nfloat32\n(NNt{}", image("png")), "not float32"),
        (format!("cnumpy\nint8\n({}t", "N".repeat(65)), "up to 64 sizes"),
    ];
    for (arguments, reason) in cases {
        let fields = field_of("odd", &arguments) + &field_of("id", "cnumpy\nint64\n(t");
        let read = read_schema(schema_of(&fields).as_bytes()).unwrap();
        assert_eq!(lines(&read.schema), ["id: int64"]);
        assert!(
            matches!(&*read.unsupported, [(name, why)] if name == "odd" && why.contains(reason)),
            "{read:?}"
        );
    }
}

#[test]
fn cycles_deep_nesting_and_shared_objects_are_harmless() {
    let good = schema_of(&field_of("a", "cnumpy\nint8\n(t"));
    let doubled: String = (0..200).map(|level| format!("(g{level}\ng{level}\ntp{}\n0", level + 1)).collect();
    let nested = "(".repeat(200_000) + &"t".repeat(200_000);
    for junk in [format!("Np0\n0{doubled}"), format!("{nested}0"), "(lp0\ng0\na0".into()] {
        assert_eq!(lines(&read_schema(format!("{junk}{good}").as_bytes()).unwrap().schema), ["a: int8"]);
    }
    let holds_itself = "cpetastorm.unischema\nUnischema\n(VS\n(lp0\ng0\natR.";
    let twice = schema_of(&(field_of("a", "cnumpy\nint8\n(t") + "2"));
    for pickle in [
        holds_itself.as_bytes(),
        twice.as_bytes(),
        b"\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.",
        b"j\xff\xff\xff\xff.",
    ] {
        assert_eq!(read_schema(pickle).unwrap_err().kind(), ErrorKind::Format);
    }
    assert_eq!(read_schema(&vec![b'N'; 3_000_000]).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn every_truncation_is_an_error() {
    let pickle = write_schema(&storable_schema(&storable()).unwrap());
    assert!((0..pickle.len()).all(|len| read_schema(&pickle.as_bytes()[..len]).is_err()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_gives_an_error_or_a_valid_schema(changes in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let field = "g1\n(cpetastorm.unischema\nUnischemaField\nc__builtin__\ntuple\n";
        let mut pickle = python_2("petastorm", field).into_bytes();
        for (position, byte) in changes {
            let position = position % pickle.len();
            pickle[position] = byte;
        }
        match read_schema(&pickle) {
            Ok(read) => prop_assert!(read.schema.fields().len() + read.unsupported.len() <= 1),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Format),
        }
    }
}

fn storable() -> Schema {
    let fields = [
        Field::scalar("größe𐐀", DType::U64),
        Field::scalar("count", DType::I64).nullable(),
        Field::scalar("blob", DType::Bytes).nullable(),
        tensor("price", "decimal(10, 2)", "[]"),
        tensor("time", "datetime64[10ns]", "[]"),
        tensor("points", "float32", "[n, 3]"),
        tensor("words", "str", "[_]").with_codec(Codec::Npz),
        tensor("photo", "uint8", "[_, _, 3]").with_codec(Codec::Jpeg { quality: 90 }),
        tensor("rgb", "uint8", "[_, _, 3]").with_codec(Codec::Image).convert_to_rgb(),
        tensor("rgba", "uint8", "[_, _, 4]").with_codec(Codec::Image),
        Field::image("file"),
        Field::label("weather", ["Clear", "Rain"]),
    ];
    Schema::new("no name", fields).unwrap()
}

#[test]
fn fields_take_the_form_that_keeps_their_values() {
    let storable = storable_schema(&storable()).unwrap();
    let mut expected = [
        "größe𐐀: uint64",
        "count: optional int64, npy",
        "blob: optional bytes",
        "price: decimal(10, 2)",
        "time: datetime64[10ns], npy",
        "points: float32[n, 3], npy",
        "words: str[_], npz",
        "photo: uint8[_, _, 3], jpeg(quality = 90)",
        "rgb: uint8[_, _, 3], png",
        "rgba: uint8[_, _, 4], npz",
        "file: uint8[_, _, 3], image",
        "weather: label (Clear, Rain)",
    ];
    assert_eq!(lines(&storable), expected);
    assert_eq!(storable_schema(&storable).unwrap(), storable);

    let pickle = write_schema(&storable);
    assert!(pickle.is_ascii());
    expected[5] = "points: float32[_, 3], npy";
    expected[10..].copy_from_slice(&["file: uint8[_, _, 3], png", "weather: str"]);
    assert_eq!(lines(&read_schema(pickle.as_bytes()).unwrap().schema), expected);
}

#[test]
fn every_field_that_petastorm_cannot_hold_is_listed() {
    let names = ["a b", "_a", "1", "", "class", "self", "\u{b5}s", "a\ncos\nsystem"];
    let refused = names.map(|name| Field::scalar(name, DType::I8)).into_iter().chain([
        Field::structure("camera", Schema::new("", [Field::scalar("fx", DType::F32)]).unwrap()),
        Field::scalar("tags", DType::Str).list(Axis::Any),
        tensor("brain", "bfloat16", "[2]"),
        tensor("prices", "decimal(3, 1)", "[2]"),
        tensor("rgba", "uint8", "[_, _, 4]").with_codec(Codec::Png),
        tensor("grey", "uint8", "[_, _, 1]").with_codec(Codec::Image).keep_encoded(true),
        tensor("mixed", "uint8", "[_, _, 3]").with_codec(Codec::Image).keep_encoded(true).convert_to_rgb(),
    ]);
    let refused: Vec<_> = refused.collect();
    let schema = Schema::new("", refused.iter().cloned().chain([Field::scalar("fine", DType::I8)])).unwrap();
    let error = storable_schema(&schema).unwrap_err();
    let paths: Vec<_> =
        [&error].into_iter().chain(error.others()).map(|error| error.path().to_string()).collect();
    assert_eq!(paths, refused.iter().map(Field::name).collect::<Vec<_>>());
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}
