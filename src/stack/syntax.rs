//! Parses a file of a module as the engines do.

use hcl_edit::structure::Body;

/// Each repeated key costs one more pass over the file.
const MAX_REPEATED_KEYS: usize = 20;

/// The engines accept an object that repeats a key, such as a tag, and the parser does not. Such a key
/// gets another first letter, which keeps every position in the file.
pub(super) fn parse_module_file(text: &str) -> Option<Body> {
    let mut text = std::borrow::Cow::Borrowed(text);
    for letter in ('A'..='Z').take(MAX_REPEATED_KEYS) {
        let error = match hcl_edit::parser::parse_body(&text) {
            Ok(body) => return Some(body),
            Err(error) => error,
        };
        let key = Some(error.location().offset())
            .filter(|_| error.message().contains("redefined object key"))?;
        let at = key + usize::from(text.get(key..)?.starts_with('"'));
        text.get(at..)?.chars().next().filter(char::is_ascii_alphabetic)?;
        text.to_mut().replace_range(at..=at, &letter.to_string());
    }
    None
}

#[cfg(test)]
mod tests {
    use super::parse_module_file;

    #[test]
    fn a_repeated_key_is_accepted_and_other_mistakes_are_not() {
        for (text, parses) in [
            ("a = { Name = 1, Name = 2, Name = 3 }", true),
            ("a = {\n \"A\" = 1\n \"A\" = 2\n}", true),
            ("a = { b = 1, b = }", false),
            ("a = 1\na = 2", false),
        ] {
            assert_eq!(parse_module_file(text).is_some(), parses, "{text}");
        }
    }
}
