//! `apply --pr`: the plans of the pull requests that a push has merged.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::Options;
use super::announce::Announcer;
use super::consent::Consent;
use super::ledger::Ledger;
use super::stack::Applier;
use crate::console;
use crate::engine::Cancel;
use crate::flow::project::Project;
use crate::flow::publisher::tell_runner;
use crate::flow::{patience, saved, uploaded};
use crate::github::{Client, Event, PullRequest, Push};
use crate::report::{Origin, Question, Report};

/// Of one push, the newest. Each costs a request.
const MOST_COMMITS: usize = 100;

pub async fn run(
    options: &Options,
    project: Result<&Project<'_>>,
    event: &Event,
    number: Option<u64>,
    cancel: &Cancel,
) -> Result<Report> {
    let client = Client::new(&event.repository, console::note)?;
    let found = match (number, &event.push) {
        (None, Some(push)) => {
            event.require_default_branch()?;
            merged_by(&client, event, push).await
        }
        _ => Ok(vec![client.pull_request(event.pull_number_or(number)?).await?]),
    };
    let mut reports = Vec::new();
    for pull in found.as_deref().unwrap_or_default() {
        let commit =
            pull.merge_commit().filter(|_| Some(&pull.base.name) == event.default_branch.as_ref());
        let commit = commit.with_context(|| {
            format!(
                "pull request {} is not merged into the default branch, so it is not applied",
                pull.number
            )
        })?;
        let applied = async {
            apply(
                options,
                project.as_ref().map_err(|error| anyhow!("{error:#}"))?,
                &client,
                event,
                pull,
                cancel,
            )
            .await
        };
        let mut report =
            applied.await.unwrap_or_else(|error| Report::failed(Question::Apply, &error));
        report.origin = Some(Origin { commit: commit.to_owned(), ..event.origin_of(pull) });
        let what = format!("Pull request {}", pull.number);
        reports.push(
            Announcer { client: &client, what: &what, subject: commit, cancel }.tell(report).await,
        );
    }
    if let (Err(error), Some(push)) = (&found, &event.push) {
        let origin = Origin {
            repository: event.repository.clone(),
            pull_request: None,
            commit: push.after.clone(),
            run_url: event.run_url.clone(),
            recovery: false,
        };
        let report = Report { origin: Some(origin), ..Report::failed(Question::Apply, error) };
        reports.push(
            Announcer { client: &client, what: "", subject: &push.after, cancel }
                .tell(report)
                .await,
        );
    }
    let mut report =
        reports.into_iter().reduce(Report::joined).context("there is nothing to apply")?;
    if let Err(error) = tell_runner(&report, None) {
        report.fail(&error);
    }
    Ok(report)
}

async fn apply(
    options: &Options,
    checkout: &Project<'_>,
    client: &Client,
    event: &Event,
    pull: &PullRequest,
    cancel: &Cancel,
) -> Result<Report> {
    let commit = pull.merge_commit().context("it is not merged")?;
    // The policy from before the merge: one that was merged past the gate must not judge itself.
    let before = event
        .push
        .as_ref()
        .filter(|push| push.commits().any(|pushed| pushed == commit))
        .map_or(&pull.base.sha, |push| &push.before);
    let project = checkout.as_of_merge(event, before, commit)?;
    let artifact = uploaded::awaited(client, pull, &checkout.workflows()?, cancel).await?;
    let bundles = saved::in_artifact(&project, &artifact, &event.origin_of(pull), &options.choice)?;
    let comments = client.comments(pull.number).await?;
    let ledger = Ledger::Commit { client, commit, run_url: event.run_url.as_deref() };
    Ok(Applier {
        project: &project,
        consent: Consent::Comments(client, pull, &comments),
        ledger,
        out: &options.out,
        cancel,
    }
    .all(bundles)
    .await)
}

/// Oldest first. `merge_commit_sha` is the merge commit, the squashed one, or the last rebased one.
async fn merged_by(client: &Client, event: &Event, push: &Push) -> Result<Vec<PullRequest>> {
    let mut newest_first: Vec<_> = push.commits().rev().collect();
    newest_first.dedup();
    let mut found: Vec<PullRequest> = Vec::new();
    // GitHub may take a moment to tie a commit to its pull request.
    for pause in [0, 2, 5, 10]
        .map(Duration::from_secs)
        .into_iter()
        .filter(|pause| patience().is_ok_and(|most| *pause <= most))
    {
        tokio::time::sleep(pause).await;
        for commit in newest_first.iter().take(MOST_COMMITS) {
            let mut pulls = client.pull_requests_of(commit).await?;
            pulls.retain(|pull| {
                pull.merge_commit() == Some(commit)
                    && Some(&pull.base.name) == event.default_branch.as_ref()
            });
            pulls.retain(|pull| found.iter().all(|known| known.number != pull.number));
            found.extend(pulls);
        }
        if found.iter().any(|pull| pull.merge_commit() == Some(&push.after)) {
            break;
        }
    }
    ensure!(
        !found.is_empty(),
        "this push merges no pull request, so it has no reviewed plan, and nothing is applied"
    );
    found.sort_by_key(|pull| {
        std::cmp::Reverse(
            newest_first.iter().position(|commit| pull.merge_commit() == Some(commit)),
        )
    });
    Ok(found)
}
