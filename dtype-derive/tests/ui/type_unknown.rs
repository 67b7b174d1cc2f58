use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    camera: Camrea,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
