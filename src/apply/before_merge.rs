//! `/plangate apply` on an open pull request. The job starts in the default branch's checkout, and the
//! pull request's files appear in it only once every condition is met.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::follow_up::FollowUpPlans;
use super::job::ApplyJob;
use super::pass::{Pass, RolloutState};
use super::recorder::{Recorder, Subject};
use super::saved_plans::{self, PlanFilter, SavedPlans};
use crate::context::CommentEvent;
use crate::git::{self, Switched};
use crate::policy::command::Command;
use crate::pull_request::apply_conditions::{self, Cleared};
use crate::pull_request::job::{self, Job};
use crate::pull_request::recount::{self, NothingToCount};
use crate::pull_request::{locks, mark_stale, replies, unmerged_issues};
use crate::record::Store;
use crate::repo::{BaseChanges, PolicySource, Repo, RepoOrError, coverage};
use crate::report::prose::{code, ended, listed};
use crate::report::{self, Origin, Question, Report, Verdict};
use crate::stack_run::pool::Pool;

/// Jobs that end at the same moment can each miss the other's apply.
const MAX_RECOUNTS: usize = 3;

const NOTHING_LEFT: &str =
    "Nothing is left to apply: those plans have no changes, or are applied already.";

/// The pull request, merged into the default branch's latest commit and checked out.
struct Prepared<'c> {
    cleared: Cleared,
    repo: RepoOrError<'c>,
    tip: String,
    /// The planned stacks that the command is for.
    selected: BTreeSet<String>,
    _checkout: Switched,
}

pub async fn run(
    job: &Job<'_>,
    event: &CommentEvent,
    filter: &PlanFilter,
    (out, pool): (&Path, &Pool),
) -> Result<Report> {
    replying_to_errors(job, event, async {
        let prepared = prepare(job, event, filter.dir.as_deref()).await?;
        // The job of an environment cannot speak for the others.
        if filter.label().is_none() && !prepared.has_work() {
            replies::reply(&job.client, event.pull, &event.comment, NOTHING_LEFT).await?;
            let mut report = Report::new(Question::Apply, Vec::new());
            let published = publish_progress(job, &prepared, &report).await;
            report.record(published);
            job::write_summary_and_outputs(&mut report, None);
            return Ok(report);
        }
        let checkout = &prepared.repo;
        let follow_ups = FollowUpPlans::new(job, checkout, filter, out);
        let run = ApplyJob { job, checkout, filter, out, pool, follow_ups };
        let pass = apply(&run, &prepared, event).await?;
        let mut report = run.finish(vec![pass], Vec::new()).await;
        let published = job.with_cancel_deadline(publish_progress(job, &prepared, &report)).await;
        report.record(published.context("cannot update the pull request's status. To update it, comment `/plangate apply` again"));
        Ok(report)
    })
    .await
}

/// The environments that the command has work in. This job has no key and no login, so a command that
/// is refused never gets to one that has.
pub async fn environments(job: &Job<'_>, event: &CommentEvent) -> Result<BTreeSet<String>> {
    replying_to_errors(job, event, async {
        let prepared = prepare(job, event, None).await?;
        if !prepared.has_work() {
            replies::reply(&job.client, event.pull, &event.comment, NOTHING_LEFT).await?;
            return Ok(BTreeSet::new());
        }
        let stacks = prepared.repo.get()?.stacks().all()?;
        let open =
            stacks.iter().filter(|stack| prepared.open_plans().any(|one| one.name == stack.name));
        Ok(open.map(|stack| stack.environment_or_none().to_owned()).collect())
    })
    .await
}

async fn replying_to_errors<T>(
    job: &Job<'_>,
    event: &CommentEvent,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(Command::Apply { .. }) = event.command else {
        bail!("this comment is not a valid `/plangate apply` command, so nothing is applied");
    };
    replies::acknowledge(&job.client, &event.comment).await;
    let result = work.await;
    if let Err(error) = &result {
        // The job of an earlier environment, or an earlier attempt, may have applied its plans.
        let reply = ended(format!("This job applies nothing: {error:#}"));
        replies::reply(&job.client, event.pull, &event.comment, &reply).await?;
    }
    result
}

impl Prepared<'_> {
    fn open_plans(&self) -> impl Iterator<Item = &report::Stack> {
        let planned = self.cleared.report.stacks.iter();
        planned
            .filter(|stack| self.selected.contains(&stack.name) && !stack.is_applied_before_merge())
    }

    fn has_work(&self) -> bool {
        self.open_plans().any(report::Stack::awaits_apply)
    }
}

