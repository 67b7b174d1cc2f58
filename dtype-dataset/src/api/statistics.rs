//! What each field holds, summed up over batches.

use std::ops::Range;

use dtype_core::spelling::Printer;
use dtype_core::{DType, Field, Kind, Result, Rounding, Scalar, Schema, Type, Value};
use serde_json::json;

use super::batch::Batch;
use super::reader::Reader;
use crate::exec::{self, Work};
use crate::parquet::NAT;
use crate::schema::is_time;
use crate::table::moments::{BLOCK, Moments};
use crate::table::{Body, ColumnData, Values, is_float};

/// A fixed last axis up to this size is summed up for each position.
const MOST_POSITIONS: usize = 64;

/// Statistics of each field, over the batches that were added.
///
/// ```
/// use dtype::{Batch, Statistics, Unischema};
///
/// #[derive(Unischema)]
/// struct Point { at: [f32; 2] }
///
/// let mut statistics = Statistics::new(Point::SCHEMA);
/// statistics.add(&Batch::<Point>::from_rows([Point { at: [0.0, 5.0] }, Point { at: [2.0, 5.0] }])?)?;
/// assert_eq!(statistics.fields()[0].positions()[0].mean, 1.0);
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Statistics {
    schema: Schema,
    fields: Vec<FieldStatistics>,
}

/// What one field holds. For a list, all but `count` and `nulls` speak of its items.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldStatistics {
    /// A nested field is named as in `meta.robot`.
    pub name: String,
    /// How many values are not null.
    pub count: u64,
    /// How many are null.
    pub nulls: u64,
    /// The least and the greatest size of each list and axis, the outermost first; `None` where there was no value.
    pub sizes: Vec<Option<[usize; 2]>>,
    /// Each label, and how often it occurs.
    pub labels: Vec<(String, u64)>,
    dtype: Option<DType>,
    zone: Option<String>,
    /// One for each position of a small last axis, and otherwise one.
    moments: Vec<Moments>,
    has_positions: bool,
    /// Exact where an `f64` is not.
    counts: Option<[i128; 2]>,
    nats: u64,
    texts: Option<[Vec<u8>; 2]>,
}

/// Some numbers, without their NaNs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The least, to the nearest `f64`.
    pub min: f64,
    /// The greatest, to the nearest `f64`.
    pub max: f64,
    /// The mean.
    pub mean: f64,
    /// The standard deviation of the population, as NumPy's `std` gives it.
    pub std: f64,
}

impl Summary {
    fn of(Moments { count, least, most, mean, squares, .. }: Moments) -> Self {
        let [min, max, mean, std] = [least, most, mean, (squares / count).sqrt()]
            .map(|value| if count > 0.0 { value } else { f64::NAN });
        Self { min, max, mean, std }
    }
}

impl Statistics {
    /// Those of no rows.
    pub fn new(schema: &Schema) -> Self {
        let mut fields = Vec::new();
        list_fields(schema, "", &mut fields);
        Self { schema: schema.clone(), fields }
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    /// Fails if it has another schema.
    pub fn add<T, L>(&mut self, batch: &Batch<T, L>) -> Result<()> {
        self.require(batch.schema())?;
        let (table, rows) = batch.parts();
        add_fields(&self.schema, &table.columns, rows, &mut self.fields)
    }

    /// Adds the rows that `other` has seen.
    ///
    /// # Errors
    /// Fails if it has another schema.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.require(&other.schema)?;
        for (own, other) in self.fields.iter_mut().zip(&other.fields) {
            (own.count, own.nulls, own.nats) =
                (own.count + other.count, own.nulls + other.nulls, own.nats + other.nats);
            other.sizes.iter().enumerate().for_each(|(axis, sizes)| widen(&mut own.sizes[axis], *sizes));
            own.labels.iter_mut().zip(&other.labels).for_each(|(own, other)| own.1 += other.1);
            own.moments.iter_mut().zip(&other.moments).for_each(|(own, other)| *own = own.merged(*other));
            widen(&mut own.counts, other.counts);
            widen(&mut own.texts, other.texts.clone());
        }
        Ok(())
    }

    fn require(&self, schema: &Schema) -> Result<()> {
        if self.schema == *schema {
            return Ok(());
        }
        Err(dtype_core::err!(Schema, "these statistics are of other fields"))
    }

    /// Each field, with those of a struct after it.
    pub fn fields(&self) -> &[FieldStatistics] {
        &self.fields
    }

    /// A JSON array with an object for each field. It lacks the keys that say nothing, and a NaN is null.
    pub fn to_json(&self) -> String {
        serde_json::Value::from_iter(self.fields.iter().map(FieldStatistics::to_json)).to_string()
    }
}

