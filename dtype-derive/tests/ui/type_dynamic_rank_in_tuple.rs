#[derive(dtype::Unischema)]
struct Row {
    x: (u8, dtype::ndarray::ArrayD<u8>),
}

fn main() {}
