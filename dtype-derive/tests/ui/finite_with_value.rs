#[derive(dtype::Unischema)]
struct Row {
    #[unischema(finite = true)]
    x: f32,
}

fn main() {}
