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
    /// From before planning, so that an edit during it makes the plan stale.
    files: Digests,
}

impl Uncommitted {
    /// A file that the environment points a program to, as `GOOGLE_APPLICATION_CREDENTIALS` does, is a login's.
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

    /// Adds those files to the inputs whose names could have been computed: each word of the name
    /// occurs in the plan, its code or its other inputs.
    pub fn add_those_read(mut self, plan_json: &str, sources: &mut Sources) {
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
