use dtype::Unischema;

#[derive(Unischema)]
union Frame {
    id: u64,
    gain: f32,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
