//! Turns a plan, or the failure to make a plan, into a stack's report.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{checks, secrets};
use crate::checks::Checked;
use crate::conftest::{self, BrokenRego};
use crate::diff::classify_drift;
use crate::diff::{self, Diffs, PlanDiff, PlanMode, Redactor, Secrets};
use crate::engine::{Arguments, Failure};
use crate::plan::{Plan, SavedPlan, events};
use crate::policy::{self, BROKEN_POLICY, CONFTEST, PolicyInputs, RawFinding, StateFinding};
use crate::repo::Repo;
use crate::report::{self, Diagnostic, Effect, Severity};
use crate::stack::{Locator, Module, locals};

/// Everything that one stack's report says goes through here, and so through redaction.
pub struct Reporter<'a> {
    pub repo: &'a Repo<'a>,
    name: String,
    dir: String,
    secrets: Secrets,
    /// These are added to the findings of every plan that is evaluated.
    pub state_findings: Vec<StateFinding>,
    /// What the checks have said earlier about the plan that is evaluated next. It is used once.
    pub checked_before: Option<Checked>,
    /// What the checks have said about the plan that was evaluated last.
    pub checked: Option<Checked>,
    pub diffs: Diffs,
}

impl<'a> Reporter<'a> {
    pub fn new(repo: &'a Repo<'a>, name: &str, dir: &str) -> Self {
        Self {
            repo,
            name: name.to_owned(),
            dir: dir.to_owned(),
            secrets: secrets::in_environment(&repo.config),
            state_findings: Vec::new(),
            checked_before: None,
            checked: None,
            diffs: Diffs::Every,
        }
    }

    /// Adds the secrets among what the engine is about to be given.
    pub fn add_secret_inputs(
        &mut self,
        dir: &Path,
        module: &Module,
        arguments: &Arguments,
        backend_config: &[String],
        env: &BTreeMap<String, String>,
    ) {
        self.secrets.values.extend(secrets::in_stack_inputs(
            dir,
            module,
            arguments,
            backend_config,
            env,
        ));
    }

    pub async fn evaluate_plan(
        &mut self,
        plan: &Plan<'_>,
        plan_mode: PlanMode,
        engine_messages: &[events::Diagnostic],
    ) -> Result<report::Stack> {
        let known = self
            .checked_before
            .take()
            .filter(|known| known.digest == self.repo.config.gate.checks_digest);
        let redactor = self.redactor(&[plan])?;
        let mut review = diff::compute(&self.name, plan, plan_mode, &redactor, self.diffs)?;
        let mut locator = Locator::new(self.repo.root());
        for (change, resource) in review.stack.changes.iter_mut().zip(&review.resources) {
            change.location = locator.find(&self.dir, &resource.address);
        }
        self.note_prevent_destroy(&mut review);
        let Repo { config, trust, .. } = self.repo;
        let mut outside = trust.findings_for(&self.name);
        outside.extend(
            self.state_findings.iter().map(|found| found.with_effect_from(&config.gate.policy)),
        );
        // The rest of the report still shows when the Rego cannot be run.
        match self.rego(plan, &redactor).await {
            Ok(found) => outside.extend(found),
            Err(error) => review.stack.diagnostics.push(Diagnostic::from(&error)),
        }
        let other_names = self.repo.other_names_of(&self.name, &self.dir);
        let names = [std::slice::from_ref(&self.name), &other_names].concat();
        let checked = match known {
            Some(known) => Ok(known),
            None => checks::run(&config.gate, &names, plan, &redactor).await,
        };
        let checked = checked.unwrap_or_else(|error| {
            review.stack.diagnostics.push(Diagnostic::from(&error));
            Checked::default()
        });
        let inputs = PolicyInputs {
            policy: &config.gate.policy,
            other_names,
            outside,
            checked: &checked,
            guarding_any_change: self.repo.guarding_any_change(&self.name, &self.dir),
            today: today(),
        };
        let mut stack = policy::evaluate_policy(review, plan, plan_mode, inputs)?;
        stack.diagnostics.extend(diff::diagnostics::from_engine(
            engine_messages,
            &self.dir,
            &redactor,
        ));
        (stack.dir, stack.main_file) = (self.dir.clone(), locator.main_file(&self.dir));
        drop(redactor);
        self.checked = Some(checked).filter(|checked| !checked.digest.is_empty());
        self.repo.add_requirements(&mut stack);
        Ok(report::Stack { policy_digest: trust.policy_digest.clone(), ..stack })
    }

    /// The engine refuses to destroy what has `prevent_destroy`, so only the earlier code can have had it.
    fn note_prevent_destroy(&self, review: &mut PlanDiff) {
        let changes = review.stack.changes.iter_mut().zip(&review.resources);
        let mut lost =
            changes.filter(|(_, resource)| resource.change.action.loses_the_object()).peekable();
        let Some(mut locator) = lost.peek().and_then(|_| self.repo.earlier_code()) else { return };
        for (change, resource) in lost {
            let address = resource.moved_from().unwrap_or(&resource.address);
            change.had_prevent_destroy = locator.has_prevent_destroy(&self.dir, address);
        }
    }

