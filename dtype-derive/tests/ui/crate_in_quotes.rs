#[derive(dtype::Unischema)]
#[unischema(crate = "dtype")]
struct Row {
    id: u8,
}

fn main() {}
