#[derive(dtype::Unischema)]
struct Row {
    #[unischema(range = 0.5..)]
    x: i32,
}

fn main() {}
