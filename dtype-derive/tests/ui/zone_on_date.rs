use dtype_core::{Datetime, Unischema as _, unit};
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    #[unischema(zone = "UTC")]
    day: Datetime<unit::Days>,
}

fn main() {
    let _ = Frame::SCHEMA;
}
