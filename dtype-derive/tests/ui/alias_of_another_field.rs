#[derive(dtype::Unischema)]
struct Row {
    id: u8,
    #[unischema(alias = "id")]
    x: u8,
}

fn main() {}
