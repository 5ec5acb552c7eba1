//! `cargo bench` times the release binary, whole process, and its peers in turns.
//!
//! Arguments pick parts: `peers`, `real`, `git`, `watch`, `wide`. Set `KASETTO` to kasetto's binary, unless
//! it is on `PATH`, and `SKILLS` to a folder of skills for `real`. Peak memory needs GNU time.

mod peers;
mod race;
mod watch;
mod wide;
mod workload;

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, fn()); 5] = [
        ("peers", peers::generated),
        ("real", peers::real),
        ("git", peers::git),
        ("watch", watch::run),
        ("wide", wide::run),
    ];
    for (name, run) in parts.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
    {
        println!("\n# {name}");
        run();
    }
}
