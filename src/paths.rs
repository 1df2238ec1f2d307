//! Paths in a repository, as text: from its root, with `/`, and `.` for the root itself.

use std::path::{Component, Path, PathBuf};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";
pub const WORKFLOWS: &str = ".github/workflows";
pub const DEFAULT_WORKSPACE: &str = "default";
pub const UNIT_FILE: &str = "terragrunt.hcl";
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
pub const TERRAGRUNT_FILES: [&str; 3] = [UNIT_FILE, "terragrunt.hcl.json", STACK_FILE];

/// The directories that tools keep for themselves. Nothing in them is code or an input.
const WORKING_DATA: [&str; 5] =
    [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".plangate"];

pub fn is_working_data(path: &str) -> bool {
    path.split('/').any(|step| WORKING_DATA.contains(&step))
}

pub fn parent_dir(path: &str) -> String {
    path.rsplit_once('/').map_or(".", |(dir, _)| dir).to_owned()
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn joined(dir: &str, path: &str) -> String {
    portable(&Path::new(dir).join(path))
}

/// `path` itself, and each directory above it up to `.`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| {
        (*path != ".").then(|| path.rsplit_once('/').map_or(".", |(dir, _)| dir))
    })
}

/// The path from the directory `from` to `path`. Both are given from the repository root.
pub fn relative(from: &str, path: &str) -> String {
    let mut up = String::new();
    for dir in ancestors(from) {
        match Path::new(path).strip_prefix(dir) {
            Ok(rest) => return portable(&Path::new(&up).join(rest)),
            Err(_) if dir == "." => {}
            Err(_) => up += "../",
        }
    }
    joined(&up, path)
}

/// Writes `path` with `/`, and resolves `.` and `..` without looking at the disk.
pub fn portable(path: &Path) -> String {
    let mut steps = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if steps.file_name().is_some() => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    let text = steps.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".to_owned() } else { text }
}

pub fn matcher(pattern: &str) -> anyhow::Result<globset::GlobMatcher> {
    Ok(globset::GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

/// The directories of a pattern that come before its first wildcard.
pub fn fixed_start(pattern: &str) -> &str {
    let wild = pattern.find(['*', '?', '[', '{']);
    wild.map_or(pattern, |wild| pattern[..wild].rsplit_once('/').map_or("", |(fixed, _)| fixed))
}

/// Whether `path` is `.plangate.yml` or `.plangate.yaml`, in any letter case.
pub fn is_usual_config(path: &str) -> bool {
    [".plangate.yml", ".plangate.yaml"].iter().any(|name| path.eq_ignore_ascii_case(name))
}

pub fn stack_name(dir: &str, workspace: &str) -> String {
    if workspace == DEFAULT_WORKSPACE { dir.to_owned() } else { format!("{dir}:{workspace}") }
}

pub fn is_source_file(name: &str) -> bool {
    let stem = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (stem.ends_with(".tf") || stem.ends_with(".tofu"))
}

/// Whether a path from the repository root is a Terraform or OpenTofu source file.
pub fn is_source_path(path: &str) -> bool {
    is_source_file(name_of(path)) && !is_working_data(path)
}

/// Whether the path is a source file, or a file that makes its directory a Terragrunt unit.
pub fn is_code_path(path: &str) -> bool {
    is_source_path(path) || (TERRAGRUNT_FILES.contains(&name_of(path)) && !is_working_data(path))
}

pub fn is_var_file(path: &str) -> bool {
    path.trim_end_matches(".json").ends_with(".tfvars")
}

/// Whether the engine loads a variable file of this name automatically.
pub fn is_automatic_var_file(name: &str) -> bool {
    let name = name.trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// The file's name without its extension, where `.tfvars.json` counts as one.
pub fn stem_of(path: &str) -> &str {
    let name = name_of(path);
    name.strip_suffix(".tfvars.json")
        .or(name.rsplit_once('.').map(|(stem, _)| stem))
        .unwrap_or(name)
}
