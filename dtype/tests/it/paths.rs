//! Every way of writing or reading a row accepts and refuses the same rows.

use dtype::codec::walk::map_fields;
use dtype::ndarray::{Array2, Array3};
use dtype::{
    Axis, Batch, BatchBuilder, Codec, Dataset, Field, Limits, Mode, Result, Rounding, Schema, Unischema,
    UnischemaOwned, WriteOptions, json,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Unischema, Debug)]
struct Inner {
    #[unischema(shape = [2])]
    pair: Vec<u8>,
}

/// With no codec, so that a dataset's writer takes the typed path.
#[derive(Unischema, Debug)]
struct Plain {
    id: i64,
    name: String,
    pose: [f32; 2],
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n])]
    weights: Option<Vec<f64>>,
    inner: Inner,
}

#[derive(Unischema, Debug)]
struct Coded {
    #[unischema(codec = npy)]
    text: String,
    #[unischema(codec = png)]
    image: Array3<u8>,
}

fn plain() -> impl Strategy<Value = Plain> {
    let mostly = |usual: usize| prop_oneof![4 => Just(usual), 1 => 1..5usize];
    (mostly(2), mostly(3), proptest::option::of(mostly(2)), mostly(2)).prop_map(
        |(rows, columns, weights, pair)| Plain {
            id: 7,
            name: "a".into(),
            pose: [0.5; 2],
            points: Array2::zeros((rows, columns)),
            weights: weights.map(|len| vec![1.5; len]),
            inner: Inner { pair: vec![0; pair] },
        },
    )
}

fn coded() -> impl Strategy<Value = Coded> {
    ("a?\0?b?", 1..3usize, 1..3usize, 0..7usize).prop_map(|(text, height, width, channels)| Coded {
        text,
        image: Array3::zeros((height, width, channels)),
    })
}

/// `schema` with no rule but its dtypes and ranks, which lets a bad row be stored.
fn loosened(schema: &Schema) -> Schema {
    let loosen = |field: &Field| match field.dtype() {
        Some(dtype) => field.with_item(
            Field::tensor("", dtype, field.shape().iter().map(|_| Axis::Any).collect())
                .with_codec(Codec::Native),
        ),
        None => field.clone(),
    };
    map_fields(schema, &loosen).unwrap()
}

fn verdicts<T: UnischemaOwned + Send + 'static>(typed: &T) -> Result<Vec<(&'static str, bool)>> {
    let (schema, row, loose) = (T::SCHEMA, typed.to_row(), &loosened(T::SCHEMA));
    let (folder, options) = (tempfile::tempdir()?, WriteOptions::new().durable(false));
    let [of_typed, of_values, of_loose] = ["a", "b", "c"].map(|name| folder.path().join(name));
    options.open_with(&of_loose, Mode::Create, loose)?.write_all([&row])?;
    let (dataset, arrow, mut text, mut npz) =
        (Dataset::open(of_loose)?, Batch::from_values(loose, [&row])?.to_arrow()?, Vec::new(), Vec::new());
    json::write_row(loose, &row, &mut text)?;
    let text = str::from_utf8(&text).unwrap();
    let mut verdicts = vec![
        ("validate", dtype::validate(typed).is_empty()),
        ("encode", dtype::encode(typed, &mut Vec::new()).is_ok()),
        ("encode_value", dtype::encode_value(schema, &row, &mut Vec::new()).is_ok()),
        ("from_rows", Batch::<T>::from_rows([typed]).is_ok()),
        ("typed writer", options.open::<T>(of_typed, Mode::Create)?.write_all([typed]).is_ok()),
        ("writer of values", options.open_with(of_values, Mode::Create, schema)?.write_all([&row]).is_ok()),
        ("typed reader", dataset.read::<T>()?.get(0).is_ok()),
        ("shuffled reader", dataset.read_with(schema)?.shuffle(1).batches(1).all(|batch| batch.is_ok())),
        ("from_arrow", Batch::<T>::from_arrow(&arrow).is_ok()),
        ("parse_row", json::parse_row(schema, text, Rounding::Exact).is_ok()),
        ("push_json", BatchBuilder::new(schema).push_json(text, Rounding::Exact).is_ok()),
    ];
    // NumPy's format cannot hold a text that ends in NUL, whatever the schema.
    if dtype::encode_value(loose, &row, &mut npz).is_ok() {
        verdicts.push(("decode", dtype::decode::<T>(&npz).is_ok()));
        verdicts.push(("decode_value", dtype::decode_value(schema, &npz, &Limits::default()).is_ok()));
    }
    Ok(verdicts)
}

#[test]
fn all_paths_agree_with_the_rule_book() {
    fn check<T: UnischemaOwned + Send + std::fmt::Debug + 'static>(rows: impl Strategy<Value = T>) {
        let config = ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 96,
            failure_persistence: None,
            ..Default::default()
        };
        let seen = std::cell::Cell::new([0, 0]);
        proptest!(config, |(row in rows)| {
            let (fits, mut counts) = (T::SCHEMA.check(&row.to_row()).is_ok(), seen.get());
            counts[usize::from(fits)] += 1;
            seen.set(counts);
            for (path, is_accepted) in verdicts(&row).unwrap() {
                prop_assert_eq!(is_accepted, fits, "{}", path);
            }
        });
        assert!(seen.get().iter().all(|count| *count > 20), "{seen:?} refused and accepted");
    }
    check(plain());
    check(coded());
}
