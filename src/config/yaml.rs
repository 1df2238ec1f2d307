//! Reads YAML, with errors that give the place, the nearest known word, and the usual cure.

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Spanned};

use crate::report::prose::{code, suggestion};

const QUOTE: &str =
    "Put quotes around a value that starts with `*`, `@` or `!`, or has brackets in it.";

/// By a phrase of the parser's own message.
const CURES: [(&str, &str); 9] = [
    ("invalid u32", "This key takes a whole number, without quotes."),
    ("expected mapping", "Keys with values belong here, as `key: value`; check the indentation."),
    ("expected sequence", "This key takes a list, such as `[a, b]`."),
    ("unknown anchor", QUOTE),
    ("flow sequence", QUOTE),
    ("unexpected character", QUOTE),
    ("a tag", QUOTE),
    ("DuplicateKeyPolicy", "A key is there twice; keep one."),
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
        let cure = CURES.iter().find(|(phrase, _)| error.to_string().contains(phrase));
        match (error.original_error(), cure.zip(error.location())) {
            (Error::SerdeUnknownField { field, expected, location }, _) => {
                unknown("key", field, expected, location)
            }
            (Error::SerdeUnknownVariant { variant, expected, location }, _) => {
                unknown("value", variant, expected, location)
            }
            (_, Some(((_, cure), location))) => {
                anyhow!("{}: YAML cannot read this. {cure}", at(&location))
            }
            _ => anyhow!("{error}"),
        }
    })
}

/// YAML takes `!a` in `when: !a && b` for a tag, and would hand on `b` without a word.
fn refuse_tagged_condition(text: &str) -> Result<()> {
    for (start, key) in text.match_indices("when:") {
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        if text[start + key.len()..].trim_start().starts_with('!')
            && !before.trim_start().starts_with('#')
        {
            let (line, column) =
                (text[..start].matches('\n').count() + 1, before.chars().count() + 1);
            bail!(
                "line {line}, column {column}: to YAML a leading `!` is a tag; put the condition in quotes"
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
