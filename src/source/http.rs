//! Downloads, kept in the cache under their digest.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use ureq::tls::TlsConfig;

use super::network::{self, RemoteAccess};
use super::shell_network;
use crate::base::ErrorKind;
use crate::base::{Digest, Problem, Remedy, Result, limits, t, url};

fn agent(remote: &RemoteAccess) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(shell_network::root_certificates(&remote.env));
    #[cfg(target_os = "linux")]
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with any C compiler")]
    let tls = tls.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    #[cfg(not(target_os = "linux"))]
    let tls = tls.provider(ureq::tls::TlsProvider::NativeTls);
    let stall = Some(remote.env.stall());
    let config = shell_network::with_proxy(ureq::Agent::config_builder(), &remote.env)
        .tls_config(tls.build())
        .user_agent(concat!("dsh-skills/", env!("CARGO_PKG_VERSION")));
    config.timeout_resolve(stall).timeout_connect(stall).timeout_per_read(stall).timeout_per_write(stall).build().into()
}

fn explain(remote: &RemoteAccess, address: &str, error: ureq::Error) -> Problem {
    match error {
        ureq::Error::StatusCode(401 | 403 | 407) => network::denied(address),
        ureq::Error::StatusCode(404 | 410) => network::not_found(address),
        ureq::Error::Timeout(_) | ureq::Error::BodyStalled => network::stalled(address, remote.env.stall()),
        ureq::Error::Io(error)
            if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) =>
        {
            network::cut_short(address)
        }
        error => network::unreachable(address, error),
    }
}

/// The file with the `expected` digest, or whatever the address serves now.
pub(super) fn fetch(remote: &RemoteAccess, address: &str, expected: Option<Digest>) -> Result<(Digest, PathBuf)> {
    let path_of = |digest: Digest| remote.cached("downloads", &digest.to_string());
    if let Some(digest) = expected
        && Digest::of_file(&path_of(digest)).is_ok_and(|actual| actual == digest)
    {
        return Ok((digest, path_of(digest)));
    }
    let route = remote.route(address)?;
    let transfer = remote.transfer(&route);
    let response = agent(remote).get(&route).call().map_err(|error| explain(remote, &route, error))?;
    let total = response.body().content_length();
    if total.is_some_and(|total| total > limits::DOWNLOAD_BYTES) {
        return Err(limits::too_large(limits::DOWNLOAD_BYTES));
    }
    remote.create_cache()?;
    fs_err::create_dir_all(remote.scratch())?;
    let mut file = tempfile::NamedTempFile::new_in(remote.scratch())?;
    let mut done = 0;
    let mut body = response.into_body().into_reader().take(limits::DOWNLOAD_BYTES + 1);
    let streamed = Digest::stream(&mut body, |chunk| {
        done += chunk.len() as u64;
        if let Some(transfer) = &transfer {
            transfer.advance(done, total);
        }
        // As a `Problem`, a failure to write is not taken for one of the network.
        file.write_all(chunk).map_err(|error| Problem::from(error).into())
    });
    let (digest, size) = streamed
        .map_err(|error| error.downcast::<Problem>().unwrap_or_else(|error| explain(remote, &route, error.into())))?;
    if size > limits::DOWNLOAD_BYTES {
        return Err(limits::too_large(limits::DOWNLOAD_BYTES));
    }
    if let Some(expected) = expected
        && expected != digest
    {
        let public = url::redact(address);
        return Err(Problem::new(
            ErrorKind::Checksum,
            t!(
                "{public} has sha256 {digest}, not the expected {expected}",
                "{public} 的 sha256 是 {digest}，与预期的 {expected} 不符"
            ),
        )
        .remedy(Remedy::CorrectKeyOrUpdate("sha256")));
    }
    let path = path_of(digest);
    if let Some(folder) = path.parent() {
        fs_err::create_dir_all(folder)?;
    }
    file.persist(&path).map_err(|error| error.error)?;
    Ok((digest, path))
}
