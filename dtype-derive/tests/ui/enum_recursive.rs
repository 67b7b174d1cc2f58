#[derive(dtype::Unischema)]
enum Tree {
    Leaf,
    Node(Box<Tree>),
}

fn main() {}
