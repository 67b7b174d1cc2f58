//! Turns the pickle of a Petastorm `Unischema` into a [`Schema`].

use std::collections::HashSet;

use dtype_core::rules::MAX_RANK;
use dtype_core::{Axis, Codec, DType, Error, Field, Result, Schema, Shape, err};

use super::objects::{Instance, Node};
use super::pickle::Pickle;

/// The dtype assumed for a decimal whose precision and scale the pickle does not give.
const ANY_DECIMAL: DType = DType::Decimal { precision: 38, scale: 0 };

/// The schema of a Petastorm dataset.
#[derive(Clone, Debug, PartialEq)]
pub struct PetastormSchema {
    /// The fields that can be read, in the pickle's order. Where the pickle leaves them open, a
    /// decimal has 38 digits and no scale, and a time has no unit.
    pub schema: Schema,
    /// The name of each other field, and why it cannot be read.
    pub unsupported: Vec<(String, String)>,
}

/// Reads the value of the footer key `dataset-toolkit.unischema.v1`. Nothing in it is executed.
///
/// # Errors
/// Fails if the pickle is damaged, is no `Unischema`, or names a Python function that has no part in one.
pub fn read_schema(pickle: &[u8]) -> Result<PetastormSchema> {
    let pickle = Pickle::parse(pickle)?;
    let root = Node::root(&pickle);
    let mut user_defined = Vec::new();
    let schema = unischema(root, &mut user_defined);
    match root.globals_outside(&user_defined).find(|name| !belongs_in_a_schema(name)) {
        Some(name) => {
            Err(malformed(format!("names `{name}`, which is no part of a schema; nothing was run")))
        }
        None => schema,
    }
}

fn malformed(fault: impl std::fmt::Display) -> Error {
    err!(Format, "the pickle of Petastorm's schema {fault}")
}

fn belongs_in_a_schema(global: &str) -> bool {
    match global.rsplit_once('.').unwrap_or_default() {
        ("petastorm.unischema", "Unischema" | "UnischemaField")
        | ("collections", "OrderedDict")
        | ("copyreg", "_reconstructor")
        | ("pyspark.serializers", "_restore")
        | ("_codecs", "encode")
        | ("numpy.core.multiarray", "scalar")
        | ("numpy", "dtype" | "ndarray" | "object_" | "void")
        | ("numpy", "longdouble" | "clongdouble" | "float128" | "complex256")
        | ("builtins", "object" | "tuple" | "list" | "dict")
        | ("datetime", "date" | "datetime") => true,
        ("petastorm.codecs", class) => class.ends_with("Codec"),
        ("pyspark.sql.types", class) => class.ends_with("Type") || class == "StructField",
        _ => dtype_of_class(global).is_some(),
    }
}

/// Collects in `user_defined` the fields with a custom codec, whose pickled state may name any class.
fn unischema<'g>(root: Node<'g>, user_defined: &mut Vec<Node<'g>>) -> Result<PetastormSchema> {
    let root = root.instance().filter(|root| root.class == "petastorm.unischema.Unischema");
    let root = root.ok_or_else(|| malformed("holds no `Unischema`"))?;
    let name = root.attribute_among(usize::MAX, "_name", 0).and_then(Node::word).unwrap_or("Row");
    let nodes = field_nodes(&root).ok_or_else(|| malformed("has no list of fields"))?;
    let (mut fields, mut unsupported, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for (position, node) in nodes.into_iter().enumerate() {
        let damaged = || malformed(format!("has no `UnischemaField` at position {position}"));
        let declared = node.instance().filter(|field| field.class == "petastorm.unischema.UnischemaField");
        let declared = declared.ok_or_else(damaged)?;
        let name =
            declared.argument(0).and_then(|name| str::from_utf8(name.text()?).ok()).ok_or_else(damaged)?;
        if !names.insert(name) {
            return Err(malformed("has two fields of this name").in_field(name));
        }
        let codec = declared.argument(3).and_then(Node::instance);
        if codec.is_some_and(|codec| codec.is_new && !belongs_in_a_schema(&codec.class)) {
            user_defined.push(node);
        }
        match field(name, &declared) {
            Ok(field) => fields.push(field),
            Err(reason) => unsupported.push((name.to_owned(), reason)),
        }
    }
    Ok(PetastormSchema { schema: Schema::new(name, fields)?, unsupported })
}

fn field_nodes<'g>(root: &Instance<'g>) -> Option<Vec<Node<'g>>> {
    let fields = root.attribute_among(usize::MAX, "_fields", 1)?;
    if root.state.is_none() {
        return Some(fields.items()?.collect());
    }
    // Python 2 gives an `OrderedDict` its pairs as an argument, and Python 3 adds them afterwards.
    match fields.instance().and_then(|dict| dict.argument(0)) {
        Some(pairs) => pairs.items()?.map(|pair| pair.item(1)).collect(),
        None => fields.items().map(|_| fields.entries().map(|(_, field)| field).collect()),
    }
}

