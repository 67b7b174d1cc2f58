//! Rows of random schemas, and random damage to `.npy` files.

use dtype::ndarray::{ArrayD, Axis as ArrayAxis, Slice};
use dtype::{Axis, Codec, DType, Field, Kind, Schema, Tensor, Type, Value};
use dtype_codec::{Limits, decode_value, encode_value, infer_schema, npy};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::handmade::npy_file;

fn schema_of(field: impl Strategy<Value = Field>) -> impl Strategy<Value = Schema> {
    btree_map("[a0./%é]{0,3}", field, 0..4).prop_map(|fields| {
        Schema::new("Row", fields.into_iter().map(|(name, field)| field.with_name(name))).unwrap()
    })
}

fn field() -> impl Strategy<Value = Field> {
    let dtype = prop_oneof![select(DType::NUMERIC), Just(DType::Str), Just(DType::Bytes)];
    let axis = prop_oneof![Just(Axis::Any), (0..3usize).prop_map(Axis::Fixed)];
    let tensor = (dtype, vec(axis, 0..3), select(&[Codec::Native, Codec::Npy, Codec::Npz][..])).prop_map(
        |(dtype, axes, codec)| Field::tensor("", dtype, axes.into_iter().collect()).with_codec(codec),
    );
    prop_oneof![4 => tensor, 1 => Just(Field::label("", ["", "on", "öff"]))].prop_recursive(
        4,
        16,
        3,
        |inner| {
            prop_oneof![
                inner.clone().prop_map(Field::nullable),
                inner.clone().prop_map(|item| item.list(Axis::Any)),
                schema_of(inner).prop_map(|schema| Field::structure("", schema)),
            ]
        },
    )
}

fn row_of(schema: &Schema) -> BoxedStrategy<Value<'static>> {
    schema
        .fields()
        .iter()
        .map(|field| value_of(field.ty()))
        .collect::<Vec<_>>()
        .prop_map(Value::Struct)
        .boxed()
}

fn value_of(ty: Type<'_>) -> BoxedStrategy<Value<'static>> {
    let present = match ty.kind() {
        Kind::Tensor { dtype, shape } => {
            let sizes: Vec<_> =
                shape.iter().map(|axis| axis.size().map_or(0..=3, |size| size..=size)).collect();
            sizes.prop_flat_map(move |shape| tensor_of(dtype, shape)).prop_map(Value::from).boxed()
        }
        Kind::Label(names) => (0..names.len()).prop_map(Value::Label).boxed(),
        Kind::Struct(schema) => row_of(schema),
        Kind::List { item, .. } => vec(value_of(item), 0..4).prop_map(Value::List).boxed(),
        Kind::Image => unreachable!(),
    };
    if ty.is_nullable() { prop_oneof![1 => Just(Value::Null), 2 => present].boxed() } else { present }
}

fn tensor_of(dtype: DType, shape: Vec<usize>) -> BoxedStrategy<Tensor<'static>> {
    let count: usize = shape.iter().product();
    let texts = vec("(\0?[aé😀]){0,3}", count);
    match (dtype, dtype.size()) {
        (_, Some(size)) => vec(0..=if dtype == DType::Bool { 1 } else { u8::MAX }, count * size)
            .prop_map(move |bytes| Tensor::from_bytes(dtype, &shape, &bytes).unwrap().into_owned())
            .boxed(),
        (DType::Str, _) => texts.prop_map(move |texts| Tensor::from_texts(&shape, texts).unwrap()).boxed(),
        _ => texts
            .prop_map(move |texts| {
                Tensor::from_blobs(&shape, texts.into_iter().map(String::into_bytes)).unwrap()
            })
            .boxed(),
    }
}

/// Saves and loads a view whose axes are reordered and stepped through.
fn strided_round_trip<T: dtype::Element + PartialEq + std::fmt::Debug>(
    axes: &[(usize, isize, u8)],
    element: fn(usize) -> T,
) {
    let shape: Vec<_> = axes.iter().map(|axis| axis.0).collect();
    let array =
        ArrayD::from_shape_vec(&shape[..], (0..shape.iter().product()).map(element).collect()).unwrap();
    let mut order: Vec<_> = (0..axes.len()).collect();
    order.sort_by_key(|&axis| axes[axis].2);
    let mut view = array.view();
    for (index, &(_, step, _)) in axes.iter().enumerate() {
        view.slice_axis_inplace(ArrayAxis(index), Slice::new(0, None, step));
    }
    let view = view.permuted_axes(order);
    assert_eq!(npy::decode::<ArrayD<T>>(&crate::npy::encoded(&view)).unwrap(), view);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..Default::default() })]

    #[test]
    fn rows_round_trip_with_and_without_their_schema(
        (schema, row) in schema_of(field()).prop_flat_map(|schema| (Just(schema.clone()), row_of(&schema)))
    ) {
        let (limits, mut bytes, mut again) = (&Limits::default(), Vec::new(), Vec::new());
        encode_value(&schema, &row, &mut bytes)?;
        prop_assert_eq!(&decode_value(&schema, &bytes, limits)?, &row);

        let inferred = infer_schema(&bytes, limits)?;
        encode_value(&inferred, &decode_value(&inferred, &bytes, limits)?, &mut again)?;
        prop_assert_eq!(decode_value(&schema, &again, limits)?, row);
    }

    #[test]
    fn any_strides_round_trip(
        axes in vec((select(&[0, 1, 2, 3, 3, 4, 5, 19, 70][..]), select(&[1, 1, 1, -1, 2, -3][..]), any::<u8>()), 0..4)
    ) {
        strided_round_trip(&axes, |index| (index % 251) as u8);
        strided_round_trip(&axes, |index| index as u32);
    }

    #[test]
    fn a_damaged_header_is_refused_or_read_as_it_says(edits in vec((any::<Index>(), select(&b"\0 '\\()[],019<>|VUSx\xe9"[..])), 1..3)) {
        let mut file = npy_file("[('a\\x41', '>U1', (2,)), (('t', 'b'), [('c', '<i2')])]", "(1, 2)", &[0; 20]);
        for (at, byte) in edits {
            *at.get_mut(&mut file) = byte;
        }
        if let Ok((field, value)) = npy::decode_value(&file, &Limits::default()) {
            field.check(&value)?;
        }
    }
}
