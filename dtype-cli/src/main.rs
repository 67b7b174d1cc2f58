//! The `dtype` command.

fn main() {}
