use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(rename = time)]
    stamp: i64,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
