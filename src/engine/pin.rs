//! The engine, and the versions, that a repository's files ask for.

use std::path::Path;

use super::{Flavor, Tool};
use crate::files;
use crate::paths::{LOCK_FILE, portable};
use crate::version::Pinned;

/// The engine that the files in `dir` are for, or else those in a directory above it, up to `root`.
pub fn flavor_for(dir: &Path, root: &Path) -> Option<Flavor> {
    dirs_up_to(dir, root).find_map(|dir| {
        let is_pinned = |flavor: &Flavor| version_in(dir, root, Tool::Engine(*flavor)).is_some();
        Flavor::ALL.into_iter().find(is_pinned).or_else(|| locked_for(dir))
    })
}

/// The text is as the file has it, and may be no version at all.
pub fn version_for(dir: &Path, root: &Path, tool: Tool) -> Option<Pinned> {
    dirs_up_to(dir, root).find_map(|dir| version_in(dir, root, tool))
}

fn dirs_up_to<'d>(dir: &'d Path, root: &'d Path) -> impl Iterator<Item = &'d Path> {
    dir.ancestors().take_while(move |dir| dir.starts_with(root))
}

fn read(dir: &Path, name: &str) -> Option<String> {
    files::read_text(&dir.join(name), files::MIB).ok()
}

/// The index of a line, and the version that it has.
type Found = Option<(usize, String)>;

fn version_in(dir: &Path, root: &Path, tool: Tool) -> Option<Pinned> {
    let package = tool.package();
    let in_file = |name: &str, find: fn(&str, &str) -> Found| {
        let (index, version) = find(&read(dir, name)?, package)?;
        let file = portable(&dir.strip_prefix(root).unwrap_or(dir).join(name));
        let text = version.trim_start_matches('v').to_owned();
        Some(Pinned { text, source: format!("{file}:{}", index + 1) })
    };
    in_file(&format!(".{package}-version"), in_own_file)
        .or_else(|| in_file("mise.toml", in_mise))
        .or_else(|| in_file(".mise.toml", in_mise))
        .or_else(|| in_file(".tool-versions", in_tool_versions))
}

fn in_own_file(text: &str, _: &str) -> Found {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let first = lines.enumerate().find(|(_, line)| !line.is_empty());
    Some(first.map(|(index, line)| (index, line.to_owned())).unwrap_or_default())
}

fn in_tool_versions(text: &str, package: &str) -> Found {
    text.lines().enumerate().find_map(|(index, line)| {
        let mut words = line.split_whitespace();
        (words.next()? == package).then(|| (index, words.next().unwrap_or_default().to_owned()))
    })
}

/// A tool may be named with its backend, as in `aqua:hashicorp/terraform`. Its value is a version, a
/// table with a `version`, or a list of those.
fn in_mise(text: &str, package: &str) -> Found {
    let file: toml::Table = text.parse().ok()?;
    let mut tools = file.get("tools")?.as_table()?.iter();
    let (name, value) = tools.find(|(name, _)| name.rsplit(['/', ':']).next() == Some(package))?;
    let first = value.get(0).unwrap_or(value);
    let version = first.get("version").unwrap_or(first).as_str()?;
    let index =
        text.lines().position(|line| line.contains(name.as_str()) && line.contains(version));
    Some((index.unwrap_or(0), version.trim_start_matches("prefix:").to_owned()))
}

fn locked_for(dir: &Path) -> Option<Flavor> {
    let lock = read(dir, LOCK_FILE)?;
    let registries = [
        ("\"registry.opentofu.org/", Flavor::Tofu),
        ("\"registry.terraform.io/", Flavor::Terraform),
    ];
    registries.into_iter().find_map(|(registry, flavor)| lock.contains(registry).then_some(flavor))
}
