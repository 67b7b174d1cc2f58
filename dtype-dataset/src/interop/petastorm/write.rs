//! Writes a schema as a pickle of plain constructor calls. It is ASCII, as a footer's values must be text.

use dtype_core::{Codec, DType, Field, Schema};

use super::storable::is_python_name;

/// The value of the footer key `dataset-toolkit.unischema.v1`, for a schema that
/// [`storable_schema`](super::storable_schema) returned.
pub fn write_schema(storable: &Schema) -> String {
    // The name has no bearing on the data, but Petastorm names a class after it.
    let name = if is_python_name(storable.name()) { storable.name() } else { "Row" };
    let fields: String = storable.fields().iter().map(field).collect();
    call("petastorm.unischema", "Unischema", &format!("{}({fields}l", text(name))) + "."
}

fn field(field: &Field) -> String {
    let dtype = field.dtype().unwrap_or(DType::Str);
    let axes: String = field.shape().iter().map(|axis| axis.size().map_or("N".into(), int)).collect();
    let nullable = if field.is_nullable() { "I01\n" } else { "I00\n" };
    let (name, class, codec) = (text(field.name()), class(dtype, field.codec()), codec(dtype, field.codec()));
    call("petastorm.unischema", "UnischemaField", &format!("{name}{class}({axes}t{codec}{nullable}"))
}

fn class(dtype: DType, codec: Codec) -> String {
    match dtype {
        // Petastorm casts a column's values to this class, and NumPy's strings drop final NULs.
        DType::Bytes if codec == Codec::Native => global("builtins", "bytes"),
        DType::Bytes => global("numpy", "bytes_"),
        DType::Str => global("numpy", "str_"),
        DType::Bool => global("numpy", "bool_"),
        DType::Decimal { .. } => global("decimal", "Decimal"),
        // The bare `datetime64` and `timedelta64` classes have no unit.
        DType::Datetime(_) | DType::Timedelta(_) => call("numpy", "dtype", &text(&dtype.to_string())),
        _ => global("numpy", &dtype.to_string()),
    }
}

fn codec(dtype: DType, codec: Codec) -> String {
    let (class, arguments) = match codec {
        Codec::Native => ("ScalarCodec", spark_type(dtype)),
        Codec::Npy => ("NdarrayCodec", String::new()),
        Codec::Npz => ("CompressedNdarrayCodec", String::new()),
        Codec::Jpeg { quality } => ("CompressedImageCodec", text("jpeg") + &int(quality)),
        // OpenCV tells a file's format from its bytes, so this reads JPEG files too.
        Codec::Png | Codec::Image => ("CompressedImageCodec", text("png")),
    };
    call("petastorm.codecs", class, &arguments)
}

/// The type that Spark gives the column. It has no unsigned ones.
fn spark_type(dtype: DType) -> String {
    let (class, arguments) = match dtype {
        DType::Bool => ("BooleanType", String::new()),
        DType::I8 => ("ByteType", String::new()),
        DType::U8 | DType::I16 => ("ShortType", String::new()),
        DType::U16 | DType::I32 => ("IntegerType", String::new()),
        DType::U32 | DType::I64 => ("LongType", String::new()),
        DType::U64 => ("DecimalType", int(20) + &int(0)),
        DType::Decimal { precision, scale } => ("DecimalType", int(precision) + &int(scale)),
        DType::F32 => ("FloatType", String::new()),
        DType::F64 => ("DoubleType", String::new()),
        DType::Str => ("StringType", String::new()),
        _ => ("BinaryType", String::new()),
    };
    call("pyspark.sql.types", class, &arguments)
}

fn global(module: &str, name: &str) -> String {
    format!("c{module}\n{name}\n")
}

fn call(module: &str, name: &str, arguments: &str) -> String {
    format!("{}({arguments}tR", global(module, name))
}

fn int(number: impl std::fmt::Display) -> String {
    format!("I{number}\n")
}

/// A `UNICODE` opcode. A newline would end it and start another opcode, so all but printable ASCII is escaped.
fn text(text: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' if c != '\\' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("V{}\n", text.chars().map(escape).collect::<String>())
}
