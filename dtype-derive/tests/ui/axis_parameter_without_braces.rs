use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame<const N: usize> {
    #[unischema(shape = [N, 3])]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::<2>::SCHEMA);
}
