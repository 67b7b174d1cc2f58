#[derive(dtype::Unischema)]
struct Row {
    #[unischema(with = AsText)]
    x: Option<std::net::IpAddr>,
}

struct AsText;

fn main() {}
