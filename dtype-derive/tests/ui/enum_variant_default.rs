use dtype::Unischema;

#[derive(Unischema)]
enum Weather {
    #[unischema(default)]
    Clear,
}

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Weather,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
