//! The files beside this one are the output for the schemas below, and are compiled here.
//! `OVERWRITE=1 cargo test -p dtype-cli rust_source` writes them anew.

use dtype::codegen::rust_source;
use dtype::{Axis, Codec, DType, Field, Kind, Schema, Type, Unischema};

macro_rules! generated {
    ($($name:ident),*) => {$(
        #[deny(warnings)]
        #[allow(clippy::doc_lazy_continuation, reason = "descriptions come from the data")]
        #[allow(unreachable_pub, reason = "the types are for any crate, and this one is a binary")]
        mod $name {
            include!(concat!("expected/", stringify!($name), ".rs"));
        }

        #[test]
        fn $name() {
            let (schema, source) = (schemas::$name(), rust_source(&schemas::$name()));
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/expected/", stringify!($name), ".rs");
            if std::env::var_os("OVERWRITE").is_some() {
                std::fs::write(path, &source).unwrap();
            }
            assert_eq!(source, include_str!(concat!("expected/", stringify!($name), ".rs")));
            assert_eq!(outline($name::Row::SCHEMA), outline(&schema));
        }
    )*};
}

generated!(every_type, hostile_names);

/// All that decides which data fits. The names of structs and axes do not, only which axes share one.
fn outline(schema: &Schema) -> Vec<String> {
    fn describe(ty: Type<'_>, names: &mut Vec<Axis>) -> String {
        let mut axis = |axis: &Axis| match axis {
            Axis::Named(_) => {
                names.push(*axis);
                format!("#{:?}", names.iter().position(|name| name == axis))
            }
            _ => axis.to_string(),
        };
        let kind = match ty.kind() {
            Kind::Tensor { dtype, shape } => {
                format!("{dtype}{:?}", shape.iter().map(axis).collect::<Vec<_>>())
            }
            Kind::List { len, item } => format!("{} of {}", axis(len), describe(item, names)),
            Kind::Struct(schema) => format!("{{{}}}", outline(schema).join("; ")),
            other => format!("{other:?}"),
        };
        format!("{kind}, nullable: {}", ty.is_nullable())
    }
    let names = &mut Vec::new();
    let line = |field: &Field| {
        let storage = (field.codec(), field.stays_encoded(), field.converts_to_rgb());
        format!("{:?}: {}, {storage:?}", field.name(), describe(field.ty(), names))
    };
    schema.fields().iter().map(line).collect()
}

fn tensor(name: &str, dtype: DType, shape: &str) -> Field {
    Field::tensor(name, dtype, shape.parse().unwrap())
}

mod schemas {
    use super::*;

    pub(super) fn every_type() -> Schema {
        let others = ["datetime64[ns]", "datetime64", "timedelta64[10ms]", "decimal(10, 2)", "str", "bytes"];
        let dtypes = DType::NUMERIC.iter().copied().chain(others.map(|name| name.parse().unwrap()));
        let camera = Schema::new("Camera", [tensor("k", DType::F64, "[3, 3]")]).unwrap();
        let (n, jpeg) = (Axis::named("n"), Codec::Jpeg { quality: 90 });
        let fields = dtypes.map(|dtype| Field::scalar(format!("a {dtype}"), dtype)).chain([
            Field::scalar("id", DType::I64).with_description("Counts from 0.\n\nNever reused."),
            Field::scalar("cell", DType::F32).with_codec(Codec::Npy).nullable(),
            tensor("tokens", DType::I32, "[_]"),
            tensor("classes", DType::U8, "[n]"),
            tensor("embedding", DType::F32, "[768]").nullable(),
            tensor("huge", DType::F32, "[1000000]"),
            tensor("empty", DType::F32, "[0]"),
            tensor("pair", DType::Str, "[2]"),
            tensor("words", DType::Str, "[_]").with_codec(Codec::Npz),
            tensor("depth", DType::U16, "[_, _]").with_codec(Codec::Png),
            tensor("points", DType::F32, "[n, 3]"),
            tensor("rank_7", DType::Bool, "[_, _, _, _, _, _, _]").list(Axis::Any),
            tensor("rgb", DType::U8, "[_, _, 3]").with_codec(Codec::Image).convert_to_rgb(),
            tensor("kept", DType::U8, "[224, 224, 3]").with_codec(jpeg).keep_encoded(true),
            Field::image("photo").nullable(),
            Field::image("pngs").with_codec(Codec::Png).list(Axis::Fixed(2)),
            Field::scalar("tags", DType::Str).list(Axis::Any),
            Field::scalar("three_tags", DType::Bytes).list(Axis::Fixed(3)),
            Field::scalar("gaps", DType::F64).nullable().list(n).nullable().list(Axis::Any).nullable(),
            Field::scalar("list_of_scalars", DType::F32).list(Axis::Any),
            tensor("list_of_tensors", DType::F32, "[3]").list(Axis::Any),
            tensor("list_of_options", DType::F32, "[3]").nullable().list(n),
            Field::label("weather", ["Clear", "light rain"]).list(Axis::Any),
            Field::structure("left", camera.clone()),
            Field::structure("others", camera).list(n),
        ]);
        Schema::new("Frame", fields).unwrap()
    }

