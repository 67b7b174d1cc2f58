use dtype::Unischema;

struct Socket;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(skip)]
    socket: Socket,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
