//! Says in a plan's report when a merge will apply it, and which stacks can be planned only after others.

use anyhow::Result;

use crate::config::NO_ENVIRONMENT;
use crate::engine::Failure;
use crate::order::Order;
use crate::plan::MissingOutput;
use crate::policy::StateFinding;
use crate::repo::Repo;
use crate::report::prose::code;
use crate::report::{self, ANY_OUTPUT, Diagnostic, FollowUp, FollowUpStage, Severity, Turn};
use crate::rollout::Rollout;
use crate::stack::{self, Stack, Survey};
use crate::workflows::Workflows;

pub struct Turns<'r> {
    repo: &'r Repo<'r>,
    survey: &'r Survey,
    stacks: Vec<Stack>,
    rollout: Rollout,
    dependencies: Order,
    workflows: Workflows,
}

impl<'r> Turns<'r> {
    /// Returns `None` if plangate does not apply the repository's plans.
    pub fn new(repo: &'r Repo<'r>) -> Result<Option<Self>> {
        let workflows = repo.workflows()?;
        if repo.config.gate.apply.is_none() && !workflows.have_an_apply_step() {
            return Ok(None);
        }
        // A stack that is named by its directory is planned even if the others are not in order.
        let stacks = repo.stacks().all().unwrap_or_default();
        let (rollout, dependencies) = (repo.stacks().rollout(&stacks), stack::order_of(&stacks)?);
        Ok(Some(Self { repo, survey: repo.survey()?, stacks, rollout, dependencies, workflows }))
    }

    /// The stack's direct dependencies that are applied before it.
    fn sources_of<'s>(&'s self, stack: &'s Stack) -> impl Iterator<Item = &'s Stack> {
        let earlier = self.rollout.waits_for(&stack.name);
        let is_source = move |other: &&Stack| {
            stack.depends_on.contains(&other.name) && earlier.contains(&*other.name)
        };
        self.stacks.iter().filter(is_source)
    }

    /// Returns `None` unless all the errors are about outputs that a dependency may add.
    pub fn deferral(&self, stack: &Stack, error: &anyhow::Error) -> Option<FollowUp> {
        let diagnostics = &error.downcast_ref::<Failure>()?.diagnostics;
        let (mut after, mut missing_outputs) = (Vec::new(), Vec::new());
        let stack_code = self.survey.stack_code(&stack.dir);
        let holds_outputs = |expression: &str| {
            stack_code.modules().any(|(_, module)| module.is_remote_outputs(expression))
        };
        for error in
            diagnostics.iter().filter(|one| one.is_error() && !one.only_repeats_a_failed_read())
        {
            let name = match error.missing_output(holds_outputs)? {
                MissingOutput::Named(name) => name,
                MissingOutput::Any => ANY_OUTPUT.to_owned(),
            };
            let may_add_it = |source: &&Stack| {
                let dir_code = self.survey.code_in(&source.dir);
                name == ANY_OUTPUT
                    || dir_code.unit.is_some()
                    || dir_code.module.output_names().any(|one| *one == name)
            };
            let sources: Vec<_> = self.sources_of(stack).filter(may_add_it).collect();
            sources.first()?;
            after.extend(sources.into_iter().map(|source| source.name.clone()));
            missing_outputs.push(name);
        }
        for names in [&mut after, &mut missing_outputs] {
            names.first()?;
            names.sort();
            names.dedup();
        }
        let stage = FollowUpStage::Deferred;
        Some(FollowUp { stage, after, is_required: true, missing_outputs, errors: Vec::new() })
    }

    /// Takes the errors out of `report`. A follow-up plan is of the default branch and cannot see what the
    /// change does to the state, so a stack with such `findings` keeps its errors.
    pub fn defer(
        &self,
        stack: &Stack,
        follow_up: FollowUp,
        findings: &[StateFinding],
        report: &mut report::Stack,
    ) {
        let renamed = (!self.repo.trust.removed_stacks.keeps(&stack.name))
            .then_some("It may be a removed stack under another name.");
        let edited = (self.repo.trust.run_otherwise.contains(&stack.name))
            .then_some("The pull request changes its environment, `env`, `approval` or engine.");
        let objections = Vec::from_iter(
            findings.iter().map(|one| one.message.as_str()).chain(renamed.or(edited)),
        );
        if !objections.is_empty() {
            let summary = format!(
                "This stack needs outputs that do not exist yet, and it cannot wait for them, because it must be planned before the merge. Add the outputs in a pull request of their own first. {}",
                objections.join(" ")
            );
            return report.diagnostics.push(Diagnostic::new(Severity::Error, summary));
        }
        let errors = report.diagnostics.extract_if(.., |one| one.is_error()).collect();
        report.follow_up = Some(FollowUp { errors, ..follow_up });
        report.policy_digest = self.repo.trust.policy_digest.clone();
        self.add_to_report(stack, report);
    }

    pub fn add_to_report(&self, stack: &Stack, report: &mut report::Stack) {
        if !report.has_changes() && !report.is_deferred() {
            return;
        }
        let reads_a_change = |other: &&Stack| {
            other.depends_on.contains(&stack.name)
                && self.sources_of(other).any(|source| source.name == stack.name)
                && report
                    .outputs
                    .iter()
                    .any(|output| self.survey.may_read_output(&other.dir, &output.name))
        };
        let output_readers =
            self.stacks.iter().filter(reads_a_change).map(|other| other.name.clone()).collect();
        let environments = &self.repo.config.gate.environments;
        let earlier =
            &self.dependencies.dependencies_of(&stack.name) & &self.rollout.waits_for(&stack.name);
        let turn = Turn {
            environment: stack.environment.clone(),
            after: stack.environment.iter().flat_map(|name| environments.before(name)).collect(),
            dependencies: earlier.into_iter().map(str::to_owned).collect(),
            output_readers,
        };
        report.turn = Some(turn).filter(|turn| *turn != Turn::default());
        report.diagnostics.extend(self.without_a_job(stack));
    }

    fn without_a_job(&self, stack: &Stack) -> Option<Diagnostic> {
        let environment = stack.environment_or_none();
        let about = match environment {
            NO_ENVIRONMENT => "which has no environment".to_owned(),
            name => format!("which is in the environment {}", code(name)),
        };
        let summary = format!(
            "No job of the workflows would apply this stack, {about}, so the merge would never go live. Run `plangate init --update` in this pull request, or add the stack to a job that applies."
        );
        let is_under_review = self.repo.trust.change.is_some();
        (is_under_review && self.workflows.leave_out(&stack.name, &stack.dir, environment))
            .then(|| Diagnostic::new(Severity::Error, summary))
    }
}
