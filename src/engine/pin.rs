//! The engine, and the version, that a repository's files ask for.

use std::path::Path;

use super::Flavor;
use crate::files;

pub struct Pin {
    pub flavor: Flavor,
    pub version: Option<String>,
}

impl Pin {
    /// What the files in `dir` say, or else those in a directory above it, up to `root`.
    pub fn for_dir(dir: &Path, root: &Path, wanted: Option<Flavor>) -> Option<Self> {
        let dirs = || dir.ancestors().take_while(|dir| dir.starts_with(root));
        let flavor = wanted.or_else(|| {
            dirs().find_map(|dir| {
                Flavor::ALL
                    .into_iter()
                    .find(|one| version_in(dir, *one).is_some())
                    .or_else(|| locked_for(dir))
            })
        })?;
        let version = dirs().find_map(|dir| version_in(dir, flavor));
        Some(Self { flavor, version: version.filter(|version| is_version(version)) })
    }
}

fn read(dir: &Path, name: &str) -> Option<String> {
    files::read_text(&dir.join(name), files::MIB).ok()
}

fn version_in(dir: &Path, flavor: Flavor) -> Option<String> {
    let tool = match flavor {
        Flavor::Tofu => "opentofu",
        Flavor::Terraform => "terraform",
    };
    let own_file = read(dir, &format!(".{tool}-version")).map(|text| {
        let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        lines.find(|line| !line.is_empty()).unwrap_or_default().trim_start_matches('v').to_owned()
    });
    own_file.or_else(|| {
        read(dir, ".tool-versions")?.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            (words.next()? == tool).then(|| words.next().unwrap_or_default().to_owned())
        })
    })
}

fn locked_for(dir: &Path) -> Option<Flavor> {
    let lock = read(dir, crate::paths::LOCK_FILE)?;
    let registries = [
        ("\"registry.opentofu.org/", Flavor::Tofu),
        ("\"registry.terraform.io/", Flavor::Terraform),
    ];
    registries.into_iter().find_map(|(registry, flavor)| lock.contains(registry).then_some(flavor))
}

/// The text is checked strictly, since it goes into a workflow and the version file may be a link
/// to any file.
pub fn is_version(text: &str) -> bool {
    let is_plain =
        text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    text == "latest"
        || (is_plain && text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('.'))
}
