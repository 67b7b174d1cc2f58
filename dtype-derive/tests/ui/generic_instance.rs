use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame<T> {
    #[unischema(codec = png)]
    depth: Array2<T>,
}

const SCHEMA: &dtype_core::Schema = Frame::<f32>::SCHEMA;

fn main() {
    println!("{}", SCHEMA);
}
