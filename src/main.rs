//! The `dsh-skills` program.

fn main() -> std::process::ExitCode {
    dsh_skills::cli::main()
}
