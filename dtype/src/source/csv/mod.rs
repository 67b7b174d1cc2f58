//! CSV: one thread cuts the text into records, and any thread gives them types.

mod cells;
mod records;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use self::cells::{Column, Spelling};
use self::records::{Header, Reader, Records};
use super::Extent;
use super::chunk::{Chunk, Chunks, Origin, Visit, chunks_of, least_row_bytes};
use super::detect::counted;
use super::files::{Files, RowFile};
use super::format::{Found, Inference, RowSource};
use crate::terminal::Escaped;
use crate::{Batch, BatchBuilder, Dynamic, Limits, Locate, Result, Rounding, Schema, Value, err};

pub(super) struct Csv {
    pub(super) files: Files,
    pub(super) rounding: Rounding,
    pub(super) limits: Limits,
    pub(super) inference: Inference,
}

impl Csv {
    fn infer(&self) -> Result<Found> {
        let open = |_, file: &RowFile| {
            let (mut reader, header) = Reader::open(file.stream(true)?, self.limits)?;
            // A file of only names has columns too.
            let (header, mut at_least) = (Arc::new(header), Some(Records::default()));
            Ok(move || Ok(reader.read(1)?.or(at_least.take()).map(|records| (header.clone(), records))))
        };
        let look = |(header, records): (Arc<Header>, Records)| {
            let (mut columns, mut rows) = (vec![Column::default(); header.names.len()], 0);
            records.each(&header, |cells, line| {
                let cells = cells.map_err(|error| error.at_line(line))?;
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.add(cell, header.delimiter));
                rows += 1;
                Ok(())
            })?;
            Ok((header, columns, rows))
        };
        // Each column with the number of rows that have it.
        let (mut columns, mut positions, mut all_rows) =
            (Vec::<(String, Column, u64)>::new(), HashMap::new(), 0);
        self.files.survey(open, &look, |(header, found, rows): (Arc<Header>, Vec<Column>, u64)| {
            for (name, column) in
                header.names.iter().zip(found).filter_map(|(name, column)| Some((name.as_ref()?, column)))
            {
                let position = *positions.entry(name.clone()).or_insert_with(|| {
                    columns.push((name.clone(), Column::default(), 0));
                    columns.len() - 1
                });
                columns[position].1.merge(column);
                columns[position].2 += rows;
            }
            all_rows += rows;
            Ok(())
        })?;
        let fields = columns.into_iter().map(|(name, mut column, rows)| {
            if rows < all_rows {
                column.add_absent();
            }
            Ok(column.field(&name))
        });
        Found::new(fields, Some(all_rows))
    }

    /// For each field, its column.
    fn bind(&self, header: &Header, schema: &Schema) -> Result<Vec<Option<usize>>> {
        let mut unused: HashMap<_, _> = header
            .names
            .iter()
            .enumerate()
            .filter_map(|(column, name)| Some((name.as_deref()?, column)))
            .collect();
        let columns =
            schema.fields().iter().map(|field| match field.names().find_map(|name| unused.remove(name)) {
                None => field.when_absent().map(|_| None).in_field(field.name()),
                column => Ok(column),
            });
        let columns = columns.collect::<Result<_>>()?;
        match unused.into_iter().min_by_key(|(_, column)| *column) {
            Some((name, _)) if !self.inference.is_narrowed_by(schema) => {
                Err(err!(Schema, "the schema has no such field").in_field(name))
            }
            _ => Ok(columns),
        }
    }
}

impl RowSource for Csv {
    fn found(&self) -> Result<&Found> {
        self.inference.get(|| self.infer())
    }

    fn extent(&self) -> Extent {
        self.files.extent(self.inference.rows())
    }

    fn chunks(&self, schema: Arc<Schema>, _: u64) -> Result<Chunks<'_>> {
        Ok(chunks_of(self.files.numbered(), move |(_, file)| {
            let (mut reader, header) = Reader::open(file.stream(false)?, self.limits)?;
            let (columns, least) = (self.bind(&header, &schema)?, least_row_bytes(&schema));
            let table = Arc::new(Table {
                spelling: Spelling::new(header.delimiter, self.rounding),
                header,
                columns,
                schema: schema.clone(),
                path: &file.path,
            });
            Ok(move || {
                let records = reader.read(least)?;
                if records.is_none() && reader.rows_left_out() > 0 {
                    let (path, rows) =
                        (file.path.to_string_lossy(), counted(reader.rows_left_out(), "empty row"));
                    _ = writeln!(
                        std::io::stderr(),
                        "dtype: left out {rows} at the end of {}",
                        Escaped(&path)
                    );
                }
                Ok(records.map(|records| Box::new(Rows { records, table: table.clone() }) as _))
            })
        }))
    }

    fn is_untyped(&self) -> bool {
        true
    }
}

/// One file, as it is read.
struct Table<'s> {
    header: Header,
    /// For each field, its column.
    columns: Vec<Option<usize>>,
    schema: Arc<Schema>,
    spelling: Spelling,
    path: &'s Path,
}

impl Table<'_> {
    /// A row that has not been checked. It takes the memory of `spare`.
    fn row<'c>(&self, cells: &[&'c str], mut spare: Vec<Value<'c>>) -> Result<Value<'c>> {
        spare.clear();
        for (field, column) in self.schema.fields().iter().zip(&self.columns) {
            let value = |column: usize| cells::value(field, cells[column], &self.spelling);
            spare.push(column.map_or_else(|| field.when_absent(), value).in_field(field.name())?);
        }
        Ok(Value::Struct(spare))
    }
}

struct Rows<'s> {
    records: Records,
    table: Arc<Table<'s>>,
}

impl Chunk for Rows<'_> {
    fn bytes(&self) -> usize {
        self.records.bytes
    }

    fn visit(&self, visit: &mut Visit<'_>) -> Result<()> {
        self.records.each(&self.table.header, |cells, line| {
            let row = cells.and_then(|cells| self.table.row(cells, Vec::new()));
            visit(
                row.and_then(|row| self.table.schema.check(&row).map(|()| row)),
                Origin::Line(self.table.path, line),
            )
        })
    }

    fn to_batch(&self, schema: &Schema) -> Result<Batch<Dynamic>> {
        let (mut builder, mut spare) = (BatchBuilder::new(schema), Vec::new());
        let Table { spelling, columns, .. } = &*self.table;
        let is_plain = schema.fields().iter().all(|field| spelling.agrees_with_json(field));
        self.records.each(&self.table.header, |cells, line| {
            if let (Ok(cells), true) = (&cells, is_plain)
                && builder.push_texts(
                    columns.iter().map(|column| column.map_or("", |column| cells[column])),
                    spelling.rounding,
                )
            {
                return Ok(());
            }
            let row = cells.and_then(|cells| self.table.row(cells, std::mem::take(&mut spare)));
            let pushed = row.and_then(|row| builder.push(&row).map(|()| row));
            if let Value::Struct(values) =
                pushed.map_err(|error| Origin::Line(self.table.path, line).locate(error))?
            {
                spare = values;
            }
            Ok(())
        })?;
        Ok(builder.finish())
    }
}
