//! From saving the manifest to the rename on disk, and what the daemon costs at rest. Linux only.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::race::median;
use crate::workload::{self, Home, PROGRAM};

pub fn run() {
    for count in [20, 1000, 10_000] {
        let scratch = tempfile::tempdir().unwrap();
        let (source, home) = (scratch.path().join("source"), Home::new(scratch.path().join("home")));
        workload::folders(&source, count, 7);
        let manifest = workload::entries(&source, count, "");
        home.declare(&manifest);
        home.output(PROGRAM, "apply");
        crate::peers::settle(&home, PROGRAM, "apply");
        let mut daemon = home.command(PROGRAM, "watch").stdout(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(daemon.stdout.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("watching")));
        let toggle = |round: usize| {
            sleep(Duration::from_millis(300 + count as u64 / 10));
            let is_off = round.is_multiple_of(2);
            let (text, saved) = (
                if is_off { manifest.replace("00007' }", "00007', state = 'disabled' }") } else { manifest.clone() },
                Instant::now(),
            );
            home.declare(text);
            while home.root().join("skill-00007/SKILL.md").exists() == is_off {
                assert!(saved.elapsed() < Duration::from_secs(20));
                sleep(Duration::from_micros(300));
            }
            saved.elapsed().as_secs_f64() * 1000.0
        };
        let latency = median((0..21).map(toggle).collect());
        let proc = |file: &str| std::fs::read_to_string(format!("/proc/{}/{file}", daemon.id())).unwrap();
        let ticks = || proc("stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>();
        sleep(Duration::from_secs(4));
        let before = ticks();
        sleep(Duration::from_secs(5));
        let memory: f64 =
            proc("status").split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
        println!(
            "{count:>6} skills: save to toggle {latency:.1} ms; at rest {} ms of CPU in 5 s, {:.0} MB",
            (ticks() - before) * 10,
            memory / 1024.0
        );
        daemon.kill().and_then(|()| daemon.wait()).unwrap();
    }
}