async fn prepare<'c>(
    job: &Job<'c>,
    event: &CommentEvent,
    dir: Option<&Path>,
) -> Result<Prepared<'c>> {
    let trusted = Repo::open(job.context, PolicySource::DefaultBranchAlone, dir)?;
    let cleared = apply_conditions::require(job, &trusted, event.pull, &event.comment).await?;
    ensure!(
        matches!(event.command, Some(Command::Apply { fingerprint: None, .. })),
        "on an open pull request, `/plangate apply` takes no fingerprint and no approval code"
    );
    let (root, history, head) = (trusted.root(), trusted.history(), &cleared.pull.head.sha);
    let (tip, (checked_out, _)) =
        (trusted.default_branch_tip()?.id, git::with_parents(root, "HEAD")?);
    ensure!(
        history.contains(&tip, &checked_out)?,
        "the job has checked out commit {checked_out:.7}, which is not on the default branch. Remove `ref` from its `actions/checkout`. plangate fetches the pull request itself"
    );
    trusted.upstream()?.commit(head)?;
    history
        .merge_base(head, &tip)?
        .context("the pull request has no history in common with the default branch")?;
    let merged = git::merge_commit(root, &tip, head)?
        .context("the pull request conflicts with the default branch. Resolve the conflict")?;
    let checkout = Switched::to(root, &merged, trusted.credentials().as_ref())?;
    let repo = Repo::open(
        job.context,
        PolicySource::BeforeMerge { before: &tip, merged: &merged },
        Some(root),
    )?;
    require_same_setup(&repo, &cleared.report)?;
    let selected = select(&repo, &cleared.report)?;
    Ok(Prepared { cleared, repo: RepoOrError(Ok(repo)), tip, selected, _checkout: checkout })
}

fn require_same_setup(repo: &Repo, planned: &Report) -> Result<()> {
    coverage::require_current_policy(repo, planned)?;
    repo.tree.refuse_committed_terraform_dir()?;
    // The report says the same, but it comes from the pull request's own workflow.
    ensure!(repo.trust.run_otherwise.is_empty(), apply_conditions::LEFT_TO_MERGE);
    let unplanned = coverage::missing_stacks(repo, &planned.stacks)?;
    ensure!(
        unplanned.is_empty(),
        "the pull request now also affects {}, which it has no plan for. Update the branch",
        listed(&Vec::from_iter(unplanned.iter().map(|stack| code(&stack.name))), 5)
    );
    Ok(())
}

/// A command that leaves out a stack which must come first is refused, and not left waiting.
fn select(repo: &Repo, planned: &Report) -> Result<BTreeSet<String>> {
    let (selection, stacks) = (repo.context.trigger.selection(), repo.stacks().all()?);
    let named = (!selection.is_empty()).then(|| repo.stacks().named_by(&selection)).transpose()?;
    // What comes after a targeted plan would build on a stack that is only applied in part.
    let is_selected = |stack: &&report::Stack| {
        named.as_ref().is_none_or(|named| named.contains(&stack.name))
            && (stack.is_targeted() || !planned.is_targeted())
    };
    let with_plans =
        planned.stacks.iter().filter(|stack| !stack.is_repository() && !stack.excluded);
    let selected =
        BTreeSet::from_iter(with_plans.filter(is_selected).map(|stack| stack.name.clone()));
    if named.is_some() && selected.is_empty() {
        ensure!(
            !planned.is_targeted(),
            "the current plan is a targeted plan of another stack. Comment `/plangate plan` first"
        );
        bail!("this pull request has a plan for none of the named stacks");
    }
    let rollout = repo.stacks().rollout(&stacks);
    for name in &selected {
        let earlier = rollout.waits_for(name);
        let is_left_out = |other: &&report::Stack| {
            earlier.contains(other.name.as_str())
                && other.awaits_apply()
                && !selected.contains(&other.name)
        };
        if let Some(first) = planned.stacks.iter().find(is_left_out) {
            bail!(
                "{} comes after {}, which is not applied yet. Apply that first",
                code(name),
                code(&first.name)
            );
        }
    }
    Ok(selected)
}

