//! Fault injection for the test suite. A release build has none of it.
//!
//! `DSH_SKILLS_FAULT=<kind>:<n>` strikes the n-th write. `crash` ends the process there; `full`,
//! `denied` and `io` fail that write, and with `+` after `n` every later one; `stop` waits there until
//! standard input closes.

use std::io;
use std::path::Path;

/// Call before each write.
#[cfg(not(debug_assertions))]
pub(super) fn point(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Call before each write.
#[cfg(debug_assertions)]
pub(super) fn point(path: &Path) -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static PLAN: LazyLock<Option<(String, usize, bool)>> = LazyLock::new(|| {
        let plan = std::env::var("DSH_SKILLS_FAULT").ok()?;
        let (kind, at) = plan.split_once(':')?;
        Some((kind.into(), at.trim_end_matches('+').parse().ok()?, at.ends_with('+')))
    });
    static WRITES: AtomicUsize = AtomicUsize::new(1);

    let Some((kind, at, lasting)) = &*PLAN else { return Ok(()) };
    let count = WRITES.fetch_add(1, Ordering::SeqCst);
    let is_struck = if *lasting { count >= *at } else { count == *at };
    if !is_struck {
        return Ok(());
    }
    eprintln!("injected fault at {}", path.display());
    let kind = match kind.as_str() {
        "crash" => std::process::exit(137),
        "stop" => return io::copy(&mut io::stdin(), &mut io::sink()).map(drop),
        "full" => io::ErrorKind::StorageFull,
        "denied" => io::ErrorKind::PermissionDenied,
        _ => io::ErrorKind::Other,
    };
    Err(io::Error::new(kind, format!("failed to write `{}`: {kind}", path.display())))
}
