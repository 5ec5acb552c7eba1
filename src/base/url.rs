//! Keeps credentials out of everything that is shown or stored.

/// A query parameter whose name holds one of these counts as a secret. Names run words together, as
/// in `accesskeyid`, so any part of a name counts.
const SECRET_MARKS: [&str; 7] = ["token", "key", "secret", "sig", "password", "auth", "credential"];
/// Words that hold one of the [`SECRET_MARKS`] only by accident of spelling.
const ORDINARY_WORDS: [&str; 14] = [
    "author",
    "keyword",
    "keyboard",
    "keynote",
    "hotkey",
    "monkey",
    "turkey",
    "hockey",
    "design",
    "assign",
    "signal",
    "sight",
    "tokenizer",
    "secretary",
];
/// These mark a secret even where they overlap one of the [`ORDINARY_WORDS`].
const CERTAIN_MARKS: [&str; 3] = ["authoriz", "authoris", "signature"];

fn has_secret_mark(name: &str) -> bool {
    SECRET_MARKS.iter().any(|mark| name.contains(mark))
}

/// Whether a query parameter of this lower-case name is a secret. In doubt, it is.
pub(crate) fn is_secret_parameter(name: &str) -> bool {
    if CERTAIN_MARKS.iter().any(|mark| name.contains(mark)) {
        return true;
    }
    let mut rest = name.to_owned();
    for word in ORDINARY_WORDS {
        rest = rest.replace(word, " ");
    }
    has_secret_mark(&rest)
}

/// `url` without its password and user name. An ssh address keeps the user name, which is no secret there.
pub(crate) fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((login, host)) if scheme.contains("ssh") => {
            let user = login.split(':').next().unwrap_or(login);
            format!("{scheme}://{user}@{host}{path}")
        }
        Some((_, host)) => format!("{scheme}://{host}{path}"),
        None => url.to_owned(),
    }
}

/// `url` as it may be shown or stored: without its login and its secret query parameters.
///
/// Different addresses can look the same after this, so the result does not identify a source.
pub(crate) fn redact(url: &str) -> String {
    redact_where(url, is_secret_parameter)
}

/// Like [`redact`], but also without parameters such as `author`. History may hold addresses in this form.
pub(crate) fn redact_broadly(url: &str) -> String {
    redact_where(url, has_secret_mark)
}

fn redact_where(url: &str, is_secret: fn(&str) -> bool) -> String {
    if !url.contains("://") {
        return url.to_owned();
    }
    let url = without_login(url);
    let Some((location, query)) = url.split_once('?') else { return url };
    let is_public = |parameter: &&str| {
        let name = parameter.split('=').next().unwrap_or(parameter);
        !parameter.is_empty() && !is_secret(&name.to_lowercase())
    };
    let public: Vec<_> = query.split('&').filter(is_public).collect();
    if public.is_empty() { location.to_owned() } else { format!("{location}?{}", public.join("&")) }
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
    let mut mapped = String::with_capacity(text.len());
    let mut done = 0;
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
        assert_eq!(redact("https://example.com?token=x"), "https://example.com");
    }

    #[test]
    fn ordinary_words_are_not_taken_for_secrets() {
        for name in ["author", "coAuthors", "keyword", "Keywords", "design", "assignee", "monkey", "tokenizer"] {
            let url = format!("https://example.com/a?{name}=x");
            assert_eq!(redact(&url), url);
        }
    }

    #[test]
    fn secrets_go_however_they_are_spelled() {
        let names = "key apikey AWSAccessKeyId auth Authorization author_token sig sign X-Amz-Signature codesignature";
        for name in names.split(' ') {
            assert_eq!(redact(&format!("https://example.com/a?{name}=x")), "https://example.com/a", "{name}");
        }
    }
}