    pub(super) fn hostile_names() -> Schema {
        let odd = [
            "",
            " ",
            "_",
            "a b",
            "a_b",
            "A_B",
            "a__b",
            "a_b_2",
            "0",
            "1st",
            "field_0",
            "type",
            "self",
            "Self",
            "crate",
            "gen",
            "true",
            "r#fn",
            "größe",
            "名前",
            "🙂",
            "e\u{301}",
            "\u{e9}",
            "a\nb",
            "\0",
            "\"]",
            "\\",
            "\u{202e}x",
            "FIELDS",
            "INFO",
            "Item",
            "None",
            "Ok",
            "HTTPStatus",
            "__value",
            "{}",
        ];
        let types = [
            "Row",
            "String",
            "Option",
            "Result",
            "Vec",
            "Self",
            "Bytes",
            "Array2",
            "Unischema",
            "f32",
            "dtype",
            "9",
            "",
        ];
        let inner = |name: &str| {
            let fields =
                [Field::scalar("text", DType::Str).nullable().list(Axis::Any), Field::label(name, [name])];
            Field::structure(format!("of {name}"), Schema::new(name, fields).unwrap())
        };
        let axes = ["n", "N", "None", "type", "self", "é", "名", "_1", "axis"].map(Axis::named);
        let description =
            "```\npanic!()\n```\n\n~~~\n\n\tindented\n-     listed\r\rbare\u{202e}\u{2066} */ \0\n/";
        let fields = odd.iter().map(|name| Field::scalar(*name, DType::U8)).chain(types.map(inner)).chain([
            Field::label("labels", odd),
            Field::scalar("described", DType::Bytes).with_description(description),
            Field::tensor("axes", DType::F32, axes.into_iter().collect()),
            Field::tensor("same_axes", DType::F32, [axes[1], axes[0]].into_iter().collect()),
        ]);
        Schema::new("not a name", fields).unwrap()
    }
}

#[test]
fn many_arrays_do_not_fill_the_stack() {
    let fields = (0..100).map(|index| tensor(&format!("c{index}"), DType::F32, "[1024]"));
    let source = rust_source(&Schema::new("", fields).unwrap());
    assert_eq!((source.matches("[f32; 1024]").count(), source.matches("Vec<f32>").count()), (4, 96));
}

#[test]
fn thousands_of_labels_that_clean_to_one_name_stay_apart() {
    let names = ('\u{4e00}'..).take(20_000).map(String::from);
    let source = rust_source(&Schema::new("", [Field::label("class", names)]).unwrap());
    let variants: std::collections::HashSet<_> =
        source.lines().filter(|line| line.starts_with("    Label")).collect();
    assert_eq!(variants.len(), 20_000);
}

#[test]
fn nothing_to_declare_still_gives_types_that_the_derive_takes() {
    let nothing = Field::structure("nothing", Schema::new("", []).unwrap());
    let source = rust_source(&Schema::new("", [nothing, Field::label("class", [""; 0])]).unwrap());
    assert!(
        source.contains("    pub absent: Option<bool>,\n}") && source.contains("    Absent,\n}"),
        "{source}"
    );
}
