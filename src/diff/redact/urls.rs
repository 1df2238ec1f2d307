//! Finds the credentials in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Finds a password or token before a URL's host, and the parameters that sign a URL. A password that
/// was not escaped may have a `/`, unless what comes before the `/` could be a port.
pub fn credentials(text: &str) -> Vec<Range<usize>> {
    static CREDENTIALS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let parameter = "sshkey|sig|signature|token|password|secret|key_secret|credential";
        Regex::new(&format!(
            r#"(?i-u:https?)://([^\s/?#"']+)@|://([^\s/?#"':]*:[^\s/?#"']+)@|://([^\s/?#"':@\[]+:[0-9]*[^0-9\s/"'@][^\s"'@]*)@|(?:[?&]|\\u0026)(?-u:[\w-]*[_-])?(?i-u:{parameter})=([^\s&"'\\]+)"#
        ))
        .ok()
    });
    if !(memchr::memchr3(b'@', b'?', b'&', text.as_bytes()).is_some() && text.contains("://")) {
        return Vec::new();
    }
    let matches = CREDENTIALS.iter().flat_map(|pattern| pattern.captures_iter(text));
    matches
        .filter_map(|groups| groups.iter().skip(1).flatten().next().map(|one| one.range()))
        .collect()
}

/// Only the passwords among [`credentials`], since a user's name is public elsewhere.
pub fn passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'@', text.as_bytes()).filter_map(|at| {
        let head = &text[..at];
        let start = head.rfind(|c: char| c.is_whitespace() || "/\"@".contains(c))?;
        let (_, password) =
            head[start..].split_once(':').filter(|_| head[..start].ends_with(":/"))?;
        Some(at - password.len()..at)
    })
}
