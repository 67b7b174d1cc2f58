use dtype::Unischema;

#[derive(Unischema)]
struct Index(usize);

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Index,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
