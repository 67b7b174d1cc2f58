use dtype::Unischema;

#[derive(Unischema)]
#[unischema(codec = npz)]
struct Frame {
    id: u64,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
