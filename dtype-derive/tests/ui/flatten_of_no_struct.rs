#[derive(dtype::Unischema)]
struct Row {
    #[unischema(flatten)]
    x: u8,
}

fn main() {}