    /// The policy is not evaluated, since a drift check's plan is never applied.
    pub fn evaluate_drift(
        &self,
        plan: &Plan,
        plan_mode: PlanMode,
        engine_messages: &[events::Diagnostic],
        refresh_only: bool,
    ) -> Result<report::Stack> {
        let redactor = self.redactor(&[plan])?;
        let review = diff::compute(&self.name, plan, plan_mode, &redactor, self.diffs)?;
        let mut stack = classify_drift::classify(
            review,
            plan,
            &self.repo.config.ignored_drift,
            refresh_only,
            &redactor,
        )?;
        stack.diagnostics.extend(diff::diagnostics::from_engine(
            engine_messages,
            &self.dir,
            &redactor,
        ));
        let main_file = Locator::new(self.repo.root()).main_file(&self.dir);
        Ok(report::Stack { dir: self.dir.clone(), main_file, ..stack })
    }

    /// A finding that would block a plan is an alarm, and one that would warn is a warning.
    pub fn add_alarms(&self, found: &[StateFinding], report: &mut report::Stack) {
        for found in found {
            let finding =
                policy::judge_alone(found, &self.repo.config.gate.policy, &self.name, today());
            match finding.effect {
                Effect::Approve | Effect::Deny => report.alarms.push(finding),
                Effect::Warn => {
                    report.diagnostics.push(Diagnostic::new(Severity::Warning, finding.message))
                }
                Effect::Allow => {}
            }
        }
    }

    async fn rego(&self, plan: &Plan<'_>, redactor: &Redactor<'_>) -> Result<Vec<RawFinding>> {
        let Repo { config, trust, .. } = self.repo;
        if config.gate.rego.files.is_empty() {
            return Ok(Vec::new());
        }
        let packages = match conftest::test(&config.gate.rego, plan.json).await {
            Ok(packages) => packages,
            Err(error) => {
                let fault = redactor.message(&format!("{error:#}"));
                ensure!(trust.changes_policy && error.is::<BrokenRego>(), fault);
                let message = format!(
                    "The default branch's Rego is broken, so everything needs approval: {fault}"
                );
                return Ok(vec![RawFinding::new(BROKEN_POLICY, Effect::Approve, message)]);
            }
        };
        let lists = packages.iter().flat_map(|package| {
            [(Effect::Deny, &package.failures), (Effect::Warn, &package.warnings)]
        });
        let messages = lists.flat_map(|(effect, messages)| {
            messages.iter().map(move |message| (effect, &message.msg))
        });
        let mut found: Vec<_> = messages
            .map(|(effect, message)| RawFinding::new(CONFTEST, effect, redactor.message(message)))
            .collect();
        found.sort_by(|one, other| one.message.cmp(&other.message));
        Ok(found)
    }

    pub fn excluded(&self) -> report::Stack {
        let warning = Diagnostic::new(
            Severity::Warning,
            "The unit's `exclude` block applies, so the unit is neither planned nor applied.",
        );
        report::Stack {
            excluded: true,
            ..report::Stack::without_plan(&self.name, &self.dir, vec![warning])
        }
    }

    pub fn failure(&self, error: &anyhow::Error) -> report::Stack {
        let partial = error
            .downcast_ref::<Failure>()
            .and_then(|failure| Plan::parse(failure.partial_plan.as_ref()?).ok());
        let diagnostics =
            match self.redactor(&Vec::from_iter(&partial)).or_else(|_| self.redactor(&[])) {
                Ok(redactor) => self.diagnostics(Err(error), &redactor),
                Err(error) => vec![Diagnostic::from(&error)],
            };
        let main_file = Locator::new(self.repo.root()).main_file(&self.dir);
        report::Stack {
            main_file,
            ..report::Stack::without_plan(&self.name, &self.dir, diagnostics)
        }
    }

    /// Converts the engine's warnings, or an error. The engine's errors come before plangate's,
    /// since they have more detail.
    pub fn diagnostics(
        &self,
        engine_messages: Result<&[events::Diagnostic], &anyhow::Error>,
        redactor: &Redactor,
    ) -> Vec<Diagnostic> {
        let of_engine = engine_messages.unwrap_or_else(|error| {
            error.downcast_ref::<Failure>().map_or(&[], |failure| &failure.diagnostics)
        });
        let own = engine_messages
            .err()
            .map(Diagnostic::from)
            .map(|own| Diagnostic { summary: redactor.key(&own.summary).into_owned(), ..own });
        diff::diagnostics::from_engine(of_engine, &self.dir, redactor)
            .into_iter()
            .chain(own)
            .collect()
    }

    pub fn redactor(&self, plans: &[&Plan]) -> Result<Redactor<'_>> {
        let (dir, mut texts) = (self.repo.root().join(&self.dir), Vec::new());
        for plan in plans {
            texts.extend(locals::texts_of(&dir, &plan.sensitive_arguments()?.locals));
        }
        Redactor::with_locals(&self.secrets, plans, texts)
    }

    /// The secrets that a later run needs in order to hide the same in this plan. The job's own
    /// credentials are among them only if the plan has them anyway.
    pub fn secrets_in(&self, plan: &Plan) -> Vec<String> {
        let credentials = secrets::guessed_credentials(&self.repo.config);
        let needed =
            |secret: &&String| !credentials.contains(secret) || plan.json.contains(*secret);
        self.secrets.values.iter().filter(needed).cloned().collect()
    }

    pub fn add_secrets(&mut self, secrets: &[String]) {
        self.secrets.values.extend_from_slice(secrets);
    }
}

fn today() -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

pub fn plan_mode_in_file(saved: &SavedPlan) -> PlanMode {
    PlanMode {
        failed: Some(saved.errored),
        destroy_mode: saved.destroy_mode,
        ignores_code: saved.ignores_code,
        targeted: saved.targeted,
        excluded: saved.excluded,
        ..PlanMode::default()
    }
}
