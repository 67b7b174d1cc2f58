use dtype::Unischema;

#[derive(Unischema)]
enum Weather {
    Clear,
    Rain(f32),
}

#[derive(Unischema)]
struct Frame {
    id: u64,
    value: Weather,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
