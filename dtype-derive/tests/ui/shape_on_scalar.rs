use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [1])]
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
