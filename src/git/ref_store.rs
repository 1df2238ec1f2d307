//! A set of files under one ref of `origin`, in commits that share no history with the code. They are
//! fetched into a temporary repository, so that the checkout stays as it is.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::remote::{Credentials, connected};
use super::{batch_contents, git, run, run_with_input};
use crate::files;

const FETCHED: &str = "refs/fetched";
const WRITTEN: &str = "refs/written";

pub struct RefStore {
    root: PathBuf,
    name: &'static str,
    credentials: Option<Credentials>,
    /// The checkout's git configuration, which says where `origin` is and how to log in.
    config: PathBuf,
    scratch: tempfile::TempDir,
}

impl RefStore {
    pub fn new(root: &Path, name: &'static str, credentials: Option<Credentials>) -> Result<Self> {
        let scratch = files::private_scratch()?;
        let mut init = git(root);
        init.args(["init", "--quiet", "--bare", "--template="]).arg(scratch.path());
        run(&mut init, "make a temporary repository")?;
        let config =
            run(git(root).args(["rev-parse", "--git-path", "config"]), "read the checkout")?;
        let config = root.join(String::from_utf8_lossy(&config).trim_end());
        Ok(Self { root: root.to_owned(), name, credentials, config, scratch })
    }

    fn local(&self) -> Command {
        let mut command = git(&self.root);
        command.arg("--git-dir").arg(self.scratch.path());
        command
    }

    fn remote(&self) -> Command {
        let mut command = git(&self.root);
        command.arg("-c").arg(format!("include.path={}", self.config.display()));
        // These settings come later, and so override the checkout's.
        let login = connected(&self.root, self.credentials.as_ref());
        command.args(login.get_args()).args([
            "-c",
            "core.hooksPath=",
            "-c",
            "maintenance.auto=false",
        ]);
        command.envs(login.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.arg("--git-dir").arg(self.scratch.path());
        command
    }

    /// Fetches the latest `depth` commits. Returns the newest, or `None` if `origin` has no such ref.
    pub fn fetch(&self, depth: usize) -> Result<Option<String>> {
        let (mut fetch, purpose) = (self.remote(), format!("fetch {}", self.name));
        fetch.args(["fetch", "--quiet", "--no-tags", "--no-filter", "--no-recurse-submodules"]);
        fetch.args(["--refmap=", &format!("--depth={depth}"), "origin"]);
        if let Err(error) = run(fetch.arg(format!("+{}:{FETCHED}", self.name)), &purpose) {
            let listed = run(self.remote().args(["ls-remote", "origin", self.name]), &purpose)?;
            return if listed.is_empty() { Ok(None) } else { Err(error) };
        }
        self.id_of(FETCHED).map(Some)
    }

    fn id_of(&self, name: &str) -> Result<String> {
        let id = run(self.local().args(["rev-parse", name]), "find a commit")?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Every file of a fetched commit, by its path.
    pub fn files(&self, commit: &str, limit: u64) -> Result<BTreeMap<String, Vec<u8>>> {
        let listed = run(self.local().args(["ls-tree", "-r", "-l", "-z", commit]), "list files")?;
        let (listed, mut ids, mut paths, mut size) =
            (String::from_utf8_lossy(&listed), String::new(), Vec::new(), 0);
        for (about, path) in listed.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let mut fields = about.split_whitespace().skip(2);
            ids.extend([fields.next().unwrap_or_default(), "\n"]);
            size += fields.next().and_then(|bytes| bytes.parse::<u64>().ok()).unwrap_or_default();
            paths.push(path.to_owned());
        }
        ensure!(size <= limit, "it is larger than the limit of {} MiB", limit / files::MIB);
        let mut read = self.local();
        read.args(["cat-file", "--batch=%(objectsize)", "--buffer"]);
        let printed = run_with_input(&mut read, ids.as_bytes(), "read files")?;
        let contents = batch_contents(&printed).map(|content| content.unwrap_or_default().to_vec());
        Ok(paths.into_iter().zip(contents).collect())
    }

    /// The messages of the fetched commits, newest first.
    pub fn messages(&self, commit: &str) -> Result<String> {
        let mut log = self.local();
        log.args(["log", "--no-show-signature", "--format=%B", commit]);
        Ok(String::from_utf8_lossy(&run(&mut log, "read a history")?).into_owned())
    }

    /// Pushes a commit that writes or deletes these files, and returns its id. It fails unless the
    /// ref is still at `parent`, so no writer overwrites another.
    pub fn push(
        &self,
        parent: Option<&str>,
        message: &str,
        changes: &BTreeMap<String, Option<Vec<u8>>>,
    ) -> Result<String> {
        let mut script = Vec::new();
        write!(script, "commit {WRITTEN}\ncommitter plangate <> now\n")?;
        write!(script, "data {}\n{message}\n", message.len())?;
        parent.iter().try_for_each(|parent| writeln!(script, "from {parent}"))?;
        for (path, content) in changes {
            match content {
                Some(content) => {
                    write!(script, "M 100644 inline {path}\ndata {}\n", content.len())?;
                    script.extend(content.iter().chain(b"\n"));
                }
                None => writeln!(script, "D {path}")?,
            }
        }
        let mut import = self.local();
        import.args(["fast-import", "--quiet", "--force", "--date-format=now"]);
        run_with_input(&mut import, &script, "make a commit")?;
        let mut push = self.remote();
        push.args(["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed"]);
        push.arg("--no-recurse-submodules");
        push.arg(format!("--force-with-lease={}:{}", self.name, parent.unwrap_or_default()));
        push.args(["origin", &format!("{WRITTEN}:{}", self.name)]);
        run(&mut push, &format!("push {}", self.name))?;
        self.id_of(WRITTEN)
    }
}
