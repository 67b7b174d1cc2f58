#[derive(dtype::Unischema)]
struct Row {
    #[unischema(codec = png, range = 0..5)]
    x: [[u8; 2]; 2],
}

fn main() {}
