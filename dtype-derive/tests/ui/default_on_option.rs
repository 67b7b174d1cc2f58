use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(default = Some(1.0))]
    gain: Option<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
