//! Finds the configuration by its name, and notices one that was saved under another name.

use anyhow::{Result, bail};

use super::Tree;
use crate::paths::{self, name_of, parent_dir};

/// A file that starts a line with one of these is meant as a configuration.
const KEYS: [&str; 12] = [
    "engine",
    "stacks",
    "discover",
    "ignore",
    "policy",
    "checks",
    "approval",
    "apply",
    "drift",
    "redact",
    "comment",
    "environments",
];

/// The name of the configuration at the root, if there is one.
pub fn find(tree: &dyn Tree) -> Result<Option<String>> {
    let (mut found, mut others): (Vec<_>, Vec<_>) =
        tree.names_in_root()?.into_iter().partition(|name| paths::is_usual_config(name));
    if let [one, other, ..] = &found[..] {
        bail!("both {one} and {other} exist; keep one");
    }
    let in_github = tree.files_under(".github")?.into_iter();
    others.extend(in_github.filter(|path| parent_dir(path) == ".github"));
    let is_misnamed = |path: &&String| {
        resembles_the_name(name_of(path)) && tree.text(path).is_ok_and(|text| has_our_keys(&text))
    };
    if let Some(path) = others.iter().find(is_misnamed) {
        bail!(
            "{path} looks like plangate's configuration, but plangate does not read a file of that name, so its rules would be ignored. Rename it to .plangate.yml at the repository root, or pass it with `--config`"
        );
    }
    Ok(found.pop())
}

fn resembles_the_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut parts = name.trim().trim_start_matches(['.', '_']).split('.');
    let is_near = |word: &str, wanted| strsim::damerau_levenshtein(word, wanted) <= 1;
    let is_extension = |part: &str| {
        is_near(part, "yml")
            || is_near(part, "yaml")
            || ["txt", "json", "toml", "config"].contains(&part)
    };
    parts.next().is_some_and(|stem| is_near(stem, "plangate")) && parts.all(is_extension)
}

fn has_our_keys(text: &str) -> bool {
    let first_word = |line: &str| {
        let line = line.trim_start_matches(['{', '[', '"']);
        KEYS.iter().any(|key| {
            line.strip_prefix(key).is_some_and(|rest| rest.starts_with([':', '"', ']', '.']))
        })
    };
    text.lines().any(first_word)
}
