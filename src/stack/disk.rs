//! Reads the files of the checkout, or the same files as they were before a change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::module::MAX_FILE_BYTES;
use crate::files;

pub(super) struct Disk {
    pub root: PathBuf,
    /// The earlier text of each changed file, or `None` for a file that did not exist.
    pub earlier: BTreeMap<String, Option<String>>,
}

impl Disk {
    pub fn text(&self, path: &str) -> Option<String> {
        let on_disk = || files::read_text(&self.root.join(path), MAX_FILE_BYTES).ok();
        self.earlier.get(path).cloned().unwrap_or_else(on_disk)
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.earlier.get(path).map_or_else(|| self.root.join(path).is_file(), Option::is_some)
    }
}
