use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame<const N: usize> {
    #[unischema(shape = [N, 3])]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::<2>::SCHEMA);
}
