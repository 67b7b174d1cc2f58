use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
#[unischema(codec = npz)]
struct Frame {
    id: u64,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
