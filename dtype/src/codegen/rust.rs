//! Rust types whose derived schema reads the data of a given one.

use std::collections::{BTreeSet, HashMap};

use dtype_core::terminal::Escaped;

use super::enums::{enum_labels, variant_schema};
use super::names::{self, Case, Scope};
use crate::{Axis, Codec, DType, Field, Kind, Name, Schema, Shape, Type};

/// The most bytes in one `[T; N]`, and in all of them. A row lives on the stack.
const LARGEST_ARRAY: usize = 4 << 10;
const ALL_ARRAYS: usize = 16 << 10;

/// The arrays whose type tells their rank, by rank.
const ARRAYS: [&str; 7] = ["Array0", "Array1", "Array2", "Array3", "Array4", "Array5", "Array6"];

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self static struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// What the source uses, and what the program around it is likely to.
const TAKEN_TYPES: &str = "Row Unischema Array0 Array1 Array2 Array3 Array4 Array5 Array6 ArrayD Bytes Complex \
    Datetime Decimal Encoded F8E4M3 F8E5M2 Timedelta Batch Dataset Error Reader Writer Path Box Clone Copy Debug \
    Default Drop Eq Err Fn From Into Iterator None Ok Option Ord PartialEq Result Send Sized Some String Sync Vec";

const DECODING_HINT: &str = "    // For decoded pixels, use the type `Array3<u8>` with
    // #[unischema(shape = [_, _, 3], codec = image, convert = rgb)]
";

/// Source that needs only `dtype`: `use` lines, the struct `Row`, then the types inside it.
///
/// ```
/// let schema = dtype::Schema::from_json(r#"{"fields": [{"name": "id", "dtype": "int64"}]}"#)?;
/// assert!(dtype::codegen::rust_source(&schema).contains("pub id: i64"));
/// # Ok::<(), dtype::Error>(())
/// ```
pub fn rust_source(schema: &Schema) -> String {
    let mut source = Source {
        imports: BTreeSet::from(["Unischema"]),
        arrays: BTreeSet::new(),
        type_names: Scope::of_types(TAKEN_TYPES, KEYWORDS),
        declared: HashMap::new(),
        declarations: String::new(),
        array_bytes: 0,
    };
    let row = declaration(Form::Struct, "Row", &source.fields(schema));
    let imports = use_line("dtype::ndarray", &source.arrays) + &use_line("dtype", &source.imports);
    format!("{imports}{row}{}", source.declarations)
}

struct Source {
    imports: BTreeSet<&'static str>,
    arrays: BTreeSet<&'static str>,
    type_names: Scope,
    /// The name of each type by its wanted name and its body, so that equal types are declared once.
    declared: HashMap<(String, String), String>,
    declarations: String,
    array_bytes: usize,
}

impl Source {
    fn fields(&mut self, schema: &Schema) -> String {
        self.members(schema, "pub ")
    }

    fn members(&mut self, schema: &Schema, visibility: &str) -> String {
        if schema.fields().is_empty() {
            return format!(
                "    // The data has no fields, but a struct needs one.\n    {visibility}absent: Option<bool>,\n"
            );
        }
        let idents =
            Scope::new(Case::Snake, "field", KEYWORDS).claim_all(schema.fields().iter().map(Field::name));
        let axis_names = names::of_axes(schema.fields().iter().flat_map(Field::all_axes), KEYWORDS);
        let mut body = String::new();
        for (field, ident) in schema.fields().iter().zip(idents) {
            let (ty, axes) = self.field_type(field.ty());
            let axes =
                axes.iter().map(|axis| axis_names.get(axis).cloned().unwrap_or_else(|| axis.to_string()));
            let axes: Vec<_> = axes.collect();
            let has_usual_codec =
                field.codec() == if field.stays_encoded() { Codec::Image } else { Codec::Native };
            let attributes = [
                rename(field.name(), &ident),
                (!axes.is_empty()).then(|| format!("shape = [{}]", axes.join(", "))),
                (!has_usual_codec).then(|| format!("codec = {}", field.codec())),
                field.converts_to_rgb().then(|| "convert = rgb".into()),
                field.is_upright().then(|| "upright".into()),
                field.zone().map(|zone| format!("zone = {zone:?}")),
                field.is_finite().then(|| "finite".into()),
                field.range().map(|range| format!("range = {range}")),
            ];
            let aliases = field.names().skip(1).map(|alias| Some(format!("alias = {alias:?}")));
            body += &doc_comment(field.description());
            if matches!(field.item().kind(), Kind::Image) {
                body += DECODING_HINT;
            }
            body += &format!(
                "{}    {visibility}{ident}: {ty},\n",
                attribute_line(attributes.into_iter().chain(aliases))
            );
        }
        body
    }

