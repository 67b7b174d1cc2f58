#[derive(dtype::Unischema)]
struct Row {
    #[unischema(finite)]
    count: u8,
}

fn main() {}
