#[derive(dtype::Unischema)]
enum Event {
    Kind(u8),
}

fn main() {}
