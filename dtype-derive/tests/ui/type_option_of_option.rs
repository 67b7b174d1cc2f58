use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    note: Option<Option<String>>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
