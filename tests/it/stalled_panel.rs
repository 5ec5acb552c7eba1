//! The panel's server, while connections to it stall.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::{Running, World};

#[test]
fn stalled_connections_hold_up_no_other() {
    let world = World::new();
    let line = "ui --port 0 --no-open";
    // With this limit on open files, the server has to raise it to get past 64 connections.
    let mut limited = world.program("sh");
    limited.args(["-c", &format!("ulimit -Sn 128; exec \"$0\" {line}"), crate::support::PROGRAM]);
    let server = Running::start(&mut if cfg!(unix) { limited } else { world.command(line) });
    server.wait_for("http://");
    let output = server.lines().join(" ");
    let (host, rest) = output.split_once("http://").unwrap().1.split_once("/#").unwrap();
    let token = rest.split(' ').next().unwrap();

    let send = |text: &str| {
        let mut stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    };
    let post = format!("POST /api HTTP/1.1\r\nHost: {host}\r\n");
    let with_token = format!("{post}Authorization: Bearer {token}\r\n");
    let halves = [
        String::new(),
        post.clone(),
        format!("{post}Content-Length: 5000\r\n\r\nx"),
        format!("{with_token}Content-Length: 5000\r\n\r\nx"),
        format!("{with_token}Transfer-Encoding: chunked\r\n\r\n5\r\nx"),
    ];
    let _stalled: Vec<_> = halves.iter().cycle().take(120).map(|half| send(half)).collect();

    let call = r#"{"method":"state"}"#;
    for request in [
        format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n"),
        format!("{with_token}Content-Length: {}\r\n\r\n{call}", call.len()),
    ] {
        let mut status = String::new();
        BufReader::new(send(&request)).read_line(&mut status).unwrap();
        assert_eq!(status.trim(), "HTTP/1.1 200 OK");
    }
}
