//! Hive partitions: columns that exist only as folders called `name=value`.

use dtype_core::{DType, Error, Field, Kind, Result, Rounding, Value, err};
use percent_encoding::percent_decode_str;

use super::version_in;

/// The values that one file's folders called `name=value` give.
#[derive(Debug, Default)]
pub struct Partitions(Vec<(String, Option<String>)>);

impl Partitions {
    /// Those of a path with `/` between its parts. `created_by` is the writer of a Parquet file.
    ///
    /// # Errors
    /// Fails if a name is not UTF-8.
    pub fn of(file_name: &str, created_by: Option<&str>) -> Result<Self> {
        let duckdb = created_by.and_then(|writer| writer.strip_prefix("DuckDB"));
        let is_old_duckdb = duckdb.is_some_and(|version| version_in(version) < (1, 5));
        let is_null = |value| value == "__HIVE_DEFAULT_PARTITION__" || is_old_duckdb && value == "NULL";
        let decode = |text| {
            percent_decode_str(text)
                .decode_utf8()
                .map(String::from)
                .map_err(|_| err!(Format, "a partition folder's name is not UTF-8"))
        };
        let folders = file_name.rsplit('/').skip(1).filter_map(|folder| folder.split_once('='));
        let folders = folders.filter(|(name, _)| !name.is_empty());
        let values = folders
            .map(|(name, value)| Ok((decode(name)?, (!is_null(value)).then(|| decode(value)).transpose()?)));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        values.reverse();
        Ok(Self(values))
    }

    /// The columns, the outermost folder's first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == name)?.1.as_deref()
    }

    /// Infers `int64` if every value is an integer in canonical form, and otherwise text, so that `007` stays text.
    pub fn infer<'p>(name: &str, files: impl Iterator<Item = &'p Self> + Clone) -> Field {
        let mut texts = files.map(|file| file.text(name));
        let integers = texts
            .clone()
            .flatten()
            .all(|text| text.parse::<i64>().is_ok_and(|number| number.to_string() == text));
        let field = Field::scalar(name, if integers { DType::I64 } else { DType::Str });
        if texts.any(|text| text.is_none()) { field.nullable() } else { field }
    }

    /// This file's value for `field`.
    ///
    /// # Errors
    /// Fails if it does not fit. The error's path starts below the field.
    pub fn value(&self, field: &Field) -> Result<Value<'static>> {
        let Some(text) = self.text(field.name()) else {
            return dtype_core::rules::check_null(field.ty()).map(|()| Value::Null);
        };
        let quoted = || serde_json::Value::from(text).to_string();
        let is_integer = |text: &str| text.parse::<i128>().is_ok();
        let refusal =
            |error: Error| Error::new(error.kind(), format!("in the partition folder: {}", error.message()));
        let json = match field.ty().kind() {
            // An engine that partitions by a label sees only its index.
            Kind::Label(names)
                if !names.iter().any(|name| is_integer(name))
                    && let Some(index) = text.parse().ok().filter(|index| *index < names.len()) =>
            {
                return Ok(Value::Label(index));
            }
            Kind::Tensor { dtype: DType::Datetime(_), .. } if is_integer(text) => {
                return Err(refusal(err!(
                    Value,
                    "{text} may be a year, a date or a count; read it as an integer"
                )));
            }
            Kind::Tensor { dtype: DType::Datetime(_), .. } => quoted().replacen(' ', "T", 1),
            Kind::Tensor { dtype: DType::Bytes, shape } if shape.is_empty() => {
                return Ok(Value::Bytes(text.as_bytes().to_vec().into()));
            }
            Kind::Tensor { dtype: DType::Bool, .. } if ["true", "false"].contains(&&*text.to_lowercase()) => {
                text.to_lowercase()
            }
            Kind::Tensor { dtype, .. } if dtype.is_numeric() || matches!(dtype, DType::Timedelta(_)) => {
                match text.parse::<i128>() {
                    Ok(integer) => integer.to_string(),
                    Err(_) if text.parse::<serde_json::Number>().is_ok() => text.to_owned(),
                    Err(_) => quoted(),
                }
            }
            _ => quoted(),
        };
        dtype_codec::json::parse_value(field.ty(), &json, Rounding::Exact)
            .map(Value::into_owned)
            .map_err(refusal)
    }
}
