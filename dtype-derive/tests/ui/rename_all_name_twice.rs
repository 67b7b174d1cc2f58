#[derive(dtype::Unischema)]
#[unischema(rename_all = "lowercase")]
enum Unit {
    Mb,
    MB,
}

fn main() {}
