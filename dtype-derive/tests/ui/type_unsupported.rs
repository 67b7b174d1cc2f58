use dtype::Unischema;

struct Socket;

#[derive(Unischema)]
struct Frame {
    id: u64,
    note: Option<String>,
    socket: Socket,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
