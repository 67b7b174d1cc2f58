#[derive(dtype::Unischema)]
struct Row {
    #[unischema(with = "AsText")]
    x: u8,
}

fn main() {}
