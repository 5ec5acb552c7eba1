//! The `dsh-skills` program.

/// A run makes many small, short-lived allocations on several threads, which glibc's allocator serves slowly.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dsh_skills::cli::main()
}
