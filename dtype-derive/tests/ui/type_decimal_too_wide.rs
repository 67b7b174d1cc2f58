use dtype::{Decimal, Unischema};

#[derive(Unischema)]
struct Frame {
    id: u64,
    price: Decimal<40, 2>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
