use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = jpeg)]
    file: Vec<u8>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
