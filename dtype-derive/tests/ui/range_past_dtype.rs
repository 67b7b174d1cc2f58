#[derive(dtype::Unischema)]
struct Row {
    #[unischema(range = 0..=256)]
    x: [u8; 3],
}

fn main() {}
