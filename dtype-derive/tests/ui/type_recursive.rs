use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    children: Vec<Frame>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
