//! Reads YAML, with errors that give the position, the most similar known word, and the usual fix.

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Spanned};

use crate::report::prose::{code, suggestion};

const QUOTE: &str =
    "Put quotes around a value that starts with `*`, `@` or `!`, or has brackets in it.";

/// Each hint is chosen by a phrase in the parser's own message.
const HINTS: [(&str, &str); 10] = [
    ("invalid u32", "This key takes a whole number, without quotes."),
    ("expected mapping", "Keys with values belong here, as `key: value`; check the indentation."),
    ("expected sequence", "This key takes a list, such as `[a, b]`."),
    (
        "expected string scalar",
        "This key takes one text. Put quotes around it if it starts with `{`, as in `\"{each}\"`.",
    ),
    ("unknown anchor", QUOTE),
    ("flow sequence", QUOTE),
    ("unexpected character", QUOTE),
    ("a tag", QUOTE),
    ("DuplicateKeyPolicy", "The same key appears twice; remove one of them."),
    ("from_str_multiple", "The file has a second YAML document; remove the `---`."),
];

pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    refuse_tagged_condition(text)?;
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    let parsed: Result<Option<T>, _> = serde_saphyr::from_str_with_options(text, options);
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let unknown = |what: &str, word: &str, known: &[&str], location| {
            anyhow!("{}: unknown {what} {}.{}", at(location), code(word), suggestion(word, known))
        };
        let hint = HINTS.iter().find(|(phrase, _)| error.to_string().contains(phrase));
        match (error.original_error(), hint.zip(error.location())) {
            (Error::SerdeUnknownField { field, expected, location }, _) => {
                unknown("key", field, expected, location)
            }
            (Error::SerdeUnknownVariant { variant, expected, location }, _) => {
                unknown("value", variant, expected, location)
            }
            (_, Some(((_, hint), location))) => {
                anyhow!("{}: this is not valid here. {hint}", at(&location))
            }
            _ => anyhow!("{error}"),
        }
    })
}

/// YAML reads `!a` in `when: !a && b` as a tag, and would silently keep only `b`.
fn refuse_tagged_condition(text: &str) -> Result<()> {
    for (start, key) in text.match_indices("when:") {
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        if text[start + key.len()..].trim_start().starts_with('!')
            && !before.trim_start().starts_with('#')
        {
            let (line, column) =
                (text[..start].matches('\n').count() + 1, before.chars().count() + 1);
            bail!(
                "line {line}, column {column}: YAML reads a leading `!` as a tag; put the condition in quotes"
            );
        }
    }
    Ok(())
}

pub fn place<T>(value: &Spanned<T>) -> String {
    at(&value.referenced)
}

fn at(location: &Location) -> String {
    format!("line {}, column {}", location.line(), location.column())
}