async fn apply(run: &ApplyJob<'_>, prepared: &Prepared<'_>, event: &CommentEvent) -> Result<Pass> {
    let Prepared {
        cleared: Cleared { pull, by, report: planned, artifact }, tip, selected, ..
    } = prepared;
    let (job, repo, origin) = (run.job, prepared.repo.get()?, run.job.workflow.origin_of(pull));
    let filter = PlanFilter { only: Some(selected.clone()), ..run.filter.clone() };
    let mut plans = saved_plans::in_artifact(repo, artifact, &origin, &filter)?;
    require_current_code(job, repo, prepared, &plans).await?;
    let stacks_with_work: BTreeSet<_> = plans.with_work().cloned().collect();
    plans.unchosen.retain(|name| {
        planned.stacks.iter().any(|stack| stack.name == *name && stack.awaits_apply())
    });

    let store = Store::open(repo).await?;
    locks::release_merged(job, &store, tip).await?;
    let source = Source::BeforeMerge(pull.number);
    let subject =
        Subject { commit: &pull.head.sha, before: tip, pull_request: Some(pull.number), source };
    let mut recorder = Recorder::new(job, repo, &store, subject);
    recorder.asked_by = Some(by.clone());
    recorder.to_lock = repo.stacks().all()?;
    recorder.to_lock.retain(|stack| stacks_with_work.contains(&stack.name));
    let approvals = ApprovalSource::on_pull_request(&job.client, pull, &plans).await?;
    let (mut report, if_the_job_fails) = run.apply(&recorder, &plans, approvals, false).await?;
    recorder.conclude(&mut report).await;
    report.origin = Some(Origin { run_url: job.workflow.run_url.clone(), ..origin });
    Ok(Pass {
        report,
        what: format!("Pull request {}", pull.number),
        subject: format!("{}-{}", pull.head.sha, event.comment.id),
        also_on: Vec::new(),
        rollout: Some(RolloutState { store, source, stacks: stacks_with_work, if_the_job_fails }),
    })
}

/// The engine would find this too, but only after it has run the pull request's providers.
async fn require_current_code(
    job: &Job<'_>,
    repo: &Repo<'_>,
    prepared: &Prepared<'_>,
    plans: &SavedPlans,
) -> Result<()> {
    let (upstream, pull) = (repo.upstream()?, &prepared.cleared.pull);
    for manifest in
        plans.bundles.iter().flat_map(|(_, bundle)| bundle).map(|bundle| &bundle.manifest)
    {
        let Some(planned_on) = manifest.base_commit.as_ref().filter(|base| **base != prepared.tip)
        else {
            continue;
        };
        let changes = BaseChanges::new(
            &pull.base.name,
            &upstream.commit(planned_on)?,
            &upstream.commit(&prepared.tip)?,
        )?;
        if let Some(reason) = changes.stale_reason(&manifest.dir, &manifest.sources) {
            mark_stale::after_verify(&job.client, pull, &reason.message).await?;
            bail!(
                "the plan of {} is stale. {}",
                code(&manifest.stack),
                reason.message.trim_end_matches('.')
            );
        }
    }
    Ok(())
}

/// Brings the required status and the main comment up to date with what `applied` has done.
async fn publish_progress(job: &Job<'_>, prepared: &Prepared<'_>, applied: &Report) -> Result<()> {
    let (repo, planned) = (prepared.repo.get()?, &prepared.cleared.pull);
    let is_stale = |stack: &&report::Stack| stack.verdict == Verdict::Stale && stack.held.is_none();
    if let Some(stack) = applied.stacks.iter().find(is_stale) {
        let cause = format!(
            "{} could not be applied as it was planned. To plan again, comment `/plangate plan`.",
            code(&stack.name)
        );
        return mark_stale::after_verify(&job.client, planned, &cause).await;
    }
    let (store, pull) = (Store::open(repo).await?, job.client.pull_request(planned.number).await?);
    // The run for its closing may have come before the lock.
    if !pull.is_open() {
        let record = store.record().clone();
        return unmerged_issues::update(&job.client, &record).await;
    }
    let trusted =
        RepoOrError(Repo::open(job.context, PolicySource::DefaultBranchAlone, Some(repo.root())));
    for _ in (0..MAX_RECOUNTS).filter(|_| pull.head.sha == planned.head.sha) {
        match recount::publish(job, &trusted, &pull).await {
            Err(error) if error.is::<NothingToCount>() => break,
            counted => ensure!(
                counted?.errors().next().is_none(),
                "its approvals could not be counted again"
            ),
        }
        if !store.refresh().await? {
            break;
        }
    }
    Ok(())
}
