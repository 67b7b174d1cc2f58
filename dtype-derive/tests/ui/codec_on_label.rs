use dtype::Unischema;

#[derive(Unischema)]
enum Weather {
    Clear,
}

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(codec = npy)]
    weather: Weather,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
