//! Times the conversion of one field type to or from a value, beside a plain copy of its bytes.

use std::hint::black_box;

use dtype::{FieldType, Unischema};
use dtype_bench::time;

#[derive(Unischema, Clone)]
struct Meters(f32);

fn from_value<T: for<'a> FieldType<'a>>(field: &T) {
    // Making the value is timed too. It borrows, as one that is decoded from a row's bytes does.
    time("dtype", || assert!(black_box(&T::from_value(black_box(field).to_value())).is_ok()));
}

fn main() {
    let points = vec![[1f32, 2., 3.]; 20_000];
    let (embedding, lengths) = ([0.5f32; 768], vec![[Meters(1.), Meters(2.), Meters(3.)]; points.len()]);
    let bytes = match std::env::args().nth(1).as_deref() {
        Some("points") => {
            from_value(&points);
            size_of_val(&points[..])
        }
        Some("newtypes") => {
            from_value(&lengths);
            size_of_val(&lengths[..])
        }
        _ => {
            from_value(&embedding);
            size_of_val(&embedding)
        }
    };
    let bytes = vec![1u8; bytes];
    time("memcpy", || black_box(&bytes).clone());
}
