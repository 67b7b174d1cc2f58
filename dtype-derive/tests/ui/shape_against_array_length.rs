use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [4, 3])]
    pose: [[f64; 4]; 4],
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
