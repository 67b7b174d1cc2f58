//! The `dtype` command.

fn main() -> std::process::ExitCode {
    dtype_cli::main(std::env::args_os()).into()
}
