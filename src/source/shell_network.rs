//! The proxy and the certificates that the shell's variables name. The HTTP client itself reads only this process's.

use ureq::Proxy;
use ureq::config::ConfigBuilder;
use ureq::tls::RootCerts;
use ureq::typestate::AgentScope;

use crate::base::Env;
use crate::base::shell::{PROXIES, PROXY_EXCEPTIONS};

pub(super) fn with_proxy(config: ConfigBuilder<AgentScope>, env: &Env) -> ConfigBuilder<AgentScope> {
    let mut names = PROXIES.iter().chain(&PROXY_EXCEPTIONS);
    if names.all(|name| env.fetch_var(name) == env.var(name)) { config } else { config.proxy(proxy(env)) }
}

fn proxy(env: &Env) -> Option<Proxy> {
    let named = PROXIES.iter().find_map(|name| Proxy::new(env.fetch_var(name)?).ok())?;
    // Only the builder takes exceptions.
    let mut builder = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(user) = named.username() {
        builder = builder.username(user);
    }
    if let Some(password) = named.password() {
        builder = builder.password(password);
    }
    let exceptions = PROXY_EXCEPTIONS.iter().find_map(|name| env.fetch_var(name)).unwrap_or_default();
    for host in exceptions.split(',').map(str::trim).filter(|host| !host.is_empty()) {
        builder = builder.no_proxy(host);
    }
    builder.build().ok()
}

#[cfg(target_os = "linux")]
pub(super) fn root_certificates(env: &Env) -> RootCerts {
    use rustls_native_certs::load_certs_from_paths;

    let names = ["SSL_CERT_FILE", "SSL_CERT_DIR"];
    if names.iter().all(|name| env.fetch_var(name) == env.var(name)) {
        return RootCerts::PlatformVerifier;
    }
    let [file, folders] = names.map(|name| env.fetch_var(name));
    let mut found = load_certs_from_paths(file.map(std::path::Path::new), None).certs;
    for folder in folders.into_iter().flat_map(std::env::split_paths) {
        found.extend(load_certs_from_paths(None, Some(&folder)).certs);
    }
    let certificates: Vec<_> = found.iter().map(|der| ureq::tls::Certificate::from_der(der).to_owned()).collect();
    if certificates.is_empty() { RootCerts::PlatformVerifier } else { RootCerts::new_with_certs(&certificates) }
}

/// These systems keep their certificates where every process finds the same.
#[cfg(not(target_os = "linux"))]
pub(super) fn root_certificates(_env: &Env) -> RootCerts {
    RootCerts::PlatformVerifier
}
