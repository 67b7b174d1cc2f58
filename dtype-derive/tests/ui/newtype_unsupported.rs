use dtype::Unischema;

#[derive(Unischema)]
struct Index(i128);

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Index,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
