//! Random sequences of appends and changes, on random schemas, against a list of rows.

use dtype::{
    Batch, Compression, DType, Dataset, Edit, Field, Kind, Mode, Result, Schema, Value, WriteOptions,
};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::random;
use crate::trials::{draw, effort};

struct Model {
    /// `id` is the first.
    fields: Vec<Field>,
    rows: Vec<Vec<Value<'static>>>,
    next_id: i64,
}

fn values(row: Value<'static>) -> Vec<Value<'static>> {
    let Value::Struct(values) = row else { panic!("a row is a struct") };
    values
}

/// `field` with a new first label, or a new first field in its struct.
fn grown(field: &Field, name: &str) -> Field {
    match field.item().kind() {
        Kind::Label(names) => {
            field.with_item(Field::label("", [name].into_iter().chain(names.iter().map(|name| &**name))))
        }
        Kind::Struct(inner) => {
            let fields =
                [Field::scalar(name, DType::U8).nullable()].into_iter().chain(inner.fields().iter().cloned());
            field.with_fields(Schema::new(inner.name(), fields).unwrap())
        }
        _ => field.clone().nullable(),
    }
}

fn grow(value: &mut Value<'static>) {
    match value {
        Value::Label(index) => *index += 1,
        Value::Struct(values) => values.insert(0, Value::Null),
        Value::List(items) => items.iter_mut().for_each(grow),
        _ => {}
    }
}

impl Model {
    fn schema(&self) -> Schema {
        Schema::new("Row", self.fields.clone()).unwrap()
    }

    fn step(&mut self, path: &std::path::Path, seed: u64, fresh: Field) -> Result<()> {
        let pick = |salt: u64, end: usize| draw(seed * 16 + salt, end.max(1) as u64) as usize;
        let (edit, name) = (|| Edit::open(path).map(|edit| edit.durable(false)), format!("new{seed}"));
        let (fresh, other) =
            (fresh.with_name(&name), (self.fields.len() > 1).then(|| 1 + pick(1, self.fields.len() - 1)));
        match (if path.exists() { pick(0, 10) } else { 0 }, other) {
            (3, _) => {
                let (least, most) =
                    (pick(2, self.next_id as usize) as i64, pick(3, self.next_id as usize) as i64);
                let before = self.rows.len();
                self.rows.retain(|row| {
                    row[0].get::<i64>().is_some_and(|id| !(least..=most).contains(&id) && id != most / 2)
                });
                assert_eq!(
                    edit()?.delete(&format!("id between {least} and {most} or id = {}", most / 2))?,
                    (before - self.rows.len()) as u64
                );
            }
            (4, _) => edit()?.file_bytes(4 << pick(2, 20)).compact()?,
            (5, _) => {
                let alone = Schema::new("", [fresh.clone()])?;
                let default = values(random::rows(&alone, 1, seed).remove(0)).remove(0);
                let is_optional = pick(2, 2) == 0 || fresh.is_nullable();
                self.fields.push(if is_optional {
                    fresh.nullable()
                } else {
                    fresh.with_default(default.clone())
                });
                self.rows
                    .iter_mut()
                    .for_each(|row| row.push(if is_optional { Value::Null } else { default.clone() }));
                edit()?.evolve_with(&self.schema())?;
            }
            (6, _) => {
                let alone = Schema::new("", [fresh.clone()])?;
                let added = random::rows(&alone, self.rows.len(), seed);
                edit()?
                    .batch_size(1 + pick(2, 40))
                    .add_values(&alone, added.len(), |rows| Batch::from_values(&alone, &added[rows]))?;
                self.rows.iter_mut().zip(added).for_each(|(row, more)| row.extend(values(more)));
                self.fields.push(fresh);
            }
            (7, Some(index)) => {
                let dropped = self.fields.remove(index);
                self.rows.iter_mut().for_each(|row| _ = row.remove(index));
                edit()?.drop_fields([dropped.name()]).evolve_with(&self.schema())?;
            }
            (8, Some(index)) => {
                let old = self.fields.remove(index);
                self.fields.insert(1, old.clone().with_name(name).with_aliases([old.name()]));
                self.rows.iter_mut().for_each(|row| row[1..=index].rotate_right(1));
                edit()?.evolve_with(&self.schema())?;
            }
            (9, Some(index)) => {
                self.fields[index] = grown(&self.fields[index].clone().with_default(None), &name);
                self.rows.iter_mut().for_each(|row| grow(&mut row[index]));
                edit()?.evolve_with(&self.schema())?;
            }
            _ => {
                let compression = if pick(2, 4) == 0 { Compression::Zstd(1) } else { Compression::None };
                let options = WriteOptions::new()
                    .durable(false)
                    .compression(compression)
                    .row_group_bytes(64 << pick(3, 12));
                let mut writer = options.open_with(path, Mode::Append, &self.schema())?;
                for mut row in random::rows(&self.schema(), pick(4, 60), seed).into_iter().map(values) {
                    (row[0], self.next_id) = (self.next_id.into(), self.next_id + 1);
                    writer.write(&Value::Struct(row.clone()))?;
                    self.rows.push(row);
                }
                writer.finish()?;
            }
        }
        Ok(())
    }
}

#[test]
fn any_sequence_of_changes_gives_the_rows_of_a_model() -> Result<()> {
    let (mut runner, schemas) = (TestRunner::deterministic(), random::schema(false).boxed());
    let mut fields = || schemas.new_tree(&mut runner).unwrap().current().fields().to_vec();
    for trial in 0..effort(60, 2000) {
        let parent = tempfile::tempdir()?;
        let (path, first) =
            (parent.path().join("set"), [vec![Field::scalar("id", DType::I64)], fields()].concat());
        let mut model = Model { fields: first, rows: Vec::new(), next_id: 0 };
        for seed in trial * 12..(trial + 1) * 12 {
            model
                .step(&path, seed, fields().remove(0))
                .unwrap_or_else(|error| panic!("step {seed}: {error}\n{}", model.schema()));
            let found = Dataset::open(&path)?
                .read_all()?
                .rows()
                .map(|row| row.map(values))
                .collect::<Result<Vec<_>>>()?;
            assert_eq!(found, model.rows, "step {seed}: {}", model.schema());
        }
    }
    Ok(())
}