    /// The Rust type, and the axes for its `shape` attribute, which are none if the type says it all.
    fn field_type(&mut self, ty: Type<'_>) -> (String, Vec<Axis>) {
        let field = ty.field();
        let (item, tells_shape) = self.item_type(field.item(), matches!(ty.kind(), Kind::List { .. }));
        let mut axes = field.all_axes();
        let lists = axes.len() - field.shape().len();
        // `ArrayD` takes all of the attribute's axes for its own.
        if field.shape().len() >= ARRAYS.len() || axes[..lists].iter().all(|len| *len == Axis::Any) {
            axes.drain(..lists);
            if tells_shape {
                axes.clear();
            }
        }
        (wrap(ty, item), axes)
    }

    /// The type inside all lists and options, and whether it tells the item's shape.
    fn item_type(&mut self, item: Type<'_>, in_list: bool) -> (String, bool) {
        let field = item.field();
        let ty = match item.kind() {
            Kind::Tensor { dtype, shape } => {
                let (tensor, tells_shape) = self.tensor(dtype, shape, in_list && !item.is_nullable());
                if !field.stays_encoded() {
                    return (tensor, tells_shape);
                }
                self.imports.insert("Encoded");
                return (format!("Encoded<{tensor}>"), tells_shape);
            }
            Kind::Image => {
                self.imports.insert("Encoded");
                "Encoded".into()
            }
            Kind::Label(names) => {
                self.declare(Form::Labels, field.name(), variants(names, |_| String::new()))
            }
            Kind::Struct(schema) => {
                let (form, body) = match enum_labels(field) {
                    Some(names) => (Form::Enum, variants(names, |name| self.variant_data(schema, name))),
                    None => (Form::Struct, self.fields(schema)),
                };
                self.declare(form, if schema.name().is_empty() { field.name() } else { schema.name() }, body)
            }
            Kind::List { .. } => unreachable!("an item is inside all lists"),
        };
        (ty, true)
    }

    fn variant_data(&mut self, variants: &Schema, name: &str) -> String {
        let Some(data) = variant_schema(variants, name) else { return String::new() };
        format!(
            " {{\n{}    }}",
            String::from_iter(self.members(data, "").lines().map(|line| format!("    {line}\n")))
        )
    }

    /// Straight inside a `Vec`, numbers and arrays would stack into one tensor and not make a list.
    fn tensor(&mut self, dtype: DType, shape: &Shape, in_vec: bool) -> (String, bool) {
        self.imports.extend(imports_of(dtype));
        let (element, is_text) = (dtype.rust_name(), dtype.size().is_none());
        let is_open = shape.iter().all(|axis| *axis == Axis::Any);
        match shape.axes() {
            [] if is_text || !in_vec => (element, true),
            [Axis::Fixed(len)] if !in_vec && self.has_room_for(dtype, *len) => {
                (format!("[{element}; {len}]"), true)
            }
            [_] if !is_text => (format!("Vec<{element}>"), is_open),
            axes => {
                let array = ARRAYS.get(axes.len()).unwrap_or(&"ArrayD");
                self.arrays.insert(array);
                (format!("{array}<{element}>"), is_open && axes.len() < ARRAYS.len())
            }
        }
    }

