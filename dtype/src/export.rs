//! Saves the columns of any [source] as arrays, in one `.npz` or safetensors file.

use std::ops::ControlFlow;
use std::path::Path;

use dtype_codec::arrays::{Container, StackedRows, Stacks};

use crate::source::{self, Chunk, Event, images, refuse_overlap};
use crate::{DType, Field, Kind, Locate, Result, Schema, Value, err};

/// The choices of [`export`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How the source is opened.
    pub source: source::Options,
    /// Saves only [these columns](source::Source::select).
    pub columns: Vec<String>,
    /// Takes the place of a file at the destination, which is else an error.
    pub replace: bool,
}

/// Saves each column as an array whose first axis is the rows, and gives the number of rows. The destination's
/// extension, `.npz` or `.safetensors`, picks the format.
///
/// A struct's fields become arrays such as `meta.robot`, images their pixels, and labels their positions.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (table, arrays) = (folder.path().join("rows.csv"), folder.path().join("rows.npz"));
/// std::fs::write(&table, "id,score\n7,0.5\n8,2\n")?;
/// assert_eq!(dtype::export(&table, &arrays, &Default::default(), |_| ())?, 2);
/// # Ok::<(), dtype::Error>(())
/// ```
///
/// # Errors
/// Fails, and writes nothing, on what an array cannot hold: a null, a list, or rows of different shapes.
pub fn export(
    source: impl AsRef<Path>,
    destination: impl AsRef<Path>,
    options: &Options,
    mut tell: impl FnMut(Event<'_>),
) -> Result<u64> {
    let (path, destination) = (source.as_ref(), destination.as_ref());
    let container = match destination.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "npz" => Container::Npz,
        Some(extension) if extension == "safetensors" => Container::Safetensors,
        _ => return Err(err!(Usage, "the name of the file to write must end in .npz or .safetensors")),
    };
    refuse_overlap(path, destination)?;
    if !options.replace && destination.exists() {
        return Err(err!(Exists, "this file exists; to write over it, add the option `replace`")
            .in_file(destination.display()));
    }
    let source = options.source.open(path)?;
    source.skipped().iter().for_each(|file| tell(Event::Skipped(file)));
    let (schema, folder) =
        (source.select(&options.columns)?, Path::new(".").join(destination).with_file_name(""));
    let mut stacks = Stacks::new(container, &folder).in_file(destination.display())?;
    let count = declare(&mut stacks, "", &schema).map_err(|error| {
        error.map_message(|cause| format!("{cause}; name the other columns with the option `columns`"))
    })?;

    let (has_images, limits) = (schema.fields().iter().any(images::holds_files), &options.source.limits);
    let stack = |chunk: Box<dyn Chunk + '_>| {
        let (mut runs, mut rows) = (Vec::from_iter((0..count).map(|_| StackedRows::default())), 0);
        chunk.visit(&mut |row, origin| {
            let pushed = row.and_then(|mut row| {
                if has_images {
                    images::decode_all(&schema, &mut row, limits)?;
                }
                push(&mut runs.iter_mut(), &schema, &row)
            });
            rows += 1;
            pushed.map_err(|error| origin.locate(error))
        })?;
        Ok((runs, rows))
    };
    let (mut done, total) = (0, source.extent().rows);
    source.each_chunk(&schema, u64::MAX, stack, |stacked: Result<(_, u64)>| {
        let (runs, rows) = stacked?;
        stacks.append(runs).map_err(|error| error.in_row(done)).in_file(path.display())?;
        done += rows;
        tell(Event::Progress { done: Some(done), total });
        Ok(ControlFlow::Continue(()))
    })?;
    stacks.save(destination).map(|()| done).in_file(destination.display())
}

/// Adds an array for each field, and gives their number.
fn declare(stacks: &mut Stacks, prefix: &str, schema: &Schema) -> Result<usize> {
    let mut arrays = |field: &Field| {
        let name = format!("{prefix}{}", field.name());
        match field.ty().kind() {
            Kind::Struct(inner) => return declare(stacks, &format!("{name}."), inner),
            Kind::Tensor { dtype, shape } => stacks.declare(
                &name,
                dtype,
                &Vec::from_iter(shape.iter().map(|axis| axis.size().unwrap_or(0))),
            ),
            Kind::Label(_) => stacks.declare(&name, DType::I64, &[]),
            Kind::Image => stacks.declare(&name, DType::U8, &[0, 0, 3]),
            Kind::List { .. } => Err(err!(Unsupported, "an array cannot hold {}", field.ty())),
        }
        .map(|()| 1)
    };
    schema.fields().iter().map(|field| arrays(field).in_field(field.name())).sum()
}

fn push(runs: &mut std::slice::IterMut<'_, StackedRows>, schema: &Schema, row: &Value<'_>) -> Result<()> {
    let Value::Struct(values) = row else { unreachable!("a row is a struct") };
    schema.fields().iter().zip(values).try_for_each(|(field, value)| {
        let mut push_array = |value: &Value<'_>| {
            let tensor =
                value.view().ok_or_else(|| err!(Null, "an array cannot hold {}", value.describe()))?;
            tensor.in_c_order(|tensor| runs.next().expect("each field has been declared").push(tensor))
        };
        match (field.ty().kind(), value) {
            (Kind::Struct(inner), Value::Struct(_)) => push(runs, inner, value),
            (_, Value::Label(position)) => push_array(&Value::from(*position as i64)),
            _ => push_array(value),
        }
        .in_field(field.name())
    })
}
