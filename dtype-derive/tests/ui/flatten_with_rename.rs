#[derive(dtype::Unischema)]
struct Row {
    #[unischema(flatten, rename = "y")]
    x: Inner,
}

#[derive(dtype::Unischema)]
struct Inner {
    id: u8,
}

fn main() {}
