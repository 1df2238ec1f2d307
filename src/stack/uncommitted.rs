//! Files that are not committed, and that a path with a computed part matches. An earlier step may
//! have built one for the plan to read. But a login leaves files beside the code too, such as
//! `gha-creds-RANDOM.json`, and those differ in every job.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::freshness::{Digests, Sources};
use crate::paths::name_of;
use crate::{digest, files};

pub struct Uncommitted {
    root: PathBuf,
    /// The digests are taken before planning, so that an edit during planning makes the plan stale.
    files: Digests,
}

impl Uncommitted {
    /// Leaves out credential files that an environment variable points to, as
    /// `GOOGLE_APPLICATION_CREDENTIALS` does.
    pub(super) fn new(root: &Path, mut files: Digests) -> Self {
        let settings = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            !name.starts_with("TF_VAR_")
                && ["CRED", "TOKEN", "KEY", "CONFIG"].iter().any(|word| name.contains(word))
        });
        let logins: HashSet<_> = settings.map(|(_, value)| root.join(value)).collect();
        // The shell makes an empty file for `> plan.json` before plangate starts.
        let empty = digest::of_bytes(&[]);
        files.retain(|path, digest| *digest != empty && !logins.contains(&root.join(path)));
        Self { root: root.to_owned(), files }
    }

    /// Adds a file to the inputs if the code could have computed its name: each word of the name
    /// occurs in the plan, the code or the other inputs.
    pub fn add_likely_inputs(mut self, plan_json: &str, sources: &mut Sources) {
        if self.files.is_empty() {
            return;
        }
        let paths = sources.code.keys().chain(sources.inputs.keys());
        let texts =
            paths.filter_map(|path| files::read_text(&self.root.join(path), files::MIB).ok());
        let texts: Vec<_> =
            texts.chain([plan_json.to_owned()]).map(|text| text.to_lowercase()).collect();
        let occurs = |word: &str| texts.iter().any(|text| text.contains(word));
        self.files.retain(|path, _| {
            name_of(path).to_lowercase().split(|c: char| !c.is_alphanumeric()).all(occurs)
        });
        sources.inputs.append(&mut self.files);
    }
}