impl<T> Reader<T> {
    /// Reads the selected rows on all cores, and sums up each field.
    ///
    /// # Errors
    /// Fails at the first bad row.
    pub fn statistics(&self) -> Result<Statistics> {
        const PIECE_ROWS: usize = 8192;
        let mut all = Statistics::new(self.schema());
        for batch in self.scan(usize::MAX) {
            let batch = batch?;
            let step = batch.len().div_ceil(2 * exec::cores()).clamp(1, PIECE_ROWS);
            let pieces = Vec::from_iter(
                (0..batch.len()).step_by(step).map(|start| batch.slice(start..batch.len().min(start + step))),
            );
            let sum_up = |piece| {
                let mut own = Statistics::new(batch.schema());
                own.add(piece).map(|()| own)
            };
            exec::map(Work::Compute, &pieces, sum_up)?.iter().try_for_each(|own| all.merge(own))?;
        }
        Ok(all)
    }
}

impl FieldStatistics {
    /// How many elements are NaN or `NaT`.
    pub fn nans(&self) -> u64 {
        self.nats + self.all().nans
    }

    /// The least and the greatest element, exactly, of numbers, times and texts.
    pub fn extremes(&self) -> Option<[Value<'static>; 2]> {
        let (dtype, all) = (self.dtype?, self.all());
        if let Some(counts) = self.counts {
            return Some(counts.map(|count| {
                Value::Scalar(Scalar::from_bytes(dtype, &count.to_le_bytes()[..dtype.size().unwrap_or(0)]))
            }));
        }
        if let Some(texts) = &self.texts {
            return Some(texts.each_ref().map(|text| String::from_utf8_lossy(text).into_owned().into()));
        }
        let own = |value: f64| {
            if dtype == DType::Bool {
                Some(Scalar::new(value > 0.0))
            } else {
                Scalar::new(value).cast(dtype, Rounding::Exact).ok()
            }
        };
        (all.count > 0.0).then_some([own(all.least)?, own(all.most)?].map(Value::Scalar))
    }

    /// All elements, if there are numbers that are not NaN.
    pub fn summary(&self) -> Option<Summary> {
        Some(self.all()).filter(|all| all.count > 0.0).map(Summary::of)
    }

    /// Each position of a fixed last axis of up to 64, as normalising needs. Empty for other fields.
    pub fn positions(&self) -> Vec<Summary> {
        self.moments
            .iter()
            .copied()
            .filter(|_| self.has_positions && self.all().count > 0.0)
            .map(Summary::of)
            .collect()
    }

    fn to_json(&self) -> serde_json::Value {
        let mut object = json!({"name": self.name, "count": self.count, "nulls": self.nulls});
        let spelled = |value: Value<'_>| {
            let (field, mut text) =
                (Field::scalar("", self.dtype?).with_zone(self.zone.as_deref()), Vec::new());
            Printer::new(&mut text).value(field.ty(), &value).ok()?;
            let text = String::from_utf8_lossy(&text);
            let parsed: serde_json::Value = serde_json::from_str(&text).unwrap_or_else(|_| json!(text));
            // serde_json's own parser may change a float's last bit.
            Some(if parsed.is_f64() { json!(text.parse::<f64>().ok()?) } else { parsed })
        };
        if let Some([min, max]) = self.extremes().map(|both| both.map(spelled)) {
            (object["min"], object["max"]) = (min.into(), max.into());
        }
        if self.dtype.is_some_and(|dtype| is_float(dtype) || is_time(dtype)) {
            object["nans"] = self.nans().into();
        }
        if let Some(Summary { mean, std, .. }) = self.summary() {
            (object["mean"], object["std"]) = (mean.into(), std.into());
        }
        if !self.sizes.is_empty() {
            object["sizes"] = json!(self.sizes);
        }
        if let positions @ [_, ..] = &self.positions()[..] {
            let each = |part: fn(&Summary) -> f64| Vec::from_iter(positions.iter().map(part));
            object["positions"] = json!({"min": each(|own| own.min), "max": each(|own| own.max), "mean": each(|own| own.mean), "std": each(|own| own.std)});
        }
        if !self.labels.is_empty() {
            object["labels"] = self.labels.iter().cloned().collect();
        }
        object
    }

    fn all(&self) -> Moments {
        self.moments.iter().copied().fold(Moments::EMPTY, Moments::merged)
    }

    fn add_elements(&mut self, values: &Values, elements: Range<usize>) {
        match values.dtype {
            DType::Str => widen(
                &mut self.texts,
                values.string_extremes(elements.clone()).map(|both| both.map(<[u8]>::to_vec)),
            ),
            dtype if is_time(dtype) => values.typed::<i64>()[elements.clone()].iter().for_each(|&ticks| {
                self.nats += u64::from(ticks == NAT);
                widen(&mut self.counts, (ticks != NAT).then_some([ticks.into(); 2]));
            }),
            DType::I64 | DType::U64 | DType::Decimal { .. } => {
                widen(&mut self.counts, values.integer_extremes(elements.clone()))
            }
            _ => {}
        }
        let step = BLOCK - BLOCK % self.moments.len();
        for start in elements.clone().step_by(step) {
            let Some(floats) = values.as_floats(start..elements.end.min(start + step)) else { return };
            Moments::add(&mut self.moments, &floats);
        }
    }
}

