#[derive(dtype::Unischema)]
struct Row {
    #[unischema(range = 0..5)]
    x: String,
}

fn main() {}
