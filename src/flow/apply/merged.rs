//! `apply --pr`: the plans of the pull requests that a push has merged.

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::OnceCell;

use super::announce::Announcer;
use super::consent::Consent;
use super::ledger::Ledger;
use super::queued::{self, Queued};
use super::stack::Applier;
use super::{Options, pushed};
use crate::engine::Cancel;
use crate::flow::job;
use crate::flow::project::Project;
use crate::flow::{saved, uploaded};
use crate::github::{Client, Event, PullRequest, Push, Run};
use crate::report::{self, Diagnostic, Origin, Question, Report, Severity};

const UNPLANNED: &str = "The merge affects this stack, but no plan was made for it: it came to use the changed files after the \
    pull request was planned, or they were pushed directly.";

struct Merges<'a> {
    options: &'a Options,
    checkout: &'a Result<&'a Project<'a>>,
    client: &'a Client,
    event: &'a Event,
    cancel: &'a Cancel,
}

pub async fn run<'a>(
    options: &'a Options,
    project: Result<&'a Project<'a>>,
    event: &Event,
    number: Option<u64>,
    cancel: &Cancel,
) -> Result<Report> {
    let client = job::client(event)?;
    let merges = Merges { options, checkout: &project, client: &client, event, cancel };
    let mut report = match (number, &event.push) {
        (None, Some(push)) => {
            event.require_default_branch()?;
            let applied = async {
                match &pushed::merged_by(&client, event, push).await?[..] {
                    [] => merges.direct(push),
                    pulls => merges.all(pulls).await,
                }
            };
            match applied.await {
                Ok(report) => report,
                Err(error) => merges.tell(Err(error), &push.after, &[]).await,
            }
        }
        _ => merges.all(&[client.pull_request(event.pull_number_or(number)?).await?]).await?,
    };
    job::tell_runner(&mut report, None);
    Ok(report)
}

