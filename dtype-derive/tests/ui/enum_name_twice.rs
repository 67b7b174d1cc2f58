use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
enum Weather {
    Clear,
    #[unischema(rename = "Clear")]
    Sunny,
}

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Weather,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
