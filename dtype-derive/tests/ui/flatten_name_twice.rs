#[derive(dtype::Unischema)]
struct Row {
    id: u8,
    #[unischema(flatten)]
    x: Inner,
}

#[derive(dtype::Unischema)]
struct Inner {
    id: u8,
}

fn main() {}
