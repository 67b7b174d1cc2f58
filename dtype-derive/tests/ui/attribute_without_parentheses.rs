use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema]
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
