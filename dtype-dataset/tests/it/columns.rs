//! Whole columns on their way in, and owned arrays on their way out.

use dtype::ndarray::{Array2, array, aview1};
use dtype::{
    Array, ArrayOptions, ArrayValues, Batch, ColumnValues, Dataset, ErrorKind, Scalar, Tensor, Unischema,
    Writer,
};

#[derive(Unischema, Debug, PartialEq)]
struct Scan {
    id: u8,
    #[unischema(shape = [_, 2])]
    points: Array2<f32>,
}

fn columns(ids: Vec<i64>, values: Vec<f64>, shapes: Array2<usize>) -> Vec<ColumnValues<'static>> {
    let values = Tensor::from_view(aview1(&values)).into_owned();
    vec![
        ColumnValues::Stacked(Tensor::from_view(aview1(&ids)).into_owned()),
        ColumnValues::Ragged { values, shapes },
    ]
}

#[test]
fn columns_are_written_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::<Scan>::create(&folder).unwrap();
    let (values, shapes) = (vec![1., 2., 3., 4., 5., 6.], array![[2, 2], [0, 2], [1, 2]]);
    let inexact = vec![1., 2., 3., 4., 0.1, 6.];
    for (case, given, kind, path, row) in [
        (
            "too large",
            columns(vec![1, 256, 3], values.clone(), shapes.clone()),
            ErrorKind::Value,
            "id",
            Some(1),
        ),
        ("inexact", columns(vec![1, 2, 3], inexact, shapes.clone()), ErrorKind::Value, "points", Some(2)),
        ("too short", columns(vec![1, 2], values.clone(), shapes.clone()), ErrorKind::Shape, "points", None),
        ("few values", columns(vec![1, 2, 3], vec![1.], shapes.clone()), ErrorKind::Shape, "points", None),
        (
            "shape",
            columns(vec![1, 2], values.clone(), array![[1, 2], [1, 4]]),
            ErrorKind::Shape,
            "points",
            Some(1),
        ),
    ] {
        let error = writer.write_columns(given).expect_err(case);
        assert_eq!(
            (error.kind(), &*error.path().to_string(), error.row()),
            (kind, path, row),
            "{case}: {error}"
        );
    }
    writer.write_columns(columns(vec![1, 2, 3], values, shapes)).unwrap();
    writer.finish().unwrap();
    let expected = [
        Scan { id: 1, points: array![[1., 2.], [3., 4.]] },
        Scan { id: 2, points: Array2::zeros((0, 2)) },
        Scan { id: 3, points: array![[5., 6.]] },
    ];
    assert_eq!(Dataset::open(&folder).unwrap().read::<Scan>().unwrap().take(0..3).unwrap(), expected);
}

#[test]
fn arrays_are_aligned_and_ragged_unless_padded() {
    let batch = || {
        let rows =
            [Scan { id: 1, points: array![[1., 2.], [3., 4.]] }, Scan { id: 2, points: array![[5., 6.]] }];
        Batch::<Scan>::from_rows(rows).unwrap()
    };
    let floats =
        |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|own| f32::from_le_bytes(*own)));
    let arrays = batch().into_arrays(&ArrayOptions::new().align(4096)).unwrap();
    let Array::Ragged { values: ArrayValues::Elements(values), offsets, shapes, valid: None } = &arrays[1]
    else {
        panic!("{arrays:?}")
    };
    assert_eq!((floats(values), values.as_ptr() as usize % 4096), (vec![1., 2., 3., 4., 5., 6.], 0));
    assert_eq!((&offsets[..], &shapes[..]), (&[0, 4, 6][..], &[2, 2, 1, 2][..]));

    let arrays = batch().into_arrays(&ArrayOptions::new().pad("points", Scalar::new(-1f32))).unwrap();
    let Array::Padded { values, shape, .. } = &arrays[1] else { panic!("{arrays:?}") };
    assert_eq!((floats(values), &shape[..]), (vec![1., 2., 3., 4., 5., 6., -1., -1.], &[2, 2, 2][..]));
    assert!(batch().into_arrays(&ArrayOptions::new().pad("points", Scalar::new(0u8))).is_err());
}
