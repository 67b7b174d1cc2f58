use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(default = true)]
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
