use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [3], default)]
    counts: Vec<i128>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
