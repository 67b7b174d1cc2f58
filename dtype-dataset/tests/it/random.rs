//! Random schemas, and rows for them whose values invite each encoding.

use dtype::{Axis, Codec, DType, Field, Kind, Schema, Tensor, Type, Value};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;

const OTHER_DTYPES: [&str; 12] = [
    "str",
    "str",
    "bytes",
    "datetime64[D]",
    "datetime64[s]",
    "datetime64[us]",
    "datetime64[ns]",
    "timedelta64[ms]",
    "decimal(1, 0)",
    "decimal(12, 3)",
    "decimal(20, 0)",
    "decimal(38, 38)",
];

/// With `plain`, there is no codec and no fixed size of 0.
pub(crate) fn schema(plain: bool) -> impl Strategy<Value = Schema> {
    let dtype =
        prop_oneof![select(DType::NUMERIC), select(&OTHER_DTYPES).prop_map(|name| name.parse().unwrap())];
    let size = select(if plain { &[1, 2, 3][..] } else { &[0, 1, 1, 2, 2, 2, 3, 3][..] });
    let axis = prop_oneof![Just(Axis::Any), size.prop_map(Axis::Fixed)];
    let tensor =
        (dtype, vec(axis.clone(), 0..4), 0..if plain { 1 } else { 10 }).prop_map(|(dtype, axes, codec)| {
            let field = Field::tensor("", dtype, axes.into_iter().collect());
            match codec {
                8.. if !matches!(dtype, DType::Decimal { .. } | DType::Bytes) => field.with_codec(Codec::Npy),
                7 if dtype == DType::U8 => {
                    Field::tensor("", dtype, "[2, 1, 3]".parse().unwrap()).with_codec(Codec::Png)
                }
                _ => field,
            }
        });
    let item = prop_oneof![8 => tensor, 1 => Just(Field::label("", ["", "on", "öff"]))];
    let item =
        (item, any::<bool>()).prop_map(|(item, nullable)| if nullable { item.nullable() } else { item });
    schema_of(item.prop_recursive(4, 12, 3, move |inner| {
        prop_oneof![
            inner.clone().prop_map(Field::nullable),
            (inner.clone(), axis.clone()).prop_map(|(item, len)| item.list(len)),
            schema_of(inner).prop_map(|schema| Field::structure("", schema)),
        ]
    }))
}

fn schema_of(field: impl Strategy<Value = Field>) -> impl Strategy<Value = Schema> {
    btree_map("[a0. é]{1,3}", field, 1..4).prop_map(|fields| {
        Schema::new("Row", fields.into_iter().map(|(name, field)| field.with_name(name))).unwrap()
    })
}

/// `count` rows of `schema`, the same for each `seed`.
pub(crate) fn rows(schema: &Schema, count: usize, seed: u64) -> Vec<Value<'static>> {
    let mut maker =
        Maker { state: seed, style: seed % 4, nulls: [0, 2, 7, 8][(seed >> 8) as usize % 4], counter: seed };
    (0..count).map(|_| maker.row(schema)).collect()
}

struct Maker {
    state: u64,
    /// Numbers are noise, few and far apart, close together, or rising.
    style: u64,
    /// In eighths.
    nulls: usize,
    counter: u64,
}

impl Maker {
    fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(1);
        xxhash_rust::xxh3::xxh3_64(&self.state.to_le_bytes())
    }

    fn below(&mut self, end: usize) -> usize {
        self.bits() as usize % end
    }

    fn number(&mut self) -> u64 {
        match self.style {
            0 => self.bits(),
            1 => 0x9e37_79b9_7f4a_7c15u64.wrapping_mul(self.below(5) as u64),
            2 => (self.below(9) as u64).wrapping_sub(self.counter % 8),
            _ => {
                self.counter = self.counter.wrapping_add(self.below(900) as u64);
                self.counter
            }
        }
    }

    fn row(&mut self, schema: &Schema) -> Value<'static> {
        Value::Struct(schema.fields().iter().map(|field| self.value(field.ty())).collect())
    }

    fn size(&mut self, axis: &Axis) -> usize {
        axis.size().unwrap_or_else(|| self.below(4))
    }

    fn value(&mut self, ty: Type<'_>) -> Value<'static> {
        match ty.kind() {
            _ if ty.is_nullable() && self.below(8) < self.nulls => Value::Null,
            Kind::Tensor { dtype, shape } => {
                let shape: Vec<_> = shape.iter().map(|axis| self.size(axis)).collect();
                self.tensor(dtype, &shape).into()
            }
            Kind::Label(names) => Value::Label(self.below(names.len())),
            Kind::Struct(schema) => self.row(schema),
            Kind::List { len, item } => Value::List((0..self.size(len)).map(|_| self.value(item)).collect()),
            Kind::Image => unreachable!("no random schema has one"),
        }
    }

    fn tensor(&mut self, dtype: DType, shape: &[usize]) -> Tensor<'static> {
        let numbers = (0..shape.iter().product()).map(|_| self.number());
        let text = |number: u64| if number.is_multiple_of(7) { String::new() } else { format!("é{number}") };
        let element = |number: u64| match dtype {
            DType::Bool => (number & 1).into(),
            DType::Decimal { precision, .. } => {
                (i128::from(number as i64) << 60) % 10i128.pow(precision.into())
            }
            // Within what Parquet's dates and milliseconds hold.
            DType::Datetime(step) if step.unit == dtype::TimeUnit::Days => (number as i32 / 2).into(),
            DType::Datetime(step) if step.unit == dtype::TimeUnit::Seconds => (number as i64 / 1024).into(),
            _ => i128::from(number) << 64 | i128::from(number),
        };
        match (dtype, dtype.size()) {
            (_, Some(size)) => {
                let bytes: Vec<_> =
                    numbers.flat_map(|number| element(number).to_le_bytes().into_iter().take(size)).collect();
                Tensor::from_bytes(dtype, shape, &bytes).map(Tensor::into_owned)
            }
            (DType::Str, _) => Tensor::from_texts(shape, numbers.map(text)),
            _ => Tensor::from_blobs(shape, numbers.map(|number| text(number).into_bytes())),
        }
        .unwrap()
    }
}
