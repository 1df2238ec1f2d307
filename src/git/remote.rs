//! The repository `origin`: fetching from it, and asking what it has.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{git, run};

/// An `Authorization` header, and the only server that gets it.
pub struct Credentials {
    pub server: String,
    pub header: String,
}

pub fn has_origin(root: &Path) -> bool {
    run(git(root).args(["config", "remote.origin.url"]), "read the remote").is_ok()
}

/// The `OWNER/NAME` at the end of `origin`'s URL, or `None` if `origin` is a local path.
pub fn repository_name(root: &Path) -> Option<String> {
    let printed = run(git(root).args(["config", "remote.origin.url"]), "read the remote").ok()?;
    let url = String::from_utf8_lossy(&printed);
    let url = Some(url.trim()).filter(|url| url.contains(':') && !url.starts_with("file:"))?;
    let mut steps = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let (name, owner) = (steps.next()?, steps.next()?);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    Some(format!("{owner}/{name}")).filter(|both| both.chars().all(is_plain))
}

/// The commit that this full ref names on `origin`. Nothing is fetched.
pub fn remote_commit(root: &Path, name: &str, credentials: Option<&Credentials>) -> Result<String> {
    let mut list = connected(root, credentials);
    let listed = run(list.args(["ls-remote", "origin", name]), &format!("look up {name}"))?;
    let id = String::from_utf8_lossy(&listed).split_whitespace().next().map(str::to_owned);
    id.with_context(|| format!("origin has no {name}"))
}

pub(super) fn is_shallow(root: &Path) -> Result<bool> {
    let answer = run(git(root).args(["rev-parse", "--is-shallow-repository"]), "read the checkout");
    Ok(answer?.starts_with(b"true"))
}

/// `depth` is a flag such as `--depth=1`.
pub(super) fn fetch(
    root: &Path,
    depth: Option<&str>,
    sources: &[&str],
    credentials: Option<&Credentials>,
) -> Result<()> {
    let mut fetch = connected(root, credentials);
    fetch.args(["fetch", "--quiet", "--no-tags"]);
    fetch.args(["--no-recurse-submodules", "--no-write-fetch-head"]);
    fetch.arg("--refmap=").args(depth).args(["--end-of-options", "origin"]).args(sources);
    let names =
        sources.iter().filter_map(|source| source.trim_start_matches('+').split(':').next());
    run(&mut fetch, &format!("fetch {}", names.collect::<Vec<_>>().join(" and "))).map(drop)
}

pub(super) fn connected(root: &Path, credentials: Option<&Credentials>) -> Command {
    let mut command = git(root);
    command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"]);
    if let Some(Credentials { server, header }) = credentials {
        // The empty value drops the header that a checkout has left, since GitHub refuses two.
        let key = format!("http.{server}/.extraheader");
        command.args([
            "-c",
            &format!("{key}="),
            &format!("--config-env={key}=PLANGATE_GIT_HEADER"),
        ]);
        command.env("PLANGATE_GIT_HEADER", header);
    }
    command
}
