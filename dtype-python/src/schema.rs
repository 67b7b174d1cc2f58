//! A schema, as the package's `Schema` holds it.

use dtype::codegen::{python_source, rust_source};
use dtype::{Kind, Rounding};
use pyo3::prelude::*;

use crate::arrays::Borrowed;
use crate::error::Result;
use crate::from_python::Converter;

#[pyclass(frozen, eq, module = "dtype._native")]
#[derive(PartialEq)]
pub(crate) struct Schema(pub(crate) dtype::Schema);

#[pymethods]
impl Schema {
    #[new]
    fn new(json: &str) -> Result<Self> {
        Ok(Self(dtype::Schema::from_json(json)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn names(&self) -> Vec<&str> {
        self.0.fields().iter().map(dtype::Field::name).collect()
    }

    fn field_type(&self, index: usize) -> String {
        self.0.fields()[index].ty().to_string()
    }

    fn inner(&self, index: usize) -> Option<Self> {
        if let Kind::Struct(inner) = self.0.fields()[index].item().kind() {
            Some(Self(inner.clone()))
        } else {
            None
        }
    }

    fn select(&self, names: Vec<String>) -> Result<Self> {
        Ok(Self(self.0.select(names)?))
    }

    fn with_defaults(&self, defaults: Vec<(String, Bound<'_, PyAny>)>) -> Result<Self> {
        let (mut fields, borrowed) = (self.0.fields().to_vec(), Borrowed::default());
        for (name, object) in defaults {
            let field = &mut fields[self.0.require(&name)?];
            let value =
                Converter { borrowed: &borrowed, rounding: Rounding::Exact }.value(field.ty(), &object);
            let value = value.map_err(|failure| failure.locate(|error| error.in_field(&name)))?;
            *field = field.clone().with_default(value.into_owned());
        }
        Ok(Self(dtype::Schema::new(self.0.name(), fields)?))
    }

    fn python_source(&self) -> String {
        python_source(&self.0)
    }

    fn rust_source(&self) -> String {
        rust_source(&self.0)
    }
}
