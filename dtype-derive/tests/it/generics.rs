//! Type, const and lifetime parameters.

use std::borrow::Cow;
use std::marker::PhantomData;

use dtype::ndarray::{Array, Array1, ArrayView1, ArrayView2, CowArray, Dimension, Ix1, Ix2, array};
use dtype::{Element, FieldType, Unischema};

use crate::{assert_round_trip, fields};

#[derive(Unischema, Debug, PartialEq)]
struct Unbounded<T, const N: usize = 2> {
    one: T,
    #[unischema(default)]
    many: Vec<[T; N]>,
    #[unischema(shape = [{ N + Self::MORE }])]
    sized: Array1<f32>,
}

impl<T, const N: usize> Unbounded<T, N> {
    const MORE: usize = 1;
}

#[test]
fn each_instance_has_its_own_schema() {
    assert_eq!(fields::<Unbounded<u8>>(), ["one: uint8", "many: uint8[_, 2]", "sized: float32[3]"]);
    assert_eq!(
        fields::<Unbounded<String, 1>>(),
        ["one: str", "many: list[_] of str[1]", "sized: float32[2]"]
    );
    assert_round_trip(&Unbounded { one: 1u8, many: vec![[2], [3]], sized: array![4., 5.] });
    assert_eq!(Unbounded::<u8>::FIELDS.sized.index(), 2);
}

#[test]
fn a_users_own_bounds_do_not_clash() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Bounded<T: Element, D>
    where
        D: Dimension,
        Self: Sized,
    {
        one: T,
        all: Array<T, D>,
        wrapped: Wrapper<T>,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Wrapper<T: Element>(T);

    fn make<T: Element + PartialEq + std::fmt::Debug>(one: T) {
        assert_round_trip(&Bounded { one, all: array![[one]], wrapped: Wrapper(one) });
    }
    make(3i16);
    assert_eq!(fields::<Bounded<f64, Ix2>>(), ["one: float64", "all: float64[_, _]", "wrapped: float64"]);
}

#[test]
fn a_parameter_that_is_not_stored_needs_no_bound() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Id<T> {
        value: u64,
        #[unischema(skip)]
        of: PhantomData<fn() -> T>,
    }
    #[derive(Unischema)]
    struct User {
        id: Id<Self>,
    }
    assert_round_trip(&Id::<usize> { value: 1, of: PhantomData });
    assert_eq!(fields::<User>(), ["id: struct Id"]);
}

#[derive(Unischema, Debug, PartialEq)]
struct Borrowed<'a, 'de, T: Element> {
    #[unischema(shape = [_, 2])]
    view: ArrayView2<'a, T>,
    first: ArrayView1<'a, T>,
    second: ArrayView1<'de, T>,
    #[unischema(shape = [n])]
    cow: CowArray<'de, u8, Ix1>,
    slice: &'a [i32],
    text: &'a str,
    note: Option<Cow<'de, str>>,
}

#[test]
fn borrowed_fields_point_into_their_source() {
    let (grid, numbers, text) = (array![[1f32, 2.], [3., 4.]], [5, 6], String::from("text"));
    let row = Borrowed {
        view: grid.t(),
        first: grid.row(0),
        second: grid.row(1),
        cow: array![7].into(),
        slice: &numbers,
        text: &text,
        note: Some(text.as_str().into()),
    };
    let back = Borrowed::<f32>::from_value(row.to_row()).unwrap();
    assert_eq!(back, row);
    assert_eq!(back.view.as_ptr(), grid.as_ptr());
    assert_eq!((back.slice.as_ptr(), back.text.as_ptr()), (numbers.as_ptr(), text.as_ptr()));
    assert!(back.cow.is_view());

    let error = Borrowed::<f32>::from_value(row.to_row().into_owned()).unwrap_err();
    assert_eq!(error.path().to_string(), "view");
    assert!(error.message().contains("use `CowArray`"), "{error}");
}

#[test]
fn rows_of_all_lifetimes_are_one_family() {
    #[derive(Unischema)]
    struct Line<'a, T, const N: usize> {
        text: &'a str,
        numbers: ArrayView1<'a, T>,
        fixed: [u8; N],
    }
    fn width<T: Unischema>(_: &mut PhantomData<T>, row: &impl Unischema<Family = T::Family>) -> usize {
        T::SCHEMA.validate(&row.to_row()).len() + T::SCHEMA.fields().len()
    }
    let mut writer = PhantomData::<Line<'static, f32, 1>>;
    let (text, numbers) = (String::from("brief"), array![1f32]);
    assert_eq!(width(&mut writer, &Line { text: &text, numbers: numbers.view(), fixed: [0] }), 3);
}

#[test]
fn a_static_borrow_can_be_written() {
    #[derive(Unischema)]
    struct Row {
        source: &'static str,
    }
    assert_eq!(Row::SCHEMA.get(&Row { source: "lidar" }.to_row(), "source").unwrap().as_str(), Some("lidar"));
}