fn widen<T: Ord>(range: &mut Option<[T; 2]>, other: Option<[T; 2]>) {
    *range = match (range.take(), other) {
        (Some([least, most]), Some([other_least, other_most])) => {
            Some([least.min(other_least), most.max(other_most)])
        }
        (own, other) => own.or(other),
    };
}

fn list_fields(schema: &Schema, outer: &str, fields: &mut Vec<FieldStatistics>) {
    for field in schema.fields() {
        let (name, item) = (format!("{outer}{}", field.name()), field.item().kind());
        let positions = field
            .shape()
            .last()
            .and_then(|axis| axis.size())
            .filter(|size| (1..=MOST_POSITIONS).contains(size));
        let rank = if matches!(item, Kind::Image) { field.lists().len() + 3 } else { field.all_axes().len() };
        fields.push(FieldStatistics {
            name: name.clone(),
            count: 0,
            nulls: 0,
            sizes: vec![None; rank],
            labels: if let Kind::Label(names) = item {
                names.iter().map(|name| (name.to_string(), 0)).collect()
            } else {
                Vec::new()
            },
            dtype: field.dtype(),
            zone: field.zone().map(String::from),
            moments: vec![Moments::EMPTY; positions.unwrap_or(1)],
            has_positions: positions.is_some(),
            counts: None,
            nats: 0,
            texts: None,
        });
        if let Kind::Struct(inner) = item {
            list_fields(inner, &format!("{name}."), fields);
        }
    }
}

fn count_fields(ty: Type<'_>) -> usize {
    match ty.field().item().kind() {
        Kind::Struct(inner) => 1 + inner.fields().iter().map(|field| count_fields(field.ty())).sum::<usize>(),
        _ => 1,
    }
}

fn add_fields(
    schema: &Schema,
    columns: &[ColumnData],
    slots: Range<usize>,
    mut fields: &mut [FieldStatistics],
) -> Result<()> {
    for (field, data) in schema.fields().iter().zip(columns) {
        let own = fields
            .split_off_mut(..count_fields(field.ty()))
            .expect("the fields were listed from this schema");
        let nulls =
            data.valid.get(slots.clone()).map_or(0, |valid| valid.iter().filter(|valid| !**valid).count());
        (own[0].count, own[0].nulls) =
            (own[0].count + (slots.len() - nulls) as u64, own[0].nulls + nulls as u64);
        add_slots(field.ty(), 0, data, slots.clone(), own)?;
    }
    Ok(())
}

/// `fields` are those of the column, and then of all inside it. `axis` counts the lists around `ty`.
fn add_slots(
    ty: Type<'_>,
    axis: usize,
    data: &ColumnData,
    mut slots: Range<usize>,
    fields: &mut [FieldStatistics],
) -> Result<()> {
    while !slots.is_empty() {
        let run = slots.start..data.first_null(slots.clone()).unwrap_or(slots.end);
        slots.start = run.end + 1;
        let own = &mut fields[0];
        match (&data.body, ty.kind()) {
            _ if run.is_empty() => {}
            (Body::List { offsets, items }, Kind::List { item, .. }) => {
                run.clone().for_each(|slot| {
                    widen(&mut own.sizes[axis], Some([offsets[slot + 1] - offsets[slot]; 2]))
                });
                add_slots(item, axis + 1, items, offsets[run.start]..offsets[run.end], fields)?;
            }
            (Body::Struct(columns), Kind::Struct(schema)) => {
                add_fields(schema, columns, run, &mut fields[1..])?
            }
            (Body::Tensors(tensors), Kind::Label(_)) => {
                tensors.values.typed::<i64>()[run].iter().for_each(|label| own.labels[*label as usize].1 += 1)
            }
            _ if ty.field().stays_encoded() => {
                for slot in run {
                    let Value::Encoded(image) = data.value(ty, slot)? else { continue };
                    let shape = image.header().shape().into_iter().chain([1]);
                    own.sizes[axis..]
                        .iter_mut()
                        .zip(shape)
                        .for_each(|(sizes, size)| widen(sizes, Some([size; 2])));
                }
            }
            _ => {
                let tensors = data.tensors();
                for slot in run.clone().take(if ty.field().shape().iter().all(|axis| axis.size().is_some()) {
                    1
                } else {
                    usize::MAX
                }) {
                    own.sizes[axis..]
                        .iter_mut()
                        .zip(tensors.shape(slot).iter())
                        .for_each(|(sizes, size)| widen(sizes, Some([*size; 2])));
                }
                own.add_elements(&tensors.values, tensors.elements(run));
            }
        }
    }
    Ok(())
}
