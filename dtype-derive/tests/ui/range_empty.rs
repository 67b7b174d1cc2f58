#[derive(dtype::Unischema)]
struct Row {
    #[unischema(range = 1.0..=-1.0)]
    x: f32,
}

fn main() {}
