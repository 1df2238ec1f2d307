//! The repository's symbolic links, followed by name, so that a target that is gone still counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::paths::{joined, parent_dir, portable};

/// Linux follows at most this many symbolic links.
const MAX_HOPS: usize = 40;

/// Each link's target, both from the root.
pub struct Links(BTreeMap<String, String>);

impl Links {
    pub fn read(root: &Path, links: &[String]) -> Self {
        let target = |link: &String| {
            let target = root.join(parent_dir(link)).join(root.join(link).read_link().ok()?);
            Some((link.clone(), portable(Path::new(&portable(&target)).strip_prefix(root).ok()?)))
        };
        Self(links.iter().filter_map(target).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The files in other directories that the links selected by `count` point to.
    pub fn shared_files(&self, count: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let target = |link: &String| {
            Some(self.follow(link, &mut Vec::new()))
                .filter(|file| parent_dir(file) != parent_dir(link))
        };
        self.all().filter(|link| count(link)).filter_map(target).collect()
    }

    /// Where `path` really is. The links on the way are added to `passed`.
    pub fn follow(&self, path: &str, passed: &mut Vec<String>) -> String {
        let mut path = path.to_owned();
        for _ in 0..MAX_HOPS {
            let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let Some((link, target)) = ends.find_map(|end| self.0.get_key_value(&path[..end]))
            else {
                break;
            };
            passed.push(link.clone());
            path = joined(target, path[link.len()..].trim_start_matches('/'));
        }
        path
    }
}
