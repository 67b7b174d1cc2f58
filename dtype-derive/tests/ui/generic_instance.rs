use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame<T> {
    #[unischema(codec = png)]
    depth: Array2<T>,
}

const SCHEMA: &dtype::Schema = Frame::<f32>::SCHEMA;

fn main() {
    println!("{}", SCHEMA);
}
