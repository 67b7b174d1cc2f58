//! Rows as `.npz` archives, with one member a field.

mod infer;
pub(crate) mod names;
pub(crate) mod read;
mod tree;
mod write;

use dtype_core::rules::{NamedAxes, check_null};
use dtype_core::{FieldType, Result, Schema, Type, Unischema, Value, err};

pub use self::infer::SchemaInference;
use self::tree::Folder;
use self::write::Writer;
use crate::budget::Budget;
use crate::bytes::all_or_nothing;
use crate::{Limits, zip};

/// Checks `row` against its schema and appends it to `out` as an `.npz` that `np.load` opens.
///
/// # Errors
/// Fails on the first value that does not fit its field, and on text that ends in NUL, which NumPy
/// would cut. [`Error::path`](dtype_core::Error::path) names the field, and `out` is as it was.
///
/// # Examples
/// ```
/// #[derive(dtype::Unischema)]
/// struct Scan {
///     id: i64,
///     #[unischema(shape = [_, 3])]
///     points: dtype::ndarray::Array2<f32>,
/// }
///
/// # fn main() -> dtype::Result<()> {
/// let mut bytes = Vec::new();
/// dtype::encode(&Scan { id: 7, points: [[1., 2., 3.]].to_vec().into() }, &mut bytes)?;
/// assert_eq!(dtype::decode::<Scan>(&bytes)?.id, 7);
///
/// let flat = Scan { id: 8, points: [[1., 2.]].to_vec().into() };
/// let error = dtype::encode(&flat, &mut bytes).unwrap_err();
/// assert_eq!(error.to_string(), "`points`: expected float32[_, 3], found float32[1, 2]");
/// # Ok(())
/// # }
/// ```
pub fn encode<T: Unischema>(row: &T, out: &mut Vec<u8>) -> Result<()> {
    encode_value(T::SCHEMA, &row.to_row(), out)
}

/// Reads a row that [`encode`] or `np.savez` wrote. Views among its fields borrow from `bytes`.
///
/// Members match fields by name, and extra ones are ignored. An absent member is `None` or the
/// field's default.
///
/// # Errors
/// Fails if `bytes` are cut or damaged, or do not fit `T::SCHEMA`; [`Error::path`](dtype_core::Error::path) names the field.
pub fn decode<'a, T: Unischema + FieldType<'a>>(bytes: &'a [u8]) -> Result<T> {
    decode_with(bytes, &Limits::default())
}

/// [`decode`] under other limits.
///
/// # Errors
/// As [`decode`].
pub fn decode_with<'a, T: Unischema + FieldType<'a>>(bytes: &'a [u8], limits: &Limits) -> Result<T> {
    T::from_value(decode_value(T::SCHEMA, bytes, limits)?)
}

/// [`encode`] for a schema that is known at run time.
///
/// # Errors
/// As [`encode`].
pub fn encode_value(schema: &Schema, row: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    schema.check(row)?;
    all_or_nothing(out, |out| {
        let mut writer = Writer::new(out);
        writer.fields(schema, row)?;
        writer.finish()
    })
}

/// [`decode`] for a schema that is known at run time. The row borrows from `bytes` where it can.
///
/// # Errors
/// As [`decode`].
pub fn decode_value<'a>(schema: &Schema, bytes: &'a [u8], limits: &Limits) -> Result<Value<'a>> {
    read::read_struct(
        schema,
        Folder::root(&tree::files(zip::members(bytes)?)?),
        &mut Budget::new(limits, bytes.len() as u64),
    )
}

/// The schema under which [`decode_value`] reads every member of an `.npz`.
///
/// Sizes are fixed as the headers give them, except where a list's items differ. Labels and
/// decimals come back as the text that they are stored as.
///
/// # Errors
/// Fails if the archive is damaged, or a member has a type that no field holds, such as Python
/// objects. The data of arrays is not read, so it is not verified either.
///
/// # Examples
/// ```
/// use dtype::{Limits, encode_value, infer_schema};
/// use dtype::{DType, Field, Schema};
///
/// let schema = Schema::new("Scan", [Field::tensor("ranges", DType::F32, "[_]".parse()?)])?;
/// let mut bytes = Vec::new();
/// encode_value(&schema, &schema.row([("ranges", vec![1f32, 2.].into())])?, &mut bytes)?;
/// let inferred = infer_schema(&bytes, &Limits::default())?;
/// assert_eq!(inferred.fields()[0].to_string(), "ranges: float32[2]");
/// # Ok::<(), dtype::Error>(())
/// ```
pub fn infer_schema(bytes: &[u8], limits: &Limits) -> Result<Schema> {
    let mut inference = SchemaInference::default();
    inference.add(bytes, limits)?;
    inference.finish()
}

/// The member name of a value stored on its own, as in Petastorm.
const LONE_NAME: &str = "arr";

/// Appends an archive that holds one checked value.
pub(crate) fn encode_lone(ty: Type<'_>, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut writer = Writer::new(out);
    writer.entry(LONE_NAME, ty, value)?;
    writer.finish()
}

/// The inverse of [`encode_lone`].
pub(crate) fn decode_lone<'a, 's>(
    ty: Type<'s>,
    bytes: &'a [u8],
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let files = tree::files(zip::members(bytes)?)?;
    match (Folder::root(&files).entry(LONE_NAME), files.first()) {
        (Some(entry), _) => read::read_entry(ty, entry, named, budget),
        (None, None) => check_null(ty).map(|()| Value::Null),
        (None, Some(other)) => {
            let found = String::from_utf8_lossy(other.member.name);
            Err(err!(Missing, "expected the member \"{LONE_NAME}.npy\", found {found:?}"))
        }
    }
}
