use dtype::Unischema;

#[derive(Unischema)]
struct Frame(u64, f32);

fn main() {
    println!("{}", Frame::SCHEMA);
}
