use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [n])]
    position: [f32; 3],
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
