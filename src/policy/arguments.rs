//! What follows `plan`, `apply` or `unlock` in a comment: which stacks it is for, and the engine's flags.

use std::sync::LazyLock;

use regex::Regex;

/// The stacks that a person has named. It is empty for all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Stacks and environments, in lower case. Atlantis's `-p` gives one too.
    pub names: Vec<String>,
    /// Atlantis's `-d` and `-w`.
    pub dir: Option<String>,
    pub workspace: Option<String>,
}

#[derive(Default)]
pub struct Arguments {
    pub selection: Selection,
    /// Each is `-replace=ADDRESS` or `-target=ADDRESS`.
    pub flags: Vec<String>,
}

/// Phones and editors turn two hyphens into a dash.
pub const DASHES: [char; 3] = ['-', '–', '—'];

const LONGEST_ADDRESS: usize = 500;

impl Selection {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Arguments {
    /// `words` are as they were typed. Returns `None` for an unknown flag, or a flag without a valid value.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (mut all, mut words) = (Self::default(), words.iter().map(|word| unquoted(word)));
        while let Some(word) = words.next() {
            if word == "--" {
                continue;
            }
            if !word.starts_with(DASHES) {
                let names = Vec::from_iter(bare_words(word).into_iter().map(str::to_lowercase));
                // A name that vanished would turn the command into one for every stack.
                names.first()?;
                all.selection.names.extend(names);
                continue;
            }
            let (flag, value) = word.split_once('=').or_else(|| Some((word, words.next()?)))?;
            let value = Some(unquoted(value)).filter(|value| !value.is_empty())?.to_owned();
            let only_one =
                |place: &mut Option<String>| place.replace(value.clone()).is_none().then_some(());
            match flag.trim_start_matches(DASHES) {
                "p" | "project" => all.selection.names.push(value.to_lowercase()),
                "d" | "dir" => only_one(&mut all.selection.dir)?,
                "w" | "workspace" => only_one(&mut all.selection.workspace)?,
                name @ ("replace" | "target") if is_address(&value) => {
                    all.flags.push(format!("-{name}={value}"))
                }
                _ => return None,
            }
        }
        Some(all)
    }
}

/// Splits a line at white space, except inside an address's brackets.
pub fn split(line: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let ends_a_word = |c: char| {
        depth = (depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
        depth == 0 && c.is_whitespace()
    };
    line.split(ends_a_word).filter(|word| !word.is_empty()).collect()
}

/// The words of a line, without Markdown's emphasis and code marks, commas and final full stops.
pub fn bare_words(line: &str) -> Vec<&str> {
    let words = line.split(|c: char| c.is_whitespace() || c == ',');
    let bare = words.map(|word| {
        // The line of a code fence must stay a line, or the command inside it would be the first.
        let is_fence = word.starts_with("```") && line.matches("```").count() == 1;
        if is_fence {
            word
        } else {
            word.trim_start_matches(['`', '*', '_']).trim_end_matches(['`', '*', '_', '.'])
        }
    });
    bare.filter(|word| !word.is_empty()).collect()
}

/// People quote an address as they would for a shell.
fn unquoted(word: &str) -> &str {
    let word = word.trim_matches(['`', '*']);
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(word)
}

/// Whether the text is the address of a resource or a module, with or without instance keys.
fn is_address(text: &str) -> bool {
    static ADDRESS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let step = r#"[A-Za-z_][A-Za-z0-9_-]*(\[([0-9]+|"[^"\\]*")\])?"#;
        Regex::new(&format!(r"^{step}(\.{step})+$")).ok()
    });
    text.len() <= LONGEST_ADDRESS && ADDRESS.as_ref().is_some_and(|address| address.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_read_as_atlantis_users_type_them() {
        for (line, expected) in [
            ("`App:Prod`, dev", Some("app:prod dev||")),
            ("-p Shop --project=dns", Some("shop dns||")),
            ("-d Envs/Prod -w Blue", Some("|Envs/Prod Blue|")),
            ("-d .", Some("|.|")),
            (r#"app -replace=aws_db.Main_["a b"]"#, Some(r#"app||-replace=aws_db.Main_["a b"]"#)),
            (
                r#"-p app -- -target 'module.m[0]' --target='a.b["c"]'"#,
                Some(r#"app||-target=module.m[0] -target=a.b["c"]"#),
            ),
            ("app —target=a.b", Some("app||-target=a.b")),
            ("-d", None),
            ("-d a -d b", None),
            ("app -var=a=b", None),
            ("app -destroy", None),
            ("app -target=", None),
            ("app -target=a.b;id", None),
            ("app -target=$(id).a", None),
            ("app -replace=-state=a.b", None),
        ] {
            let read = Arguments::parse(&split(line)).map(|Arguments { selection, flags }| {
                let place = Vec::from_iter(selection.dir.into_iter().chain(selection.workspace));
                [selection.names, place, flags].map(|words| words.join(" ")).join("|")
            });
            assert_eq!(read.as_deref(), expected, "{line}");
        }
    }
}
