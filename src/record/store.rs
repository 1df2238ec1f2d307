//! Reads and writes the record under its ref. A push that fails if the ref has moved is the
//! compare-and-swap, so jobs can race safely.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use serde::{Deserialize, Serialize};

use super::{Entry, Record, Update};
use crate::git::RefStore;
use crate::repo::Repo;
use crate::report::prose::code;
use crate::report::{Event, Progress};
use crate::{files, github};

const REF: &str = "refs/plangate/record";
const HEADER: &str = "record.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 * files::MIB;

/// `--history` reads at most this many commits.
const MAX_HISTORY: usize = 1_000_000;

/// How often a read or a write is tried when it fails for another reason than a race.
const TRIES: usize = 3;

/// Every race has a winner, so this many jobs can write at the same moment.
const MAX_RACES: usize = 300;

const REBUILD: &str = "To go back to an earlier version of the record, push that commit to the ref with `--force`. To start a new record, run `git push origin --delete refs/plangate/record`, and then make a recovery plan of every stack";
const CANNOT_WRITE: &str = "cannot write the record. A job that applies needs `contents: write`: add that line to the job's `permissions`, in place of `contents: read`";

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    #[serde(default)]
    since: String,
}

pub struct Store {
    git: RefStore,
    /// The ref's commit and its contents, as they were last read or written.
    seen: RefCell<(Option<String>, Record)>,
}

impl Store {
    pub async fn open(repo: &Repo<'_>) -> Result<Self> {
        let git = RefStore::new(repo.root(), REF, repo.credentials())?;
        let store = Self { git, seen: RefCell::default() };
        store.refresh().await.map(|_| store)
    }

    pub fn record(&self) -> Ref<'_, Record> {
        Ref::map(self.seen.borrow(), |(_, record)| record)
    }

    pub fn entry(&self, stack: &str, address: Option<&str>) -> Option<Entry> {
        self.record().entry(stack, address).cloned()
    }

    /// Reads the record again, and returns whether it has changed.
    pub async fn refresh(&self) -> Result<bool> {
        let commit = self.fetch(1).await?;
        if commit == self.seen.borrow().0 {
            return Ok(false);
        }
        let read = |commit| parse(&self.git.files(commit, MAX_BYTES)?);
        let record = commit.as_deref().map_or(Ok(Record::default()), read);
        let record = record.map_err(|error| match error.is::<NewerFormat>() {
            true => error,
            false => anyhow!("the record under `{REF}` is damaged: {error:#}. {REBUILD}"),
        })?;
        tracing::debug!(commit, entries = record.entries.len(), "read the record");
        self.seen.replace((commit, record));
        Ok(true)
    }

    async fn fetch(&self, depth: usize) -> Result<Option<String>> {
        for pause in pauses().take(TRIES - 1) {
            match self.git.fetch(depth) {
                Err(_) => github::pause(pause).await,
                fetched => return fetched,
            }
        }
        self.git.fetch(depth).context(
            "cannot read the record of earlier applies. Check that git can reach `origin`, and in a workflow that the job has `contents: read`. Then try again",
        )
    }

    /// Writes the updates in one commit, and returns whether all of them were taken. `since` is the
    /// default branch's commit before this job's merge, for a record that does not exist yet.
    pub async fn write(&self, updates: &[Update], since: &str) -> Result<bool> {
        let (mut failures, mut pauses) = (0, pauses());
        for _ in 0..MAX_RACES {
            let (parent, old) = self.seen.borrow().clone();
            let mut new =
                Record { since: old.since.clone().or(Some(since.to_owned())), ..old.clone() };
            let taken = new.update_all(updates);
            if new.entries == old.entries {
                return Ok(taken.len() == updates.len());
            }
            let pushed = self.git.push(
                parent.as_deref(),
                &message(&old, &taken)?,
                &changed_files(&old, &new)?,
            );
            let error = match pushed {
                Ok(commit) => {
                    self.seen.replace((Some(commit), new));
                    return Ok(taken.len() == updates.len());
                }
                Err(error) => error,
            };
            github::pause(pauses.next().unwrap_or_default()).await;
            // If the ref has moved, another job was first, or only the reply to the push was lost.
            failures = if self.refresh().await? { 0 } else { failures + 1 };
            if failures == TRIES {
                return Err(error.context(CANNOT_WRITE));
            }
        }
        Err(anyhow!("cannot write the record, because other jobs keep writing it. Re-run this job"))
    }

    /// Everything that the record was ever told, newest first.
    pub async fn history(&self) -> Result<Vec<Event>> {
        let Some(commit) = self.fetch(MAX_HISTORY).await? else { return Ok(Vec::new()) };
        let messages = self.git.messages(&commit)?;
        let events =
            messages.lines().filter(|line| line.starts_with('{')).map(serde_json::from_str);
        let events: Result<_, _> = events.collect();
        events.map_err(|_| anyhow!("a commit message of `{REF}` is damaged. To read the messages, fetch the ref and run `git log FETCH_HEAD`"))
    }
}

