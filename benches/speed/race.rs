//! Times commands in turns, so that each meets the same machine.

use std::process::{Command, Stdio};
use std::time::Instant;

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Milliseconds.
pub fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    started.elapsed().as_secs_f64() * 1000.0
}

/// Peak memory in MB, from GNU time.
pub fn peak(command: &Command) -> Option<f64> {
    let mut timed = Command::new("/usr/bin/time");
    timed
        .args(["-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir()?);
    let output = timed
        .env_clear()
        .envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))))
        .stdout(Stdio::null())
        .output()
        .ok()?;
    Some(String::from_utf8(output.stderr).ok()?.lines().last()?.parse::<f64>().ok()? / 1024.0)
}

pub struct Runner<'a> {
    pub name: &'a str,
    /// Readies a run, off the clock.
    pub command: &'a dyn Fn() -> Command,
    /// Fails unless the run did the work.
    pub check: &'a dyn Fn(),
}

/// Prints each runner's median and peak memory, and how many times the first one's time it takes.
pub fn race(title: &str, rounds: usize, runners: &[Runner]) {
    let mut times = vec![Vec::new(); runners.len()];
    for _ in 0..rounds {
        runners.iter().zip(&mut times).for_each(|(runner, times)| times.push(time((runner.command)())));
    }
    let medians: Vec<_> = times.into_iter().map(median).collect();
    println!("{title}");
    for (runner, median) in runners.iter().zip(&medians) {
        let memory = peak(&(runner.command)()).map_or("?".into(), |peak| format!("{peak:.0}"));
        (runner.check)();
        println!("  {:<28}{median:>9.1} ms{:>7.2}×{memory:>6} MB", runner.name, median / medians[0]);
    }
}
