//! The locks of pull requests that are applied before their merge. The record says who took a lock, and
//! GitHub says whether that pull request has been merged, which releases it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::job::Job;
use super::mark_stale;
use super::status::{self, GateStatus, PLAN_AGAIN};
use super::{artifacts, comment};
use crate::console;
use crate::github::{Client, OpenPull, PullRequest};
use crate::record::{Entry, Record, Store, Update};
use crate::render::markdown::{self, MARKER};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{Attempt, Progress};

pub struct Holders<'c> {
    client: &'c Client,
    known: BTreeMap<u64, PullRequest>,
}

impl<'c> Holders<'c> {
    pub fn new(client: &'c Client) -> Self {
        Self { client, known: BTreeMap::new() }
    }

    /// The pull request that holds the entry's lock, unless it has been merged.
    pub async fn of(&mut self, entry: &Entry) -> Result<Option<PullRequest>> {
        let Some(number) = entry.locked_against(None) else { return Ok(None) };
        Ok(Some(self.pull(number).await?).filter(|pull| !pull.has_landed()))
    }

    pub async fn pull(&mut self, number: u64) -> Result<PullRequest> {
        if !self.known.contains_key(&number) {
            let pull = self.client.pull_request(number).await.with_context(|| {
                format!("cannot tell whether pull request {number} still holds its lock. If it is gone, run `plangate unlock --pr {number}`")
            })?;
            self.known.insert(number, pull);
        }
        Ok(self.known[&number].clone())
    }
}

/// Says who holds the lock on these stacks, and how it ends.
pub fn who_holds(stacks: &[String], holder: &PullRequest) -> String {
    let stacks = listed(&Vec::from_iter(stacks.iter().map(|name| code(name))), 5);
    let author = holder.user.as_ref().map(|user| format!(" by {}", code(&user.login)));
    let end = match holder.is_open() {
        true => "Wait until it is merged, or until someone comments `/plangate unlock` there",
        false => {
            "It was closed without being merged. Follow the issue that plangate has opened for it, or comment `/plangate unlock` there"
        }
    };
    format!(
        "Pull request {}{} holds the lock on {stacks}, so this plan can be neither applied nor merged, and may show that pull request's changes being undone. {end}. Then update this branch.",
        holder.number,
        author.unwrap_or_default()
    )
}

