//! The lists by which a rule, a limit or a check selects what it is for.

use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::yaml::place;
use crate::pattern::Pattern;

pub type Selector<T> = Option<Spanned<Vec<T>>>;

/// A selector that is left blank must not pass for one that is left out, which matches everything.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    written: D,
) -> Result<Option<Spanned<T>>, D::Error> {
    let Spanned { value, referenced, defined, .. } = Spanned::<Option<T>>::deserialize(written)?;
    Ok(Some(Spanned::new(value.unwrap_or_default(), referenced, defined)))
}

/// An empty list could mean "all" or "none", and the wrong guess would open the gate.
pub fn selector<T: Clone>(written: &Selector<T>) -> Result<Vec<T>> {
    let Some(list) = written else { return Ok(Vec::new()) };
    ensure!(
        !list.value.is_empty(),
        "{}: the list is empty; fill it, or leave the key out to match everything",
        place(list)
    );
    Ok(list.value.clone())
}

pub fn pattern(written: &str) -> Pattern {
    Pattern::new(written.trim_end_matches('/').trim_start_matches("./"))
}

pub fn patterns(written: &Selector<String>) -> Result<Vec<Pattern>> {
    Ok(selector(written)?.iter().map(|entry| pattern(entry)).collect())
}
