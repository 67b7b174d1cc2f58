use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(rename = time)]
    stamp: i64,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
