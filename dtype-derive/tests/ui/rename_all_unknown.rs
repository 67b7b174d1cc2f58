#[derive(dtype::Unischema)]
#[unischema(rename_all = "camel")]
struct Row {
    id: u8,
}

fn main() {}
