//! What plangate is not meant to plan.

use std::collections::BTreeSet;
use std::path::Path;

use crate::paths;
use crate::pattern::Pattern;

/// The value of `ignore`.
#[derive(Default)]
pub struct Ignored {
    pub written: BTreeSet<String>,
    patterns: Vec<Pattern>,
}

impl Ignored {
    pub(super) fn new(entries: &[String]) -> Self {
        let written: BTreeSet<_> =
            entries.iter().map(|one| paths::portable(Path::new(one))).collect();
        Self {
            patterns: written.iter().map(|one| Pattern::new(&format!("{one}/*"))).collect(),
            written,
        }
    }

    /// `name` is a path from the repository root, or `DIR:WORKSPACE`.
    pub fn has(&self, name: &str) -> bool {
        let name = format!("{name}/");
        self.patterns.iter().any(|pattern| pattern.matches(&name))
    }
}
