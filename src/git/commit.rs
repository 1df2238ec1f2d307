//! Commits other than the checkout: fetching them, and reading their files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{git, run};

pub struct Commit<'r> {
    root: &'r Path,
    pub id: String,
    /// Whether each file is a link, and its size.
    files: BTreeMap<String, (bool, u64)>,
}

/// An `Authorization` header, and the only server that gets it.
pub struct Credentials {
    pub server: String,
    pub header: String,
}

impl<'r> Commit<'r> {
    /// One that is here already.
    pub fn open(root: &'r Path, revision: &str) -> Result<Self> {
        let mut parse = git(root);
        parse.args([
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        let id = String::from_utf8_lossy(&run(&mut parse, "find a commit")?).trim().to_owned();
        let listed =
            run(git(root).args(["ls-tree", "-r", "-l", "-z", &id]), "list a commit's files")?;
        let file = |entry: &str| {
            let (about, path) = entry.split_once('\t')?;
            Some((
                path.to_owned(),
                (about.starts_with("120000"), about.rsplit(' ').next()?.parse().ok()?),
            ))
        };
        Ok(Self {
            root,
            id,
            files: String::from_utf8_lossy(&listed).split('\0').filter_map(file).collect(),
        })
    }

    /// `source` is a full ref or a commit hash on `origin`. A shallow checkout stays shallow.
    pub fn fetch(root: &'r Path, source: &str, credentials: Option<&Credentials>) -> Result<Self> {
        let is_shallow =
            run(git(root).args(["rev-parse", "--is-shallow-repository"]), "read the checkout")?
                .starts_with(b"true");
        let mut fetch = git(root);
        fetch.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"]);
        if let Some(Credentials { server, header }) = credentials {
            // The empty value drops the header that a checkout has left, since GitHub refuses two.
            let key = format!("http.{server}/.extraheader");
            fetch.args([
                "-c",
                &format!("{key}="),
                &format!("--config-env={key}=PLANGATE_GIT_HEADER"),
            ]);
            fetch.env("PLANGATE_GIT_HEADER", header);
        }
        let local = format!("refs/plangate/{}", std::process::id());
        fetch.args([
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--refmap=",
        ]);
        run(
            fetch
                .args(is_shallow.then_some("--depth=1"))
                .args(["origin", &format!("+{source}:{local}")]),
            &format!("fetch {source}"),
        )?;
        let commit = Self::open(root, &local);
        run(git(root).args(["update-ref", "-d", &local]), "remove a ref")?;
        commit
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The paths that differ in `later`.
    pub fn changes_to(&self, later: &Self) -> Result<Vec<String>> {
        if self.id == later.id {
            Ok(Vec::new())
        } else {
            differing(self.root, &[&self.id, &later.id])
        }
    }

    pub fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let (is_link, size) = self
            .files
            .get(path)
            .with_context(|| format!("cannot read {path}: there is no such file"))?;
        ensure!(!is_link, "{path} is a link; put the file itself inside the repository");
        ensure!(*size <= limit, "{path} is larger than the limit of {} MiB", limit >> 20);
        run(
            git(self.root).args(["cat-file", "blob", &format!("{}:{path}", self.id)]),
            &format!("read {path}"),
        )
    }
}

/// The base's side of the checkout, when that is the test merge of `head`.
pub fn other_parent(root: &Path, head: &str) -> Option<String> {
    // In a shallow checkout only the commit's own text names its parents.
    let commit = run(git(root).args(["cat-file", "commit", "HEAD"]), "read HEAD").ok()?;
    let commit = String::from_utf8_lossy(&commit);
    let parents = commit
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("parent "));
    match parents.collect::<Vec<_>>()[..] {
        [base, merged] if merged == head => Some(base.to_owned()),
        _ => None,
    }
}

/// Of the checkout and `commit`; `None` when a shallow checkout cannot tell.
pub fn merge_base(root: &Path, commit: &str) -> Option<String> {
    let found = run(
        git(root).args(["merge-base", "--end-of-options", "HEAD", commit]),
        "find the merge base",
    )
    .ok()?;
    Some(String::from_utf8_lossy(&found).trim().to_owned())
}

/// The paths that differ between `commit` and the files on disk. A rename counts on both sides.
pub fn changed_since(root: &Path, commit: &str) -> Result<Vec<String>> {
    differing(root, &[commit])
}

fn differing(root: &Path, commits: &[&str]) -> Result<Vec<String>> {
    let mut diff = git(root);
    diff.args(["diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", "--end-of-options"])
        .args(commits)
        .arg("--");
    Ok(String::from_utf8_lossy(&run(&mut diff, "compare two commits")?)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect())
}
