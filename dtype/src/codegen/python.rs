//! Python classes whose schema reads the data of a given one.

use std::collections::{BTreeSet, HashMap};

use super::enums::{enum_labels, variant_schema};
use super::names::{Case, Scope};
use crate::{Axis, Codec, DType, Field, Kind, Name, Schema, Type};

/// With the names that annotations use, which a field of that name would hide.
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    bytes decimal dt enum list ml_dtypes np self str";

const TAKEN_TYPES: &str = "Row Annotated NDArray Any Exception Path";

/// Source that needs only the Python package: imports, the classes inside the row, then the class `Row`.
///
/// ```
/// let schema = dtype::Schema::from_json(r#"{"fields": [{"name": "id", "dtype": "int64"}]}"#)?;
/// assert!(dtype::codegen::python_source(&schema).contains("    id: np.int64\n"));
/// # Ok::<(), dtype::Error>(())
/// ```
pub fn python_source(schema: &Schema) -> String {
    let mut source = Source {
        imports: BTreeSet::from([(2, "import dtype as dt")]),
        type_names: Scope::of_types(TAKEN_TYPES, KEYWORDS),
        declared: HashMap::new(),
        declarations: String::new(),
    };
    let row = source.fields(schema);
    let imports = Vec::from_iter(source.imports);
    let groups = imports.chunk_by(|left, right| left.0 == right.0).map(|group| {
        let (plain, from): (Vec<_>, Vec<_>) =
            group.iter().map(|(_, line)| *line).partition(|line| line.starts_with("import"));
        [plain, from].concat().join("\n") + "\n"
    });
    format!(
        "{}{}\n\n@dt.unischema\nclass Row:\n{row}",
        Vec::from_iter(groups).join("\n"),
        source.declarations
    )
}

struct Source {
    /// Each with its group: the standard library, other packages, and dtype.
    imports: BTreeSet<(u8, &'static str)>,
    type_names: Scope,
    /// The name of each class by its wanted name and its body, so that equal classes are declared once.
    declared: HashMap<(String, String), String>,
    declarations: String,
}

impl Source {
    fn fields(&mut self, schema: &Schema) -> String {
        let idents =
            Scope::new(Case::Snake, "field", KEYWORDS).claim_all(schema.fields().iter().map(Field::name));
        let lines = schema.fields().iter().zip(idents).map(|(field, ident)| {
            let rename = (field.name() != ident).then(|| format!("dt.Rename({})", quoted(field.name())));
            let aliases = field.names().skip(1).map(|alias| format!("dt.Alias({})", quoted(alias)));
            let doc =
                (!field.description().is_empty()).then(|| format!("dt.Doc({})", quoted(field.description())));
            format!(
                "    {ident}: {}\n",
                self.annotation(field.ty(), rename.into_iter().chain(aliases).chain(doc).collect(), false)
            )
        });
        Some(String::from_iter(lines)).filter(|body| !body.is_empty()).unwrap_or("    pass\n".into())
    }

    /// `outer` are the marks of the whole field.
    fn annotation(&mut self, ty: Type<'_>, outer: Vec<String>, in_list: bool) -> String {
        let (field, mut marks) = (ty.field(), Vec::new());
        let class = match ty.kind() {
            Kind::List { len, item } => {
                marks.extend((*len != Axis::Any).then(|| shape(&[*len])));
                format!("list[{}]", self.annotation(item, Vec::new(), true))
            }
            Kind::Struct(schema) if let Some(names) = enum_labels(field) => {
                Vec::from_iter(names.iter().map(|name| self.variant(schema, name, names.len() == 1)))
                    .join(" | ")
            }
            Kind::Struct(schema) => {
                let body = self.fields(schema);
                self.declare(
                    if schema.name().is_empty() { field.name() } else { schema.name() },
                    "@dt.unischema\n",
                    "",
                    body,
                )
            }
            Kind::Label(names) => {
                self.imports.insert((0, "import enum"));
                self.declare(field.name(), "", "(enum.Enum)", members(names))
            }
            Kind::Image => "dt.Encoded".into(),
            Kind::Tensor { dtype, shape: axes } => {
                // A `list` of bare numbers would be a tensor.
                let is_array = !axes.is_empty() || in_list && !ty.is_nullable() && dtype.size().is_some();
                marks.extend(is_array.then(|| shape(axes)));
                let needs_dtype = field.stays_encoded() || !dtype.is_numeric() && dtype.size().is_some();
                marks.extend(needs_dtype.then(|| format!("dt.DType(\"{dtype}\")")));
                if field.stays_encoded() { "dt.Encoded".into() } else { self.tensor(dtype, is_array) }
            }
        };
        if !matches!(ty.kind(), Kind::List { .. }) {
            marks.extend(codec(field));
            marks.extend(field.converts_to_rgb().then(|| "dt.Rgb()".into()));
            marks.extend(field.is_upright().then(|| "dt.Upright()".into()));
            marks.extend(field.zone().map(|zone| format!("dt.Zone({})", quoted(zone))));
            marks.extend(field.is_finite().then(|| "dt.Finite()".into()));
            marks.extend(field.range().map(|range| {
                let bounds =
                    [("min", range.start), (if range.excludes_end { "below" } else { "max" }, range.end)];
                let bounds =
                    bounds.into_iter().filter_map(|(name, bound)| Some(format!("{name}={}", bound?)));
                format!("dt.Range({})", Vec::from_iter(bounds).join(", "))
            }));
        }
        marks.extend(outer);
        let class = if ty.is_nullable() { class + " | None" } else { class };
        if marks.is_empty() {
            return class;
        }
        self.imports.insert((0, "from typing import Annotated"));
        format!("Annotated[{class}, {}]", marks.join(", "))
    }

