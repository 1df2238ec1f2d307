//! On a pull request the gate comes from the default branch, and a change to it needs approval.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use crate::config::{self, Config, StackConfig, Tree};
use crate::git::{self, Commit, Credentials};
use crate::github::{self, Event, PullRequest};
use crate::policy::{BROKEN_POLICY, Found, POLICY_CHANGE};
use crate::report::Effect;
use crate::report::prose::{code, listed};
use crate::{console, digest, stack};

/// How the configuration in force relates to the checkout's.
#[derive(Default)]
pub struct Trust {
    /// For every stack's report.
    pub findings: Vec<Found>,
    /// Of the default branch's gate.
    pub digest: Option<String>,
    /// The pull request changes the gate, so it may be the repair of a broken one.
    pub changes_gate: bool,
    /// The workflow files of the default branch.
    pub workflows: Vec<String>,
}

impl Tree for Commit<'_> {
    fn names_in_root(&self) -> Result<Vec<String>> {
        Ok(self.paths().filter(|path| !path.contains('/')).map(str::to_owned).collect())
    }

    fn files_under(&self, path: &str) -> Result<Vec<String>> {
        Ok(self
            .paths()
            .filter(|file| path == "." || Path::new(file).starts_with(path))
            .map(str::to_owned)
            .collect())
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        Commit::read(self, path, config::MAX_BYTES)
    }
}

/// `own` is the checkout's configuration, from `path` if that was given. Returns it with the default
/// branch's gate.
pub fn establish(
    root: &Path,
    path: Option<&str>,
    mut own: Config,
    event: &Event,
) -> Result<(Config, Trust)> {
    let credentials =
        github::git_header().map(|header| Credentials { server: event.server.clone(), header });
    let tip = default_branch(root, event, credentials.as_ref())?;
    let (trusted, fault) = match load(&tip, path) {
        Ok(trusted) => (trusted, None),
        Err(fault) => (Config::default(), Some(fault)),
    };
    let mut trust = Trust {
        digest: Some(if fault.is_some() {
            "broken".to_owned()
        } else {
            digest_of(&trusted.gate.guarded)
        }),
        workflows: tip.files_under(".github/workflows")?,
        ..Trust::default()
    };
    if let Some(fault) = fault {
        trust.findings.extend(broken(&format!("{fault:#}"), &own.gate.guarded));
    } else if let Some(pull) =
        event.pull_request.as_ref().filter(|_| !differences(root, &trusted, &own).is_empty())
    {
        // The default branch may have moved on, and a stacked pull request starts elsewhere.
        let start = start_of(root, pull, &tip, credentials.as_ref())
            .and_then(|start| load(&start, path).ok());
        trust.findings.extend(change(
            root,
            start.as_ref().unwrap_or(&trusted),
            &own,
            trusted.exists,
        ));
    }
    trust.changes_gate = !trust.findings.is_empty();
    own.redact.env.extend(trusted.redact.env);
    own.redact.patterns.extend(trusted.redact.patterns);
    own.redact.attributes.extend(trusted.redact.attributes);
    Ok((Config { gate: trusted.gate, labels: own.labels || trusted.labels, ..own }, trust))
}

/// With the policy unusable, an approval covers the whole plan and the pull request's own policy.
fn broken(fault: &str, proposed: &BTreeMap<String, String>) -> [Found; 2] {
    let message = format!(
        "The default branch's policy is broken, so the built-in defaults hold and everything needs approval: {fault}"
    );
    let repair = Found::new(
        POLICY_CHANGE,
        Effect::Approve,
        "The policy of this pull request takes effect once it is merged.",
    );
    [
        Found::new(BROKEN_POLICY, Effect::Approve, message),
        Found { digest: Some(digest_of(proposed)), ..repair },
    ]
}

