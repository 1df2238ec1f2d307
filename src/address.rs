//! Resource addresses, such as `module.app["a"].aws_instance.web[0]`, split at their instance keys.

/// `names` has one more element than `keys`; the address alternates between them.
pub struct Parts<'a> {
    pub names: Vec<&'a str>,
    /// The keys as written, without the brackets: `0` or `"a"`.
    pub keys: Vec<&'a str>,
}

pub fn split(address: &str) -> Parts<'_> {
    Parts {
        names: names(address).collect(),
        keys: keyed_starts(address).map(|(_, key)| key).collect(),
    }
}

/// The parts of an address between its instance keys.
pub fn names(address: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(address);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((name, _, after)) = first_key(text) else { return Some(text) };
        rest = Some(after);
        Some(name)
    })
}

/// The block that an instance comes from: its address without any key.
pub fn block(address: &str) -> String {
    names(address).fold(String::with_capacity(address.len()), |block, name| block + name)
}

/// Each prefix of `address` that ends in an instance key, with that key.
pub fn keyed_starts(address: &str) -> impl Iterator<Item = (&str, &str)> {
    let keys = std::iter::successors(first_key(address), |(.., after)| first_key(after));
    keys.map(move |(_, key, after)| (&address[..address.len() - after.len()], key))
}

/// The text before the first key, the key, and the text after it.
fn first_key(text: &str) -> Option<(&str, &str, &str)> {
    let start = memchr::memchr(b'[', text.as_bytes())? + 1;
    let end = start + key_end(&text[start..])?;
    Some((&text[..start - 1], &text[start..end], &text[end + 1..]))
}

/// The position of the closing bracket. Brackets inside a quoted key are skipped.
fn key_end(text: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.bytes().position(|byte| {
        let closes = byte == b']' && !quoted;
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })
}

impl Parts<'_> {
    /// The address with each key replaced by `key(position, key)`.
    pub fn join<K: AsRef<str>>(&self, mut key: impl FnMut(usize, &str) -> K) -> String {
        let mut address = String::new();
        for (position, name) in self.names.iter().enumerate() {
            address.push_str(name);
            if let Some(old) = self.keys.get(position) {
                address.extend(["[", key(position, old).as_ref(), "]"]);
            }
        }
        address
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn brackets_and_quotes_inside_a_key_stay_in_it() {
        let parts = split(r#"module.a["x].y[\"\\"].t.n[3]"#);
        assert_eq!(parts.names, ["module.a", ".t.n", ""]);
        assert_eq!(parts.keys, [r#""x].y[\"\\""#, "3"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn splitting_loses_nothing(address in r#"[a.\[\]"\\é0]{0,24}"#) {
            prop_assert_eq!(split(&address).join(|_, key| key.to_owned()), address);
        }
    }
}
