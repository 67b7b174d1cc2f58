use dtype::Unischema;

#[derive(Unischema)]
enum Weather {}

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Weather,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