    fn has_room_for(&mut self, dtype: DType, len: usize) -> bool {
        let bytes = len.saturating_mul(dtype.size().unwrap_or(size_of::<String>()));
        let fits = bytes <= LARGEST_ARRAY && self.array_bytes + bytes <= ALL_ARRAYS;
        self.array_bytes += if fits { bytes } else { 0 };
        fits
    }

    fn declare(&mut self, form: Form, wanted: &str, body: String) -> String {
        let name = self.declared.entry((wanted.to_owned(), body)).or_insert_with_key(|(_, body)| {
            let name = self.type_names.claim(wanted);
            self.declarations += &declaration(form, &name, body);
            name
        });
        name.clone()
    }
}

/// `item` inside the lists and options of `ty`.
fn wrap(ty: Type<'_>, item: String) -> String {
    let inner = match ty.kind() {
        Kind::List { item: items, .. } => format!("Vec<{}>", wrap(items, item)),
        _ => item,
    };
    if ty.is_nullable() { format!("Option<{inner}>") } else { inner }
}

/// `data` gives what follows the variant of a name.
fn variants(names: &[Name], mut data: impl FnMut(&str) -> String) -> String {
    if names.is_empty() {
        return "    // The data has no labels, but an enum needs one.\n    Absent,\n".into();
    }
    let idents = Scope::new(Case::Camel, "label", KEYWORDS).claim_all(names.iter().map(|name| &**name));
    let variant = |(name, ident): (&Name, String)| {
        format!("{}    {ident}{},\n", attribute_line([rename(name, &ident)]), data(name))
    };
    names.iter().zip(idents).map(variant).collect()
}

fn imports_of(dtype: DType) -> &'static [&'static str] {
    match dtype {
        DType::F16 => &["f16"],
        DType::BF16 => &["bf16"],
        DType::C64 | DType::C128 => &["Complex"],
        DType::F8E4M3FN => &["F8E4M3"],
        DType::F8E5M2 => &["F8E5M2"],
        DType::Datetime(_) => &["Datetime", "unit"],
        DType::Timedelta(_) => &["Timedelta", "unit"],
        DType::Decimal { .. } => &["Decimal"],
        DType::Bytes => &["Bytes"],
        _ => &[],
    }
}

fn use_line(module: &str, names: &BTreeSet<&str>) -> String {
    match Vec::from_iter(names.iter().copied()).as_slice() {
        [] => String::new(),
        [name] => format!("use {module}::{name};\n"),
        names => format!("use {module}::{{{}}};\n", names.join(", ")),
    }
}

#[derive(Clone, Copy)]
enum Form {
    Struct,
    Labels,
    Enum,
}

fn declaration(form: Form, name: &str, body: &str) -> String {
    let (keyword, traits) = match form {
        Form::Struct => ("struct", "Clone, Debug, PartialEq"),
        Form::Labels => ("enum", "Clone, Copy, Debug, PartialEq, Eq"),
        Form::Enum => ("enum", "Clone, Debug, PartialEq"),
    };
    format!("\n#[derive(Unischema, {traits})]\npub {keyword} {name} {{\n{body}}}\n")
}

fn rename(name: &str, ident: &str) -> Option<String> {
    (name != ident).then(|| format!("rename = {name:?}"))
}

fn attribute_line(attributes: impl IntoIterator<Item = Option<String>>) -> String {
    let attributes: Vec<_> = attributes.into_iter().flatten().collect();
    if attributes.is_empty() {
        String::new()
    } else {
        format!("    #[unischema({})]\n", attributes.join(", "))
    }
}

/// Fences and indents are defused, since `cargo test` would run what is in them as an example.
fn doc_comment(description: &str) -> String {
    let comment = |line: &str| {
        let words: String = line.split_whitespace().map(|word| format!(" {}", Escaped(word))).collect();
        format!("    ///{}\n", words.replace("```", r"\`\`\`").replace("~~~", r"\~\~\~"))
    };
    description.trim().lines().map(comment).collect()
}