fn default_branch<'r>(
    root: &'r Path,
    event: &Event,
    credentials: Option<&Credentials>,
) -> Result<Commit<'r>> {
    const CANNOT: &str = "cannot read the policy of the default branch. Check out the repository with \
        actions/checkout, and give plangate a token with `contents: read`";
    let name = event
        .default_branch
        .as_deref()
        .context("the event names no default branch")
        .context(CANNOT)?;
    let fetched = Commit::fetch(root, &format!("refs/heads/{name}"), credentials);
    let at_event =
        event.pull_request.as_ref().map(|pull| &pull.base).filter(|base| base.name == name);
    match (fetched, at_event) {
        (Err(error), Some(base)) if let Ok(commit) = Commit::open(root, &base.sha) => {
            console::note(&format!(
                "warning: using the policy of {name} as it was when this run started, since {error}"
            ));
            Ok(commit)
        }
        (fetched, _) => fetched.context(CANNOT),
    }
}

/// `None` when it cannot be told, and the comparison is then with the default branch.
fn start_of<'r>(
    root: &'r Path,
    pull: &PullRequest,
    tip: &Commit,
    credentials: Option<&Credentials>,
) -> Option<Commit<'r>> {
    let base = if Commit::open(root, &pull.base.sha).is_ok() { &pull.base.sha } else { &tip.id };
    let start = git::start_of_changes(root, &pull.head.sha, base)?;
    Commit::open(root, &start).or_else(|_| Commit::fetch(root, &start, credentials)).ok()
}

fn load(commit: &Commit, path: Option<&str>) -> Result<Config> {
    match path {
        Some(path) if commit.files_under(path)?.is_empty() => config::load(commit, None),
        _ => config::load(commit, path),
    }
}

fn digest_of(guarded: &BTreeMap<String, String>) -> String {
    digest::of_parts(guarded.iter().flat_map(|(name, digest)| [name, digest]))
}

/// The guarded keys and files that differ, and the stacks that are no longer planned.
fn differences(root: &Path, old: &Config, new: &Config) -> Vec<String> {
    let (before, after) = (&old.gate.guarded, &new.gate.guarded);
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = names
        .into_iter()
        .filter(|name| before.get(*name) != after.get(*name))
        .map(|name| code(name));
    changed
        .chain(
            dropped_stacks(root, old, new).iter().map(|name| format!("the stack {}", code(name))),
        )
        .collect()
}

/// A stack's name counts, since rules select on it, and so does all that picks its state.
fn dropped_stacks(root: &Path, old: &Config, new: &Config) -> Vec<String> {
    let dir = |stack: &StackConfig| stack::portable(Path::new(&stack.dir));
    let name = |stack: &StackConfig| stack.name.clone().unwrap_or_else(|| dir(stack));
    if old.stacks.is_empty() && !new.stacks.is_empty() {
        let discovered =
            git::tracked_files(root).and_then(|tracked| stack::root_modules(root, &tracked));
        let mut dirs = discovered.unwrap_or_else(|_| vec![".".to_owned()]);
        dirs.retain(|found| {
            !new.stacks.iter().any(|stack| dir(stack) == *found && name(stack) == *found)
        });
        return dirs;
    }
    let identity = |stack: &StackConfig| {
        (name(stack), dir(stack), stack.workspace.clone(), stack.backend_config.clone())
    };
    let kept: Vec<_> = new.stacks.iter().map(identity).collect();
    old.stacks.iter().filter(|stack| !kept.contains(&identity(stack))).map(name).collect()
}

fn change(root: &Path, old: &Config, new: &Config, has_config: bool) -> Option<Found> {
    let differences = Some(differences(root, old, new)).filter(|found| !found.is_empty())?;
    let what = listed(&differences, 10);
    if !has_config {
        let message = format!(
            "This pull request adds the first configuration, which sets {what}. Until it is merged, the built-in policy holds."
        );
        return Some(Found::new(POLICY_CHANGE, Effect::Warn, message));
    }
    let message =
        format!("This pull request changes {what}. It is judged by the default branch's policy.");
    let digest = digest::of_parts(
        [digest_of(&old.gate.guarded), digest_of(&new.gate.guarded)].into_iter().chain(differences),
    );
    Some(Found { digest: Some(digest), ..Found::new(POLICY_CHANGE, Effect::Approve, message) })
}
