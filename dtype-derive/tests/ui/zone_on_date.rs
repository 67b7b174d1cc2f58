use dtype::{Datetime, Unischema, unit};

#[derive(Unischema)]
struct Frame {
    #[unischema(zone = "UTC")]
    day: Datetime<unit::Days>,
}

fn main() {
    let _ = Frame::SCHEMA;
}
