//! `/plangate apply FINGERPRINT`, and the same through `workflow_dispatch`.

use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};

use super::Options;
use super::announce::Announcer;
use super::consent::Consent;
use super::ledger::Ledger;
use super::stack::Applier;
use crate::bundle::Artifact;
use crate::engine::Cancel;
use crate::flow::approvals::Approvals;
use crate::flow::project::Project;
use crate::flow::recovery::ARTIFACT;
use crate::flow::saved::{self, Choice, Plans};
use crate::flow::{commands, job};
use crate::github::{Client, Comment, Event, Run, Upload};
use crate::policy::approval::recovery_fingerprint;
use crate::policy::command::Command;
use crate::report::{self, Approval, Origin, Report, Verdict};

/// Of the newest recovery plans, how many are searched for the fingerprint.
const MOST_PLANS: usize = 10;

struct Request<'a> {
    client: Client,
    event: &'a Event,
    project: &'a Project<'a>,
    fingerprint: String,
}

pub async fn run(
    options: &Options,
    project: Result<&Project<'_>>,
    event: &Event,
    cancel: &Cancel,
) -> Result<Report> {
    event.require_default_branch()?;
    let client = job::client(event)?;
    let commented = event.new_comment();
    let fingerprint = match commented.map(|(_, comment)| Command::parse(&comment.body)) {
        Some(Some(Command::Apply(fingerprint))) => fingerprint,
        Some(_) => {
            bail!("this comment does not say `/plangate apply FINGERPRINT`, so nothing is applied")
        }
        None => event
            .fingerprint
            .clone()
            .context("this run has no input `fingerprint`; plan first, with that input empty")?,
    };
    if let Some((_, comment)) = commented {
        commands::acknowledge(&client, comment).await;
    }
    let applied = async {
        Request { client: client.clone(), event, project: project?, fingerprint }
            .carry_out(options, cancel)
            .await
    }
    .await;
    if let (Err(error), Some((number, comment))) = (&applied, commented) {
        commands::reply(&client, number, comment, &format!("Nothing is applied: {error:#}."))
            .await?;
    }
    applied
}

