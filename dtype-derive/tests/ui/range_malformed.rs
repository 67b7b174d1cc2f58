#[derive(dtype::Unischema)]
struct Row {
    #[unischema(range = [0, 1])]
    x: f32,
}

fn main() {}
