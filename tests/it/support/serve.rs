//! A web server on loopback for files and, through `git http-backend`, repositories.
//!
//! A path may begin with `/private` (wants `me:secret`), `/cut`, `/stall`, `/slow` or `/huge` (announces 2 GB).

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

#[derive(Default)]
pub struct Counters {
    pub requests: AtomicUsize,
    pub bytes: AtomicUsize,
    pub is_down: AtomicBool,
}

pub struct Server {
    pub url: String,
    pub counters: Arc<Counters>,
}

impl Server {
    pub fn start(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), counters: Arc::default() };
        let counters = server.counters.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (folder, counters) = (folder.clone(), counters.clone());
                std::thread::spawn(move || answer(stream, &folder, &counters));
            }
        });
        server
    }

    pub fn requests(&self) -> usize {
        self.counters.requests.load(SeqCst)
    }
}

/// An address on loopback that refuses connections: the calling end of one that this process holds open.
pub fn dead() -> String {
    static HELD: LazyLock<(TcpStream, TcpListener)> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    });
    format!("http://{}", HELD.0.local_addr().unwrap())
}

fn answer(mut stream: TcpStream, folder: &Path, counters: &Counters) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let mut head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    if head.first()?.starts_with("CONNECT") {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    }
    counters.requests.fetch_add(1, SeqCst);
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.split_once(": ").filter(|(key, _)| key.eq_ignore_ascii_case(name)))
            .map_or("", |(_, value)| value)
    };
    let mut body = vec![0; header("Content-Length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let (method, target) = head.first()?.split_once(' ')?;
    let target = target.split(' ').next()?;
    let target = target.strip_prefix("http://").map_or(Some(target), |rest| Some(&rest[rest.find('/')?..]))?;
    let mode = ["/private", "/cut", "/stall", "/slow", "/huge"]
        .into_iter()
        .find(|mode| target.starts_with(mode))
        .unwrap_or("");
    let (path, query) = target[mode.len()..].split_once('?').unwrap_or((&target[mode.len()..], ""));
    let (status, headers, content) = if counters.is_down.load(SeqCst) {
        (503, String::new(), Vec::new())
    } else if mode == "/private" && header("Authorization") != "Basic bWU6c2VjcmV0" {
        (401, "WWW-Authenticate: Basic realm=\"test\"\r\n".into(), Vec::new())
    } else if path.ends_with("/info/refs") || path.ends_with("/git-upload-pack") {
        let variables = [
            ("REQUEST_METHOD", method),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("CONTENT_TYPE", header("Content-Type")),
            ("HTTP_CONTENT_ENCODING", header("Content-Encoding")),
            ("GIT_PROTOCOL", header("Git-Protocol")),
        ];
        let mut git = Command::new("git");
        git.arg("http-backend").envs(variables).env("GIT_PROJECT_ROOT", folder).env("HOME", folder);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        git.stdin.take()?.write_all(&body).ok()?;
        let output = git.wait_with_output().ok()?.stdout;
        let end = output.windows(4).position(|window| window == b"\r\n\r\n")?;
        (
            if output.starts_with(b"Status: 404") { 404 } else { 200 },
            String::from_utf8_lossy(&output[..end + 2]).into_owned(),
            output[end + 4..].to_vec(),
        )
    } else {
        std::fs::read(folder.join(&path[1..]))
            .map_or((404, String::new(), Vec::new()), |content| (200, String::new(), content))
    };
    counters.bytes.fetch_add(content.len(), SeqCst);
    write!(
        stream,
        "HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
        if mode == "/huge" { 2_000_000_000 } else { content.len() }
    )
    .ok()?;
    for (index, part) in content.chunks(content.len().div_ceil(6).max(1)).enumerate() {
        match mode {
            "/cut" if index == 3 => return None,
            "/stall" if index == 3 => std::thread::sleep(Duration::from_secs(60)),
            "/slow" => std::thread::sleep(Duration::from_millis(400)),
            _ => {}
        }
        stream.write_all(part).ok()?;
    }
    Some(())
}