impl Request<'_> {
    async fn carry_out(&self, options: &Options, cancel: &Cancel) -> Result<Report> {
        let Self { client, event, project, fingerprint } = self;
        let commenters = match event.new_comment() {
            Some((number, comment)) => Some(self.commenters(number, comment).await?),
            None => None,
        };
        let (run, origin, planned, whole) = self.plan().await?;
        let approvals = match commenters {
            Some(approvals) => approvals,
            None => self.dispatcher(&run, &whole).await?,
        };
        let plans = whole.narrowed(project, &planned, &options.choice)?;
        let ledger = Ledger::on(client, &origin.commit, event.run_url.as_deref());
        let mut report = Applier {
            project,
            consent: Consent::Fingerprint(approvals),
            ledger,
            queued: None,
            // A recovery by hand plans every stack, and is meant for those that have changes, if any has.
            was_asked_for_all: origin.pull_request.is_some()
                || !planned.stacks.iter().any(report::Stack::has_changes),
            out: &options.out,
            cancel,
        }
        .all(plans)
        .await?;
        report.origin = Some(Origin {
            pull_request: event.pull_number(),
            run_url: event.run_url.clone(),
            ..origin.clone()
        });
        let subject = format!("{fingerprint}-{}", run.id);
        let mut report = Announcer {
            client,
            event,
            workflows: project.workflows().unwrap_or_default(),
            what: "A recovery plan",
            subject: &subject,
            part: options.choice.label(),
            also_on: &[],
            cancel,
        }
        .tell(report)
        .await;
        job::tell_runner(&mut report, None);
        Ok(report)
    }

    /// All who have named the fingerprint on this pull request, under the rules for approvers.
    async fn commenters(&self, number: u64, asking: &Comment) -> Result<Vec<Approval>> {
        let (pull, approvers) =
            (self.client.pull_request(number).await?, &self.project.config.gate.approvers);
        ensure!(
            pull.is_merged(),
            "this pull request is not merged, and merging is what applies it"
        );
        let (mut rules, mut approvals) =
            (Approvals::new(&self.client, approvers, Some(&pull)), Vec::<Approval>::new());
        for comment in self.client.comments(number).await? {
            let names_it =
                Command::parse(&comment.body) == Some(Command::Apply(self.fingerprint.clone()));
            let Some(vote) = rules.cast(&comment, Vec::new()).filter(|_| names_it) else {
                continue;
            };
            match rules.refusal(&vote, &comment).await? {
                Some(refusal) => {
                    ensure!(comment.id != asking.id, "{}", refusal.trim_end_matches('.'))
                }
                None if approvals.iter().any(|earlier| earlier.by == vote.login) => {}
                None => approvals.push(Approval { by: vote.login, url: vote.url }),
            }
        }
        let by_asker = asking
            .user
            .as_ref()
            .is_some_and(|user| approvals.iter().any(|approval| approval.by == user.login));
        ensure!(by_asker, "the command's comment is gone or was edited");
        ensure!(
            approvals.len() >= approvers.count as usize,
            "{} of the {} approvers that it needs have asked for it",
            approvals.len(),
            approvers.count
        );
        Ok(approvals)
    }

    /// Whoever asked for the plan stands for its author.
    async fn dispatcher(
        &self,
        planned: &Run,
        Plans { bundles, .. }: &Plans,
    ) -> Result<Vec<Approval>> {
        let approvers = &self.project.config.gate.approvers;
        let sender = self
            .event
            .sender
            .as_ref()
            .filter(|sender| !sender.is_bot())
            .context("only a person can apply a recovery plan")?;
        if let Some(refusal) =
            Approvals::new(&self.client, approvers, None).ask(&sender.login).await?
        {
            bail!("{}", refusal.trim_end_matches('.'));
        }
        if !bundles
            .iter()
            .flat_map(|(_, bundle)| bundle)
            .any(|bundle| bundle.report.verdict == Verdict::NeedsApproval)
        {
            return Ok(Vec::new());
        }
        let is_author = planned.actor.as_ref().is_none_or(|actor| actor.id == sender.id);
        ensure!(
            approvers.allow_author || !is_author,
            "this plan needs approval, so someone other than the one who asked for it must apply it"
        );
        ensure!(
            approvers.count == 1,
            "this plan needs {} approvers; ask for it with `/plangate plan` on a merged pull request",
            approvers.count
        );
        Ok(vec![Approval { by: sender.login.clone(), url: None }])
    }

    /// The newest recovery plan with this fingerprint, from a run of the default branch.
    async fn plan(&self) -> Result<(Run, Origin, Report, Plans)> {
        let (workflows, mut listed) =
            (self.project.workflows()?, self.client.artifacts_named(ARTIFACT).await?);
        let branch = self.event.default_branch();
        listed.retain(|artifact| artifact.may_be_of(branch));
        listed.sort_by_key(|artifact| Reverse(artifact.id));
        for artifact in listed.iter().take(MOST_PLANS) {
            let run = self.client.run(artifact.run()).await?;
            if run.is_recovery_on(branch)
                && run.is_of(&workflows)
                && let Upload::Zip(zip) = self.client.download(artifact).await?
            {
                let artifact = Artifact::open(&zip)?;
                let report = artifact.report()?;
                let origin = report.origin.clone().filter(|origin| {
                    origin.recovery
                        && origin.repository == self.event.repository
                        && origin.commit == run.head_sha
                });
                if let Some(origin) = origin.filter(|origin| {
                    recovery_fingerprint(origin, &report.stacks) == self.fingerprint
                }) {
                    let whole =
                        saved::in_artifact(self.project, &artifact, &origin, &Choice::default())?;
                    let bundles = &whole.bundles;
                    if let Some((name, Err(error))) =
                        bundles.iter().find(|(_, bundle)| bundle.is_err())
                    {
                        bail!("{name}: {error:#}");
                    }
                    let sealed = bundles
                        .iter()
                        .flat_map(|(_, bundle)| bundle)
                        .filter(|bundle| bundle.manifest.origin.as_ref() == Some(&origin));
                    let sealed = recovery_fingerprint(&origin, sealed.map(|bundle| &bundle.report));
                    ensure!(
                        sealed == self.fingerprint,
                        "the recovery plan's bundles are not those that its report describes"
                    );
                    return Ok((run, origin, report, whole));
                }
            }
        }
        bail!("no recent recovery plan has this fingerprint, or it has expired. Ask for a new one")
    }
}
