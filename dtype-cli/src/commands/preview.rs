//! `dtype preview`

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::value_parser;
use dtype::codec::walk::map_fields;
use dtype::source::refuse_overlap;
use dtype::terminal::Escaped;
use dtype::{Axis, Codec, DType, Error, ErrorKind, Field, Kind, Limits, Result, Schema, Value, image};

use crate::contact_sheet::{self, Tile};
use crate::input::Input;
use crate::terminal::counted;

const EXAMPLES: &str = "\
Examples:
  dtype preview photos sheet.png
  dtype preview drive sheet.png --column camera.image --limit 16 --size 256";

/// Draw the first images of a column as a contact sheet
///
/// They go left to right, in the order of their rows. A null is a crossed-out tile.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The PNG file to write. It may be an earlier sheet, but no other file
    #[arg(index = 2, value_name = "OUT.png")]
    output: PathBuf,
    /// The column, if there are several; `outer.inner` for one inside a struct
    #[arg(short, long, value_name = "NAME")]
    column: Option<String>,
    /// Draw at most this many images
    #[arg(short = 'n', long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(1..))]
    limit: u16,
    /// The side of each tile
    #[arg(long, value_name = "PIXELS", default_value_t = 128, value_parser = value_parser!(u16).range(1..))]
    size: u16,
    #[command(flatten)]
    input: Input,
}

pub(crate) fn run(args: &Args, out: &mut dyn Write) -> Result<()> {
    // A slip of the hand must not overwrite data.
    if !args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err(Error::new(ErrorKind::Usage, "the name of the file to write must end in .png"));
    }
    let (limit, size, limits) =
        (usize::from(args.limit), usize::from(args.size), &args.input.options().limits);
    let (height, width, channels) = contact_sheet::shape(limit, size);
    limits
        .check_image((height * width * channels) as u64)
        .map_err(|error| error.in_file(args.output.display()))?;
    refuse_overlap(&args.input.path, &args.output)?;
    contact_sheet::refuse_other_file(&args.output)?;

    let source = args.input.open()?;
    let locate = |error: Error| error.in_file(args.input.path.display());
    let Column { name, field, .. } =
        pick(columns(&source.schema()?, args.column.is_some())?, args.column.as_deref())
            .map_err(|error| if error.kind() == ErrorKind::Usage { error } else { locate(error) })?;
    let schema = &map_fields(&Schema::new("Row", [field])?, &|field| {
        field.clone().keep_encoded(field.codec().is_image())
    })?;

    let mut tiles = Vec::new();
    source.each_chunk(
        schema,
        limit as u64,
        |chunk| {
            let mut drawn = Vec::new();
            let visited = chunk.visit(&mut |row, origin| {
                let drew = row.and_then(|row| draw(&row, size, limits, limit, &mut drawn));
                drew.map_err(|error| {
                    origin.locate(if error.path().is_empty() { error.in_field(&name) } else { error })
                })
            });
            (drawn, visited)
        },
        |(drawn, visited)| {
            tiles.extend(drawn);
            if tiles.len() >= limit { Ok(ControlFlow::Break(())) } else { visited.map(ControlFlow::Continue) }
        },
    )?;
    tiles.truncate(limit);
    if tiles.is_empty() {
        return Err(locate(Error::new(ErrorKind::Missing, "found no rows")));
    }
    contact_sheet::save(&contact_sheet::sheet(&tiles, size), &args.output)?;
    let (count, output) = (counted(tiles.len() as u64, "tile"), args.output.to_string_lossy());
    Ok(writeln!(out, "Drew {count} of `{}` in {}", Escaped(&name), Escaped(&output))?)
}

/// Adds a tile for each image in `value` until there are `most`, and one for an empty list.
fn draw(value: &Value<'_>, size: usize, limits: &Limits, most: usize, tiles: &mut Vec<Tile>) -> Result<()> {
    match value {
        _ if tiles.len() >= most => {}
        Value::Struct(values) | Value::List(values) if !values.is_empty() => {
            values.iter().try_for_each(|value| draw(value, size, limits, most, tiles))?
        }
        Value::Encoded(file) => tiles.push(contact_sheet::tile(&image::pixels(file, limits)?, size)?),
        Value::Tensor(pixels) => tiles.push(contact_sheet::tile(pixels, size)?),
        _ => tiles.push(contact_sheet::crossed_out(size)),
    }
    Ok(())
}

/// A column that can be drawn.
struct Column {
    /// With dots between the names of the structs around it.
    name: String,
    /// The row's field, with nothing but this column left in it.
    field: Field,
    /// It holds image files, and not tensors that might be pixels.
    has_files: bool,
}

/// `is_named` takes in the columns of bytes, which may hold anything.
fn columns(schema: &Schema, is_named: bool) -> Result<Vec<Column>> {
    let mut found = Vec::new();
    for field in schema.fields() {
        let (name, has_files) = (field.name(), field.codec().is_image());
        if let Kind::Struct(inner) = field.item().kind() {
            for column in columns(inner, is_named)? {
                let item = Field::structure("", Schema::new(inner.name(), [column.field])?);
                let field = field.with_item(item);
                found.push(Column { name: format!("{name}.{}", column.name), field, ..column });
            }
        } else if let Some(field) = if has_files { Some(field.clone()) } else { as_images(field, is_named) } {
            found.push(Column { name: name.into(), field, has_files });
        }
    }
    Ok(found)
}

/// `field` as pixels or as image files, if it may hold such.
fn as_images(field: &Field, is_named: bool) -> Option<Field> {
    let is_image = |axes: &[Axis]| match axes {
        [_, _, channels] => channels.size().is_none_or(|channels| channels <= 4),
        _ => axes.len() == 2,
    };
    match field.dtype()? {
        DType::U8 | DType::U16 if is_image(field.shape()) => Some(field.clone()),
        // Without statistics that rule out nulls, another tool's pixels are inferred as lists.
        dtype @ (DType::U8 | DType::U16) if field.codec() == Codec::Native => {
            let axes = field.all_axes();
            is_image(&axes).then(|| Field::tensor(field.name(), dtype, axes.into_iter().collect()).nullable())
        }
        DType::Bytes if is_named && field.shape().is_empty() && field.codec() == Codec::Native => {
            Some(field.with_item(Field::image("")))
        }
        _ => None,
    }
}

fn pick(mut columns: Vec<Column>, wanted: Option<&str>) -> Result<Column> {
    if columns.is_empty() {
        return Err(Error::new(
            ErrorKind::Missing,
            "found no column of images, or of uint8 or uint16 pixels",
        ));
    }
    let names = Vec::from_iter(columns.iter().map(|column| &*column.name)).join(", ");
    let some_have_files = columns.iter().any(|column| column.has_files);
    columns.retain(|column| wanted.map_or(column.has_files == some_have_files, |name| column.name == name));
    let message = match (columns.len(), wanted) {
        (1, _) | (2.., Some(_)) => return Ok(columns.swap_remove(0)),
        (_, Some(name)) => format!("--column `{name}`: no such column of images; there are {names}"),
        (_, None) => format!("there are several columns of images; pick one with --column: {names}"),
    };
    Err(Error::new(ErrorKind::Usage, message))
}