/// Makes the stacks that the run's pull request has locked count as affected, so that a revert is planned.
pub async fn with_own_locks(repo: Result<Repo<'_>>) -> Result<Repo<'_>> {
    let repo = repo?;
    let pull =
        repo.context.trigger.pull_request().filter(|_| repo.config.gate.applies_before_merge());
    let Some(number) = pull.map(|pull| pull.number) else { return Ok(repo) };
    let (record, mut tied) = (Store::open(&repo).await?.record().clone(), Vec::new());
    if record.entries.values().any(|entry| entry.is_tied_to(number)) {
        for stack in repo.stacks().all()? {
            let address = repo.state_address(&stack)?.digest(&stack.name);
            let entry = record.entry(&stack.name, Some(&address));
            tied.extend(entry.is_some_and(|entry| entry.is_tied_to(number)).then_some(stack.name));
        }
    }
    Ok(repo.with_tied_stacks(tied))
}

/// The updates that release the locks which `is_wanted`. `attempt` says who does that, and in which run.
pub fn releases(
    record: &Record,
    attempt: &Attempt,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Vec<Update> {
    let release = |(address, entry): (&String, &Entry)| {
        let pull_request = Some(entry.locked_against(None)?);
        let time = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        Some(Update {
            stack: entry.stack.clone(),
            workspace: entry.workspace.clone(),
            address: Some(address.clone()),
            attempt: Attempt { outcome: Progress::Unlocked, pull_request, time, ..attempt.clone() },
            state: None,
            objects: None,
            based_on: None,
        })
    };
    record.entries.iter().filter(|(_, entry)| is_wanted(entry)).filter_map(release).collect()
}

/// Takes the locks of merged pull requests out of the record. `commit` is one of the default branch.
pub async fn release_merged(job: &Job<'_>, store: &Store, commit: &str) -> Result<()> {
    let (record, mut holders) = (store.record().clone(), Holders::new(&job.client));
    let numbers =
        BTreeSet::from_iter(record.entries.values().filter_map(|entry| entry.locked_against(None)));
    for number in numbers {
        // A lock whose holder cannot be asked stays, and stops only its own stacks.
        let Some(holder) = holders.pull(number).await.ok().filter(PullRequest::has_landed) else {
            continue;
        };
        let attempt = Attempt {
            commit: holder.merge_commit().unwrap_or(commit).to_owned(),
            run_url: job.workflow.run_url.clone(),
            ..Attempt::default()
        };
        store
            .write(&releases(&record, &attempt, |entry| entry.is_locked_by(number)), commit)
            .await?;
        tell_those_who_waited(&job.client, number, "has been merged").await;
    }
    Ok(())
}

/// Their status is red already, so a failure here is only a warning. `what` has happened to the holder.
pub async fn tell_those_who_waited(client: &Client, holder: u64, what: &str) {
    let cause = format!("Pull request {holder} {what}, and has released its lock. {PLAN_AGAIN}.");
    let told = async {
        for pull in client.open_pull_requests(MARKER).await? {
            if pull.status.as_ref().and_then(status::lock_holder) == Some(holder) {
                mark_stale::mark(client, pull.number, &pull.head, &cause).await?;
            }
        }
        anyhow::Ok(())
    };
    if let Err(error) = told.await {
        console::note(&format!(
            "warning: cannot tell the pull requests that waited for the lock: {error:#}"
        ));
    }
}

/// Turns the status of every other pull request red that affects one of the stacks which `holder` has
/// just locked. One that is being planned sees the lock when it publishes.
pub async fn block_others(
    job: &Job<'_>,
    workflows: &[String],
    holder: u64,
    stacks: &[String],
) -> Result<()> {
    let (client, mut result) = (&job.client, Ok(()));
    let holder = client.pull_request(holder).await?;
    for open in client.open_pull_requests(MARKER).await? {
        if open.number != holder.number {
            result = result.and(block(job, workflows, &holder, stacks, &open).await);
        }
    }
    result
}

async fn block(
    job: &Job<'_>,
    workflows: &[String],
    holder: &PullRequest,
    stacks: &[String],
    open: &OpenPull,
) -> Result<()> {
    use GateStatus::{Approved, AwaitsApply, Blocked, Passed};
    let could_merge =
        |status: &&_| matches!(GateStatus::read(status), Passed | Approved | AwaitsApply | Blocked);
    let (client, Some(status)) = (&job.client, open.status.as_ref().filter(could_merge)) else {
        return Ok(());
    };
    let pull = client.pull_request(open.number).await?;
    let Ok(report) = artifacts::linked_report(job, &pull, status, workflows).await else {
        let cause = format!(
            "Pull request {} has locked some stacks, and this plan could not be compared with them. {PLAN_AGAIN}.",
            holder.number
        );
        return mark_stale::mark(client, open.number, &open.head, &cause).await;
    };
    let is_affected = |name: &&String| {
        report.stacks.iter().any(|one| one.name == **name || one.removed_stacks.contains(name))
    };
    let shared = Vec::from_iter(stacks.iter().filter(is_affected).cloned());
    if shared.is_empty() {
        return Ok(());
    }
    client
        .set_status(&open.head, &status::locked(holder.number, status.target_url.as_deref()))
        .await?;
    let (body, existing) = (
        markdown::locked_comment(&who_holds(&shared, holder)),
        comment::own_comments(client, open.number).await?,
    );
    client.upsert_comment(open.number, MARKER, &existing, &body).await
}
