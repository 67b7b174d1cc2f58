use dtype::Unischema;

#[derive(Unischema)]
struct Frame {}

fn main() {
    println!("{}", Frame::SCHEMA);
}