/// The pauses are random, so that jobs which have raced once do not race again.
fn pauses() -> impl Iterator<Item = Duration> {
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200));
    pauses.with_max_delay(Duration::from_secs(3)).with_jitter().without_max_times().build()
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the record under `{REF}` has format {0}, which needs a newer plangate. Use the same version of plangate in every workflow"
)]
struct NewerFormat(u32);

fn path_of(address: &str) -> String {
    format!("stacks/{address}.json")
}

/// serde's own message is dropped, since it could quote anything that someone has pushed.
fn parse(files: &BTreeMap<String, Vec<u8>>) -> Result<Record> {
    let is_hex = |text: &str, length| {
        text.len() >= length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let header = files.get(HEADER).and_then(|json| serde_json::from_slice(json).ok());
    let Header { version, since } =
        header.with_context(|| format!("it has no valid `{HEADER}`"))?;
    ensure!(version <= VERSION, NewerFormat(version));
    ensure!(is_hex(&since, 40), "its `{HEADER}` names no commit");
    let mut entries = BTreeMap::new();
    for (path, json) in files.iter().filter(|(path, _)| *path != HEADER) {
        let address = path.strip_prefix("stacks/").and_then(|name| name.strip_suffix(".json"));
        let address = address.filter(|address| is_hex(address, 32));
        let address = address.with_context(|| {
            format!("it has the file {}, which does not belong there", code(path))
        })?;
        let names_commits = |entry: &Entry| {
            let attempts = entry.live.iter().chain(&entry.attempts);
            attempts.flat_map(|one| one.base.iter().chain([&one.commit])).all(|one| is_hex(one, 40))
        };
        let entry = serde_json::from_slice(json).ok().filter(names_commits);
        entries
            .insert(address.to_owned(), entry.with_context(|| format!("`{path}` is not valid"))?);
    }
    Ok(Record { since: Some(since), entries })
}

fn changed_files(old: &Record, new: &Record) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
    fn file(value: &impl Serialize) -> Result<Option<Vec<u8>>> {
        Ok(Some((serde_json::to_string_pretty(value)? + "\n").into_bytes()))
    }
    let gone = old.entries.keys().filter(|address| !new.entries.contains_key(*address));
    let mut files: BTreeMap<_, _> = gone.map(|address| (path_of(address), None)).collect();
    for (address, entry) in
        new.entries.iter().filter(|(key, entry)| old.entries.get(*key) != Some(entry))
    {
        files.insert(path_of(address), file(entry)?);
    }
    if let (None, Some(since)) = (&old.since, new.since.clone()) {
        files.insert(HEADER.to_owned(), file(&Header { version: VERSION, since })?);
    }
    Ok(files)
}

/// A subject for people, and one line of JSON for each update.
fn message(old: &Record, updates: &[&Update]) -> Result<String> {
    let subject = updates.last().map(|Update { attempt, .. }| match attempt.outcome {
        Progress::Unlocked => format!("Release the locks of {}", attempt.subject()),
        _ => format!("Record the apply of {}", attempt.subject()),
    });
    let mut lines = vec![subject.unwrap_or_default(), String::new()];
    for Update { stack, address, attempt, .. } in updates {
        let recorded = old.entry(stack, address.as_deref()).map(|entry| entry.stack.clone());
        let former_name = recorded.filter(|name| name != stack && !attempt.outcome.is_refusal());
        let event = Event { stack: stack.clone(), former_name, attempt: attempt.clone() };
        lines.push(serde_json::to_string(&event)?);
    }
    Ok(lines.join("\n") + "\n")
}