    /// A class is a variant of its own name, if it stands in a union.
    fn variant(&mut self, variants: &Schema, name: &str, is_alone: bool) -> String {
        let body = variant_schema(variants, name).map_or("    pass\n".into(), |data| self.fields(data));
        let class = self.declare(name, "@dt.unischema\n", "", body);
        if class == name && !is_alone {
            return class;
        }
        self.imports.insert((0, "from typing import Annotated"));
        format!("Annotated[{class}, dt.Variant({})]", quoted(name))
    }

    fn tensor(&mut self, dtype: DType, is_array: bool) -> String {
        let element = match dtype {
            DType::Str if !is_array => return "str".into(),
            DType::Bytes if !is_array => return "bytes".into(),
            DType::Decimal { .. } if !is_array => {
                self.imports.insert((0, "import decimal"));
                return "decimal.Decimal".into();
            }
            DType::BF16 | DType::F8E4M3FN | DType::F8E5M2 => format!("ml_dtypes.{dtype}"),
            DType::Datetime(_) => "np.datetime64".into(),
            DType::Timedelta(_) => "np.timedelta64".into(),
            DType::Decimal { .. } => "np.object_".into(),
            DType::Bool | DType::Str | DType::Bytes => format!("np.{dtype}_"),
            _ => format!("np.{dtype}"),
        };
        self.imports
            .insert((1, if element.starts_with("np.") { "import numpy as np" } else { "import ml_dtypes" }));
        self.imports.extend(is_array.then_some((1, "from numpy.typing import NDArray")));
        if is_array { format!("NDArray[{element}]") } else { element }
    }

    fn declare(&mut self, wanted: &str, decorator: &str, bases: &str, body: String) -> String {
        let name = self.declared.entry((wanted.to_owned(), body)).or_insert_with_key(|(_, body)| {
            let name = self.type_names.claim(wanted);
            self.declarations += &format!("\n\n{decorator}class {name}{bases}:\n{body}");
            name
        });
        name.clone()
    }
}

fn members(names: &[Name]) -> String {
    let idents = Scope::new(Case::Snake, "label", "").claim_all(names.iter().map(|name| &**name));
    let lines = names
        .iter()
        .zip(idents)
        .map(|(name, ident)| format!("    {} = {}\n", ident.to_uppercase(), quoted(name)));
    if names.is_empty() { "    pass\n".into() } else { lines.collect() }
}

fn shape(axes: &[Axis]) -> String {
    let axes = axes.iter().map(|axis| match axis {
        Axis::Fixed(size) => size.to_string(),
        Axis::Any => "None".into(),
        Axis::Named(name) => quoted(name.as_str()),
    });
    format!("dt.Shape({})", Vec::from_iter(axes).join(", "))
}

fn codec(field: &Field) -> Option<String> {
    Some(match field.codec() {
        Codec::Native => return None,
        Codec::Image if field.stays_encoded() => return None,
        Codec::Npy => "dt.Npy()".into(),
        Codec::Npz => "dt.Npz()".into(),
        Codec::Png => "dt.Png()".into(),
        Codec::Jpeg { quality } => format!("dt.Jpeg(quality={quality})"),
        Codec::Image => "dt.Image()".into(),
    })
}

/// A JSON string is also a Python one, as long as it has no escaped surrogate or slash, and ours have none.
fn quoted(text: &str) -> String {
    let mut bytes = Vec::new();
    dtype_core::spelling::quote(text, &mut bytes);
    String::from_utf8(bytes).expect("JSON is UTF-8")
}