impl Merges<'_> {
    /// `pulls` are in the order in which they were merged.
    async fn all(&self, pulls: &[PullRequest]) -> Result<Report> {
        let last = pulls.last().context("there is nothing to apply")?;
        if let Some(run) = queued::run_for(self.client, self.commit_of(last)?).await? {
            return Ok(self.tell(self.group(&run, pulls).await, &run.head_sha, pulls).await);
        }
        let mut all = Report::new(Question::Apply, Vec::new());
        for pull in pulls {
            let earlier = (pull.number == last.number).then_some(&all.stacks[..]);
            let applied = self.single(pull, earlier).await;
            all = all.joined(
                self.tell(applied, self.commit_of(pull)?, std::slice::from_ref(pull)).await,
            );
        }
        Ok(all)
    }

    /// A push that merged no pull request is no fault while it leaves every stack alone.
    fn direct(&self, push: &Push) -> Result<Report> {
        let is_harmless = || {
            let project = self.checkout()?.as_of_merge(self.event, &push.before, &push.after)?;
            anyhow::Ok(
                project.missing_from(&[])?.is_empty() && project.trust.vanished.names.is_empty(),
            )
        };
        ensure!(
            is_harmless().unwrap_or(false),
            "this push merges no pull request, so it has no reviewed plan, and nothing is applied"
        );
        Ok(Report {
            changed_since: Some(push.before.clone()),
            ..Report::new(Question::Apply, Vec::new())
        })
    }

    fn commit_of<'p>(&self, pull: &'p PullRequest) -> Result<&'p str> {
        let commit = pull.merge_commit().filter(|_| pull.base.name == self.event.default_branch());
        commit.with_context(|| {
            format!(
                "pull request {} is not merged into the default branch, so it is not applied",
                pull.number
            )
        })
    }

    fn checkout(&self) -> Result<&Project<'_>> {
        self.checkout.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The push's, when it merged this pull request.
    fn pushed_onto(&self, pull: &PullRequest) -> Option<&String> {
        let push = self.event.push.as_ref()?;
        push.commits().any(|pushed| Some(pushed) == pull.merge_commit()).then_some(&push.before)
    }

    /// `earlier` are the stacks of the push's other pull requests, when this is its last.
    async fn single(
        &self,
        pull: &PullRequest,
        earlier: Option<&[report::Stack]>,
    ) -> Result<Report> {
        let Self { options, client, event, cancel, .. } = self;
        let (commit, pushed_onto) = (self.commit_of(pull)?, self.pushed_onto(pull));
        // The policy from before the merge: one that was merged past the gate must not judge itself.
        let project =
            self.checkout()?.as_of_merge(event, pushed_onto.unwrap_or(&pull.base.sha), commit)?;
        let artifact =
            uploaded::awaited(client, pull, &self.checkout()?.workflows()?, cancel).await?;
        let plans =
            saved::in_artifact(&project, &artifact, &event.origin_of(pull), &options.choice)?;
        let comments = client.comments(pull.number).await?;
        let mut report = self
            .applier(&project, Consent::Comments(client, pull, &comments), commit, None)
            .all(plans)
            .await?;
        if let Some(earlier) = earlier.filter(|_| pushed_onto.is_some()) {
            self.add_unplanned(
                &project,
                &mut report,
                &[earlier, &artifact.report()?.stacks].concat(),
            )?;
        }
        Ok(report)
    }

    /// The last group's plan has all that the push changed.
    async fn group(&self, run: &Run, pulls: &[PullRequest]) -> Result<Report> {
        let Self { options, client, event, cancel, .. } = self;
        let (commit, checkout, first, last) =
            (&run.head_sha, self.checkout()?, &pulls[0], &pulls[pulls.len() - 1]);
        let before = self.pushed_onto(first).unwrap_or(&first.base.sha);
        self.announcer(commit, &[], "").pending(commit).await?;
        queued::await_turn(client, before, cancel).await?;
        let project = checkout.as_of_merge(event, before, commit)?;
        ensure!(
            run.is_of(&checkout.workflows()?),
            "the merge group's status links to a run that is not one of the default branch's workflows"
        );
        let artifact = uploaded::of_run(client, run, cancel).await?;
        let origin = Origin { commit: commit.clone(), queue: true, ..event.origin_of(last) };
        let plans = saved::in_artifact(&project, &artifact, &origin, &options.choice)?;
        let tip = project.upstream(event).branch(&last.base.name)?.id;
        let names: Vec<_> = plans.bundles.iter().map(|(name, _)| name).collect();
        let merged =
            if tip == *commit { Vec::new() } else { client.lately_merged(&last.base.name).await? };
        let later = merged
            .iter()
            .filter(|other| other.is_merged_after(last))
            .filter_map(PullRequest::merge_commit);
        let later = later.chain([tip.as_str()]).filter(|other| other != commit).collect();
        let queued = Queued::new(client, &names, before, &later).await?;
        let consent = Consent::Carried { client, event, pulls, approved: OnceCell::new() };
        let mut report = self.applier(&project, consent, commit, Some(queued)).all(plans).await?;
        if self.pushed_onto(first).is_some() {
            self.add_unplanned(&project, &mut report, &artifact.report()?.stacks)?;
        }
        Ok(report)
    }

    fn applier<'a>(
        &'a self,
        project: &'a Project<'a>,
        consent: Consent<'a>,
        commit: &'a str,
        queued: Option<Queued>,
    ) -> Applier<'a> {
        let ledger = Ledger::on(self.client, commit, self.event.run_url.as_deref());
        Applier {
            project,
            consent,
            ledger,
            queued,
            was_asked_for_all: false,
            out: &self.options.out,
            cancel: self.cancel,
        }
    }

    fn add_unplanned(
        &self,
        project: &Project,
        report: &mut Report,
        planned: &[report::Stack],
    ) -> Result<()> {
        for stack in project.missing_from(planned)? {
            if self.options.choice.takes(project, &stack.name, &stack.dir)? {
                let unplanned = vec![Diagnostic::new(Severity::Error, UNPLANNED)];
                report.stacks.push(report::Stack::without_plan(&stack.name, &stack.dir, unplanned));
            }
        }
        report.decide();
        Ok(())
    }

    fn announcer<'a>(
        &'a self,
        commit: &'a str,
        also_on: &'a [PullRequest],
        what: &'a str,
    ) -> Announcer<'a> {
        Announcer {
            client: self.client,
            event: self.event,
            workflows: self.checkout().and_then(Project::workflows).unwrap_or_default(),
            what,
            subject: commit,
            part: self.options.choice.label(),
            also_on,
            cancel: self.cancel,
        }
    }

    async fn tell(&self, applied: Result<Report>, commit: &str, pulls: &[PullRequest]) -> Report {
        let mut report = applied.unwrap_or_else(|error| Report::failed(Question::Apply, &error));
        let (last, others) =
            pulls.split_last().map_or((None, pulls), |(last, others)| (Some(last.number), others));
        report.origin = Some(Origin { pull_request: last, ..self.event.origin_at(commit) });
        let what = format!("Pull request {}", last.unwrap_or_default());
        self.announcer(commit, others, &what).tell(report).await
    }
}
