use dtype::Unischema;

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
