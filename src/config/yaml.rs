//! Reads YAML, with errors that give the place and the nearest known word.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Spanned};

use crate::report::prose::{code, suggestion};

pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    let parsed: Result<Option<T>, _> = serde_saphyr::from_str_with_options(text, options);
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let unknown = |what: &str, word: &str, known: &[&str], location| {
            anyhow!("{}: unknown {what} {}.{}", at(location), code(word), suggestion(word, known))
        };
        match error.original_error() {
            Error::SerdeUnknownField { field, expected, location } => {
                unknown("key", field, expected, location)
            }
            Error::SerdeUnknownVariant { variant, expected, location } => {
                unknown("value", variant, expected, location)
            }
            _ => anyhow!("{error}"),
        }
    })
}

pub fn place<T>(value: &Spanned<T>) -> String {
    at(&value.referenced)
}

fn at(location: &Location) -> String {
    format!("line {}, column {}", location.line(), location.column())
}
