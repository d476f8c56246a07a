//! The `skillhost` command.

fn main() -> std::process::ExitCode {
    skillhost::cli_main()
}
