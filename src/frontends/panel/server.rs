//! The panel on a page of its own. It listens on loopback only, and a call needs the token, the right
//! `Host` and, if a browser sends one, the right `Origin`.

use std::io::Cursor;
use std::net::Ipv4Addr;

use tiny_http::{Header, Method, Request, Response};

use super::api::Api;
use super::protocol::REQUEST_BYTES;
use crate::base::{Digest, limits, t};
use crate::host::storage;
use crate::{Engine, ErrorKind, Lang, Problem, Result};

const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";
const PAGE: &str = include_str!("../../../panel/src/page.html");
const SCRIPT: &str = include_str!("../../../panel/dist/page.js");

/// The HTTP server of `dsh-skills ui`.
pub(crate) struct Server {
    listener: tiny_http::Server,
    port: u16,
    token: String,
}

fn respond(status: u16, kind: &str, body: String) -> Response<Cursor<Vec<u8>>> {
    let headers = [
        ("Content-Type", &*format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", POLICY),
        ("X-Content-Type-Options", "nosniff"),
        ("Referrer-Policy", "no-referrer"),
        ("Cache-Control", "no-store"),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    headers.fold(
        Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX),
        Response::with_header,
    )
}

/// Each connection takes two open files, and the usual limit of 256 or 1,024 would let stalled ones use up all.
#[cfg(unix)]
fn allow_more_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// The most that every version of macOS grants.
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    if limit.current.is_some_and(|current| current < wanted) {
        let _refused = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

impl Server {
    /// Port 0 takes a free one.
    pub fn bind(port: u16) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| {
            Problem::new(ErrorKind::Listen, t!("can't listen on port {port}: {error}", "无法监听端口 {port}：{error}"))
                .hint(t!("choose another with --port", "请用 --port 换一个端口"))
        };
        #[cfg(unix)]
        allow_more_open_files();
        let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| failed(&error))?;
        // Connections inherit this. Without it, a body that follows its header waits 40 ms for an acknowledgement.
        #[cfg(unix)]
        rustix::net::sockopt::set_tcp_nodelay(&socket, true).map_err(|error| failed(&error))?;
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|error| failed(&error))?;
        let port = socket.local_addr()?.port();
        Ok(Self {
            listener: tiny_http::Server::from_listener(socket, None).map_err(|error| failed(&error))?,
            port,
            token: hex::encode(secret),
        })
    }

    /// The token is in the fragment, which a browser sends to nobody.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#{}", self.port, self.token)
    }

    /// Each request gets a thread, so that one which waits or stalls holds up no other.
    pub fn serve(&self, engine: &Engine) {
        let api = &Api::new(engine);
        std::thread::scope(|scope| {
            for mut request in self.listener.incoming_requests() {
                scope.spawn(move || {
                    let response = self.handle(engine, api, &mut request);
                    let _gone = request.respond(response);
                });
            }
        });
    }

    fn handle(&self, engine: &Engine, api: &Api, request: &mut Request) -> Response<Cursor<Vec<u8>>> {
        let header = |name: &'static str| {
            request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
        };
        let host = header("Host")
            .filter(|host| ["127.0.0.1", "localhost"].iter().any(|name| *host == format!("{name}:{}", self.port)));
        let is_local =
            host.is_some_and(|host| header("Origin").is_none_or(|origin| origin == format!("http://{host}")));
        // Digests are compared, so the time that it takes says nothing of the token.
        let has_token = header("Authorization")
            .is_some_and(|given| Digest::of(given) == Digest::of(format!("Bearer {}", self.token)));
        let plain = |status, text: &str| respond(status, "text/plain", text.into());
        match (request.method(), request.url()) {
            _ if !is_local => plain(403, "wrong Host or Origin"),
            (Method::Get, "/") => {
                let locale =
                    storage::locale(engine.env()).map_or("", |locale| Lang::of_locale(&locale).pick("en", "zh"));
                respond(200, "text/html", PAGE.replace("data-dsh-lang=\"\"", &format!("data-dsh-lang=\"{locale}\"")))
            }
            (Method::Get, "/panel.js") => respond(200, "text/javascript", SCRIPT.into()),
            (Method::Post, "/api") if !has_token => plain(401, "open the address that `dsh-skills ui` printed"),
            (Method::Post, "/api") => match limits::read_up_to(request.as_reader(), REQUEST_BYTES) {
                Ok(body) => respond(200, "application/json", api.answer(&body)),
                Err(problem) => plain(413, &problem.to_string()),
            },
            _ => plain(404, "not found"),
        }
    }
}
