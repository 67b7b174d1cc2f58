use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(rename = "id")]
    index: u64,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
