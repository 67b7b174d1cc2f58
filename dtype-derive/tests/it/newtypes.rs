//! Tuple structs of one field, and aliases.

use dtype::ndarray::{Array2, Array3, ArrayD, Ix0, Ix2, array, s};
use dtype::{ColumnType, FieldType, Value};
use dtype_derive::Unischema;

use crate::{assert_round_trip, fields};

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
struct Meters(f64);

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
struct Point([Meters; 2]);

#[derive(Unischema, Debug, PartialEq)]
struct Photo(#[unischema(shape = [_, _, 3], codec = png)] Array3<u8>);

#[derive(Unischema, Debug, PartialEq)]
struct Any(ArrayD<u8>);

#[derive(Unischema, Debug, PartialEq)]
struct Name(String);

#[test]
fn a_newtype_or_alias_is_the_same_as_its_field() {
    type Maybe<T> = Option<T>;
    #[expect(non_camel_case_types, reason = "a name tells nothing of a type")]
    type f32 = Vec<Name>;
    #[derive(Unischema, Debug, PartialEq)]
    struct Row {
        length: Maybe<Meters>,
        path: Vec<Point>,
        ends: [Point; 2],
        grid: Array2<Meters>,
        photos: Vec<Photo>,
        #[unischema(shape = [1, _, _], codec = npz)]
        narrowed: Photo,
        #[unischema(shape = [2])]
        any: Any,
        names: f32,
        pair: [Name; 2],
    }
    let expected = [
        "length: optional float64",
        "path: float64[_, 2]",
        "ends: float64[2, 2]",
        "grid: float64[_, _]",
        "photos: list[_] of uint8[_, _, 3], png",
        "narrowed: uint8[1, _, 3], npz",
        "any: uint8[2]",
        "names: list[_] of str",
        "pair: str[2]",
    ];
    assert_eq!(fields::<Row>(), expected);
    let point = |x| Point([Meters(x), Meters(-x)]);
    assert_round_trip(&Row {
        length: Some(Meters(0.1)),
        path: vec![point(1.), point(2.), point(3.)],
        ends: [point(4.), point(5.)],
        grid: array![[1., 2., 3.], [4., 5., 6.]].mapv(Meters).reversed_axes(),
        photos: vec![Photo(Array3::ones((1, 2, 3)))],
        narrowed: Photo(Array3::ones((1, 1, 3))),
        any: Any(array![1, 2].into_dyn()),
        names: vec![Name("a".into())],
        pair: [Name("b".into()), Name("c".into())],
    });
}

#[test]
fn newtypes_stack_into_the_tensor_of_their_elements() {
    let numbers = array![[1., 2.], [3., 4.]];
    let points = vec![Point([Meters(1.), Meters(2.)]), Point([Meters(3.), Meters(4.)])];
    assert_eq!(points.to_value(), Value::from(numbers.view()));
    let reversed = numbers.mapv(Meters).slice_move(s![..;-1, ..]);
    assert_eq!(reversed.to_value(), Value::from(numbers.slice(s![..;-1, ..])));
}

// A column of a newtype is that of its field, a label's is its index, and a struct's is itself.
const _: () = {
    #[derive(Unischema)]
    enum Label {
        Only,
    }
    #[derive(Unischema)]
    struct Row {
        label: Label,
    }
    const fn is_column<T: ColumnType<Elem = Elem, Dim = Dim, Item = Item>, Elem, Dim, Item>() {}
    is_column::<Vec<Point>, f64, Ix2, Point>();
    is_column::<Option<Label>, i64, Ix0, Label>();
    is_column::<Row, Row, Ix0, Row>();
};
