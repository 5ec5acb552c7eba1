//! Keeps credentials out of everything that is shown or stored.

const SECRET_PARAMETERS: [&str; 7] = ["token", "key", "secret", "sig", "password", "auth", "credential"];

/// `url` without its password, its user name on the web, and query parameters that look like secrets.
pub(crate) fn redact(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let authority = match authority.rsplit_once('@') {
        Some((user, host)) if scheme.contains("ssh") => format!("{}@{host}", user.split(':').next().unwrap_or(user)),
        Some((_, host)) => host.to_owned(),
        None => authority.to_owned(),
    };
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let is_public = |pair: &&str| {
        let key = pair.split('=').next().unwrap_or(pair).to_lowercase();
        !pair.is_empty() && !SECRET_PARAMETERS.iter().any(|secret| key.contains(secret))
    };
    let query = query.split('&').filter(is_public).collect::<Vec<_>>().join("&");
    format!("{scheme}://{authority}{path}{}{query}", if query.is_empty() { "" } else { "?" })
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '`')
}

/// The words of `text` that hold a URL.
pub(crate) fn addresses(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word).filter(|word| word.contains("://"))
}

/// `text` with each of its [`addresses`] replaced.
pub(crate) fn map_addresses<'a>(text: &'a str, replace: impl Fn(&'a str) -> String) -> String {
    let (mut mapped, mut done) = (String::with_capacity(text.len()), 0);
    for address in addresses(text) {
        let start = address.as_ptr().addr() - text.as_ptr().addr();
        mapped.extend([&text[done..start], &replace(address)]);
        done = start + address.len();
    }
    mapped + &text[done..]
}

/// `text` with every URL in it redacted.
pub(crate) fn redact_all(text: &str) -> String {
    map_addresses(text, redact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        assert_eq!(redact("https://me:p@ss@example.com/a?v=1&private_token=x"), "https://example.com/a?v=1");
        assert_eq!(redact("ssh://git:pw@example.com/a@b"), "ssh://git@example.com/a@b");
        assert_eq!(redact("git@example.com:a/b.git"), "git@example.com:a/b.git");
        assert_eq!(redact_all("no 'https://t@example.com/x' here"), "no 'https://example.com/x' here");
    }
}