/// The field, or why it cannot be read.
fn field(name: &str, declared: &Instance<'_>) -> Result<Field, String> {
    let storage = declared.argument(3).filter(|codec| !codec.is_none());
    let storage = storage.map(|codec| codec.instance().ok_or("its codec is no codec object")).transpose()?;
    let codec = storage.as_ref().map_or(Ok(Codec::Native), codec)?;
    let dtype = match dtype(declared.argument(1).ok_or("it has no dtype")?)? {
        ANY_DECIMAL => storage.as_ref().and_then(spark_decimal).unwrap_or(ANY_DECIMAL),
        dtype => dtype,
    };
    let shape = declared.argument(2).and_then(shape);
    let shape =
        shape.ok_or_else(|| format!("its shape is no tuple of up to {MAX_RANK} sizes and `None`s"))?;
    let field = Field::tensor(name, dtype, shape).with_codec(codec);
    Schema::new("", [field.clone()]).map_err(|error| error.message().to_owned())?;
    let is_nullable = declared.argument(4).and_then(Node::int).is_some_and(|flag| flag != 0);
    Ok(if is_nullable { field.nullable() } else { field })
}

fn codec(codec: &Instance<'_>) -> Result<Codec, String> {
    match codec.class.strip_prefix("petastorm.codecs.") {
        Some("ScalarCodec") => Ok(Codec::Native),
        Some("NdarrayCodec") => Ok(Codec::Npy),
        Some("CompressedNdarrayCodec") => Ok(Codec::Npz),
        Some("CompressedImageCodec") => {
            let format = codec.attribute("_image_codec", 0).and_then(Node::word).unwrap_or("png");
            let quality = codec.attribute("_quality", 1).and_then(Node::int).unwrap_or(80);
            match format.trim_start_matches('.').to_ascii_lowercase().as_str() {
                "png" => Ok(Codec::Png),
                // OpenCV clamps the quality likewise.
                "jpeg" | "jpg" | "jpe" => Ok(Codec::Jpeg { quality: quality.clamp(1, 100) as u8 }),
                other => Err(format!("its images are `{other}`, and only PNG and JPEG can be read")),
            }
        }
        _ => Err(format!("its codec is the Python class `{}`, which only Python can run", codec.class)),
    }
}

fn spark_decimal(codec: &Instance<'_>) -> Option<DType> {
    let spark = codec.attribute("_spark_type", 0)?.instance()?;
    let number = |name, argument| spark.attribute(name, argument)?.int()?.try_into().ok();
    Some(DType::Decimal { precision: number("precision", 0)?, scale: number("scale", 1)? })
}

fn shape(shape: Node<'_>) -> Option<Shape> {
    if shape.is_none() {
        return Some(Shape::default());
    }
    let axes = shape.items().filter(|axes| axes.len() <= MAX_RANK)?;
    // Petastorm does not check an axis declared as 0, so it may have any size in the files.
    axes.map(|axis| match if axis.is_none() { 0 } else { axis.int()? } {
        ..=0 => Some(Axis::Any),
        size => size.try_into().ok().map(Axis::Fixed),
    })
    .collect()
}

/// Petastorm takes a class, a `numpy.dtype` or a string.
fn dtype(node: Node<'_>) -> Result<DType, String> {
    let (name, dtype) = if let Some(class) = node.global() {
        (class.clone(), dtype_of_class(&class))
    } else if let Some(text) = node.word().map(str::to_owned).or_else(|| typestr(&node.instance()?)) {
        (text.clone(), text.parse().ok().or_else(|| DType::from_typestr(&text)))
    } else {
        return Err("it has no dtype".into());
    };
    dtype.ok_or_else(|| format!("its dtype `{name}` has no counterpart outside Python"))
}

/// The typestr of a `numpy.dtype`. The unit of a time comes from the pickled state.
fn typestr(dtype: &Instance<'_>) -> Option<String> {
    let code = dtype.argument(0).filter(|_| dtype.class == "numpy.dtype")?.word()?;
    let step = || {
        let step = dtype.state?.item(8)?.item(1)?;
        let (unit, count) = (String::from_utf8(step.item(0)?.bytes()?).ok()?, step.item(1)?.int()?);
        (unit != "generic").then(|| format!("[{count}{unit}]"))
    };
    Some(format!("{code}{}", step().unwrap_or_default()))
}

fn dtype_of_class(class: &str) -> Option<DType> {
    Some(match class.rsplit_once('.')? {
        ("numpy", "bool_") | ("builtins", "bool") => DType::Bool,
        ("numpy", "intc") => DType::I32,
        ("numpy", "uintc") => DType::U32,
        ("numpy", "longlong") | ("builtins", "int" | "long") => DType::I64,
        ("numpy", "ulonglong") => DType::U64,
        ("builtins", "float") => DType::F64,
        ("builtins", "complex") => DType::C128,
        ("numpy", "str_" | "unicode_") | ("builtins", "str" | "unicode") => DType::Str,
        ("numpy", "bytes_" | "string_") | ("builtins", "bytes" | "bytearray") => DType::Bytes,
        ("decimal", "Decimal") => ANY_DECIMAL,
        ("numpy" | "ml_dtypes", name) => name.parse().ok()?,
        _ => return None,
    })
}
