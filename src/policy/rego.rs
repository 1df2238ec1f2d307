//! A team's Rego policies, as they are given to conftest.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Rego {
    /// The directories and files that `policy.conftest` lists.
    pub roots: Vec<String>,
    /// The text of each Rego and data file, by path.
    pub files: BTreeMap<String, String>,
}

impl Rego {
    pub fn is_code(path: &str) -> bool {
        path.to_lowercase().ends_with(".rego")
    }

    pub fn is_data(path: &str) -> bool {
        [".json", ".yaml", ".yml"].iter().any(|ending| path.to_lowercase().ends_with(ending))
    }

    /// Whether a rule reads a part of `data` that is not a package. If none does, JSON files beside the
    /// rules are only test input, and conftest would fail to merge them.
    pub fn reads_data(&self) -> bool {
        let word = |text: &str| {
            text.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>()
        };
        let code = || {
            self.files
                .iter()
                .filter(|(path, _)| !path.ends_with("_test.rego"))
                .flat_map(|(_, text)| text.lines())
        };
        let packages: Vec<_> = code()
            .filter_map(|line| line.trim().strip_prefix("package "))
            .map(|name| word(name.trim()))
            .collect();
        code().any(|line| {
            line.match_indices("data").any(|(at, _)| {
                let stands_alone =
                    !line[..at].ends_with(|c: char| c.is_alphanumeric() || "_.\"".contains(c));
                let rest = &line[at + "data".len()..];
                stands_alone
                    && rest.starts_with(['.', '['])
                    && !packages.contains(&word(&rest[1..]))
            })
        })
    }
}
