//! Arrays in any memory order keep each element in its place. ndarray's own iteration is the oracle.

use std::fmt::Debug;

use dtype_core::ndarray::{ArrayD, ArrayView1, ArrayViewD, Axis, CowArray, Ix1, Slice, array};
use dtype_core::{Complex, DType, ErrorKind, FieldType, Tensor, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// An axis's length, how many elements are cut from its start, its step, and its turn in the new order.
type Cut = (usize, usize, isize, u8);

fn check_layout<T>(cuts: &[Cut], element: fn(usize) -> T)
where
    T: for<'a> FieldType<'a> + Clone + Debug + PartialEq,
{
    let shape: Vec<_> = cuts.iter().map(|cut| cut.0).collect();
    let elements = (0..shape.iter().product()).map(element).collect();
    let mut array = ArrayD::from_shape_vec(shape, elements).unwrap();
    for (axis, &(len, start, step, _)) in cuts.iter().enumerate() {
        array.slice_axis_inplace(Axis(axis), Slice::from(start.min(len)..).step_by(step));
    }
    let mut order: Vec<_> = (0..cuts.len()).collect();
    order.sort_by_key(|&axis| cuts[axis].3);
    let array = array.permuted_axes(order);

    assert_eq!(ArrayD::<T>::from_value(array.to_value()).unwrap(), array);
    let in_c_order = array.to_value().into_tensor().unwrap().into_c_order();
    let back = ArrayD::<T>::from_value(in_c_order.into()).unwrap();
    assert_eq!(back.as_slice().unwrap(), array.iter().cloned().collect::<Vec<_>>());
    assert_eq!(back.to_value(), array.to_value());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_crop_step_and_order_of_axes(
        cuts in prop::collection::vec(
            (0..5usize, prop::sample::select(&[0, 0, 0, 0, 1][..]), prop::sample::select(&[1, 1, 1, 1, -1, 2][..]), any::<u8>()),
            0..5,
        )
    ) {
        check_layout(&cuts, |index| index as u8);
        check_layout(&cuts, |index| index as i16);
        check_layout(&cuts, |index| Complex::new(index as f32, -1.));
        check_layout(&cuts, |index| Complex::new(-1., index as f64));
        check_layout(&cuts, |index| index.to_string());
    }
}

#[test]
fn a_transpose_of_several_tiles() {
    check_layout(&[(130, 0, 1, 1), (67, 0, 1, 0)], |index| index as f32);
    check_layout(&[(3, 0, 1, 2), (65, 0, 1, 0), (70, 0, 1, 1)], |index| index as u16);
}

#[test]
fn a_broadcast_is_written_out() {
    let row = array![1, 2];
    assert_eq!(row.broadcast((2, 2)).unwrap().to_value(), array![[1, 2], [1, 2]].into());
}

#[test]
fn c_and_fortran_order_are_borrowed() {
    let array = array![[1f32, 2., 3.], [4., 5., 6.]].into_dyn();
    for view in [array.view(), array.t()] {
        assert_eq!(ArrayViewD::<f32>::from_value(view.to_value()).unwrap().as_ptr(), array.as_ptr());
    }
}

#[test]
fn nested_arrays_are_read_in_c_order() {
    let fortran = array![[1, 4], [2, 5], [3, 6]].reversed_axes();
    for value in [fortran.to_value(), array![[1, 2, 3], [4, 5, 6]].into()] {
        assert_eq!(<[[i32; 3]; 2]>::from_value(value.clone()).unwrap(), [[1, 2, 3], [4, 5, 6]]);
        assert_eq!(Vec::<[i32; 3]>::from_value(value.clone()).unwrap(), [[1, 2, 3], [4, 5, 6]]);
        assert_eq!(<[[i32; 2]; 3]>::from_value(value.clone()).unwrap_err().kind(), ErrorKind::Shape);
        assert_eq!(<[i32; 2]>::from_value(value.clone()).unwrap_err().kind(), ErrorKind::Shape);
        assert_eq!(<[[u32; 3]; 2]>::from_value(value).unwrap_err().kind(), ErrorKind::DType);
    }
}

#[test]
fn a_vector_of_arrays_takes_over_its_tensors_memory() {
    let value = Value::from(ArrayD::<f32>::ones(&[100, 3][..]));
    let address = value.as_tensor().and_then(Tensor::bytes).unwrap().as_ptr();
    let points = Vec::<[f32; 3]>::from_value(value).unwrap();
    assert_eq!(points.as_ptr().cast(), address);
}

#[test]
fn countless_empty_items_cost_nothing() {
    let tensor = Tensor::from_bytes(DType::F32, &[1 << 60, 0], &[]).unwrap();
    let items = Vec::<[f32; 0]>::from_value(tensor.into()).unwrap();
    assert_eq!(items.to_value().as_tensor().unwrap().shape(), [1 << 60, 0]);
}

#[test]
fn elements_that_are_not_aligned_are_copied_or_refused() {
    let words = [0x0100u16, 0x0302, 0x0504];
    let bytes = words.as_slice().to_value().into_owned();
    let bytes = &bytes.as_tensor().and_then(Tensor::bytes).unwrap()[1..5];
    let value = || Value::from(Tensor::from_bytes(DType::U16, &[2], bytes).unwrap());
    assert_eq!(<[u16; 2]>::from_value(value()).unwrap(), [0x0201, 0x0403]);
    assert_eq!(CowArray::<u16, Ix1>::from_value(value()).unwrap(), array![0x0201, 0x0403]);
    assert_eq!(ArrayView1::<u16>::from_value(value()).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_value_takes_over_the_memory_of_an_owned_array() {
    let grid = || array![[1u16, 2, 3], [4, 5, 6], [7, 8, 9]];
    for array in [grid(), grid().reversed_axes()] {
        let address = array.as_ptr().addr();
        assert_eq!(Value::from(array).as_tensor().unwrap().bytes().unwrap().as_ptr().addr(), address);
    }
    for (axis, slice) in [
        (0, Slice::from(1..2)),
        (0, Slice::from(..).step_by(-1)),
        (1, Slice::from(1..)),
        (0, Slice::from(3..)),
    ] {
        let array = grid().slice_axis_move(Axis(axis), slice);
        assert_eq!(Value::from(array.clone()), Value::from(array.view()));
    }
}

#[test]
fn values_print_as_numbers() {
    assert_eq!(format!("{:?}", Value::from(0.5f32)), "Scalar(float32(0.5))");
    assert_eq!(format!("{:?}", Value::from(array![[1i8, -2]])), "Tensor(int8[1, 2] [1, -2])");
    assert!(format!("{:?}", Value::from(vec![7u8; 1000])).ends_with("7, 7, ..])"));
}
