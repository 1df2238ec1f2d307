//! Plans one stack to a saved file, compares the plan with the state, and keeps it in a bundle.

use anyhow::{Context, Result, bail, ensure};

use super::prepare::PreparedStack;
use super::reporter::Reporter;
use super::state_checks::{self, Observed, StateChecks};
use super::turns::Turns;
use super::worker::Worker;
use super::{planning, ready};
use crate::bundle::{Bundle, Keys, Manifest, PlanDir};
use crate::console::Log;
use crate::engine::{self, Arguments, Cancel};
use crate::freshness::outputs::OutputsRead;
use crate::freshness::{self, Backend, Snapshot, Sources};
use crate::paths::DEFAULT_WORKSPACE;
use crate::plan::{Plan, Resource};
use crate::policy::StateFinding;
use crate::repo::{Repo, not_planned};
use crate::report::prose::{code, listed};
use crate::report::{self, BeforeMerge, Diagnostic, Origin, Progress, Severity, Verdict};
use crate::stack::{self, Stack, Uncommitted, produced, sources};
use crate::{digest, files, paths};

/// The `-replace` and `-target` flags that a comment has asked for, and the stack that they are for.
pub struct Flags {
    pub stack: String,
    pub words: Vec<String>,
}

pub struct Planner<'a> {
    pub repo: &'a Repo<'a>,
    pub engine_args: &'a [String],
    pub flags: Option<&'a Flags>,
    /// Where the bundles go.
    pub plan_dir: &'a PlanDir,
    pub origin: Option<Origin>,
    pub keys: Keys,
    pub checks: &'a StateChecks<'a>,
    /// The findings about what the change touches and no stack covers. Every plan gets them.
    pub not_planned: &'a [StateFinding],
    pub turns: Option<&'a Turns<'a>>,
    pub cancel: &'a Cancel,
}

impl Planner<'_> {
    pub async fn plan_stack(&self, stack: &Stack, worker: &Worker<'_>) -> report::Stack {
        let mut reporter = Reporter::new(self.repo, &stack.name, &stack.dir);
        let planned = self.prepare_and_plan(stack, worker, &mut reporter).await;
        let error = match planned {
            Ok(report) => return report,
            Err(error) => error,
        };
        let mut report = reporter.failure(&error);
        if let Some(turns) = self.turns
            && let Some(follow_up) = turns.deferral(stack, &error)
            && let Ok(in_code) = state_checks::in_code(self.repo, stack)
        {
            let findings = [in_code, reporter.state_findings].concat();
            turns.defer(stack, follow_up, &findings, &mut report);
        }
        report
    }

    async fn prepare_and_plan(
        &self,
        stack: &Stack,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        self.plan_dir.remove_bundle(&stack.name)?;
        ready::generate(self.repo, stack, self.cancel).await?;
        let mut words = self.engine_args.to_vec();
        words.extend_from_slice(self.flags_for(stack));
        words.extend(stack.destroy.then(|| "-destroy".to_owned()));
        let arguments = Arguments::new(&stack.var_files, &words)?;
        let var_files = arguments.values_of("var-file").map(str::to_owned).collect();
        // The files are read before planning, so that an edit during planning makes the plan stale.
        let sources = sources::read(self.repo.survey()?, &Stack { var_files, ..stack.clone() })?;
        let Some((prepared, backend)) =
            PreparedStack::initialised(stack, arguments, worker, reporter, self.cancel).await?
        else {
            return Ok(reporter.excluded());
        };
        let mut bundle =
            self.plan(stack, &prepared, backend, sources, &worker.log, reporter).await?;
        bundle.report.diagnostics.extend(self.setup_diagnostics(&bundle));
        bundle.report.diagnostics.extend(self.warn_of_remaining_dependents(stack)?);
        bundle.report.diagnostics.extend(self.warn_of_unparsed_code(stack)?);
        self.turns.iter().for_each(|turns| turns.add_to_report(stack, &mut bundle.report));
        let is_under_review = self.origin.as_ref().is_some_and(|origin| !origin.recovery);
        if is_under_review && self.repo.config.gate.applies_before_merge() {
            let (plan, state_address) = (Some(bundle.id()), bundle.manifest.state_address.clone());
            let is_left_to_merge = !self.repo.trust.run_otherwise.is_empty();
            bundle.report.before_merge = Some(BeforeMerge {
                plan,
                state_address,
                is_left_to_merge,
                ..BeforeMerge::default()
            });
        }
        bundle.report.decide();
        if bundle.report.verdict != Verdict::Error {
            self.plan_dir.write_bundle(&bundle, &self.keys)?;
        }
        Ok(bundle.report)
    }

    async fn plan(
        &self,
        stack: &Stack,
        prepared @ PreparedStack { workdir, module, .. }: &PreparedStack,
        backend: Backend,
        (mut sources, uncommitted): (Sources, Uncommitted),
        log: &Log,
        reporter: &mut Reporter<'_>,
    ) -> Result<Bundle> {
        let lock_file = workdir.dir.join(paths::LOCK_FILE);
        let lock_file =
            lock_file.exists().then(|| files::read(&lock_file, 16 * files::MIB)).transpose()?;
        sources.lock_files.push(lock_file.as_deref().map(digest::of_bytes));
        prepared.add_fetched(&mut sources)?;
        sources.settings = self.repo.stacks().settings_digest(&stack.name);
        let new_plan = planning::make_plan(prepared, log, reporter).await;
        if let (Err(error), Some(turns)) = (&new_plan, self.turns)
            && turns.deferral(stack, error).is_some()
        {
            reporter.state_findings.extend(self.other_workspaces(stack, prepared).await?);
        }
        let new_plan = new_plan?;
        let plan = engine::parse_shown_plan(&new_plan.json)?;
        self.flags_for(stack).iter().try_for_each(|flag| require_in_plan(flag, &plan))?;
        uncommitted.add_likely_inputs(plan.json, &mut sources);
        let produced = produced::collect(
            self.repo.root(),
            workdir.code_dir(),
            &plan,
            new_plan.started,
            &mut sources,
        )?;
        let stack_code = self.repo.survey()?.stack_code(&stack.dir);
        let modules = stack_code.modules().map(|(_, module)| module).chain([module]);
        let in_code = modules.map(stack::Module::outputs_read);
        sources.outputs = OutputsRead::by(&plan, in_code, !sources.modules.is_empty())?;
        let base = self.repo.trust.base_changes.as_ref();
        let (version, contents) = (&new_plan.state_now, &new_plan.contents_now);
        let observed =
            Observed { stack, prepared, version, contents, changed: &plan.changed_addresses() };
        reporter.state_findings = self.checks.for_plan(&observed, &sources).await?;
        reporter.state_findings.extend(self.not_planned.iter().cloned());
        reporter.state_findings.extend(self.other_workspaces(stack, prepared).await?);
        let entry = self.checks.entry(&observed)?.unwrap_or_default();
        let own = self.origin.as_ref().and_then(|origin| origin.pull_request);
        if let Some(holder) = own.and(entry.locked_against(own))
            && !self.repo.config.gate.applies_before_merge()
        {
            bail!(
                "pull request {holder} was applied before its merge, and still holds the lock on this stack. Merge it, or run `plangate unlock --pr {holder}`. Then plan again"
            );
        }
        let mut report =
            reporter.evaluate_plan(&plan, new_plan.plan_mode, &new_plan.engine_messages).await?;
        report.diagnostics.extend(new_plan.warnings);
        report.flags = self.flags_for(stack).to_vec();
        // A recovery plan or an apply before the merge claims that the stack is up to date, which a plan
        // that leaves changes out cannot show, whoever has given the flag.
        let is_before_merge = self.repo.config.gate.applies_before_merge();
        if self.origin.as_ref().is_some_and(|origin| origin.recovery || is_before_merge) {
            let narrowing = workdir.arguments.all().filter(|flag| report::narrows_the_plan(flag));
            report.flags.extend(narrowing.filter(|flag| !self.flags_for(stack).contains(flag)));
        }
        report.freshness = freshness::compare_states(&new_plan.state, &new_plan.state_now);
        report.freshness.add(base.and_then(|base| base.stale_reason(&stack.dir, &sources)));
        let manifest = Manifest {
            origin: self.origin.clone(),
            base_commit: base.map(|base| base.start.clone()),
            stack: stack.name.clone(),
            dir: stack.dir.clone(),
            engine: workdir.engine.flavor.name().to_owned(),
            engine_version: plan.engine_version.clone(),
            backend_config: stack.backend_config.clone(),
            arguments: workdir.arguments.all().collect(),
            environment: engine::variables(|name| !module.is_ephemeral(name)),
            secrets: reporter.secrets_in(&plan),
            overridden_workspace: engine::selected_workspace(&workdir.dir)
                .filter(|selected| *selected != stack.workspace),
            given_workspace: Some(stack.workspace.clone())
                .filter(|given| *given != workdir.workspace),
            own_data: workdir.own_data.clone(),
            mocked: new_plan.plan_mode.mocked,
            state_address: Some(workdir.state_address(self.repo.root())?.digest(&stack.name)),
            state_findings: reporter.state_findings.clone(),
            checked: reporter.checked.take(),
            last_attempt: entry
                .last_run()
                .filter(|last| last.outcome != Progress::Started)
                .map(|last| last.id.clone()),
            snapshot: Snapshot {
                backend,
                workspace: workdir.workspace.clone(),
                state: new_plan.state,
            },
            sources,
        };
        Ok(Bundle { manifest, plan: new_plan.bytes, report, lock_file, produced })
    }

    fn flags_for(&self, stack: &Stack) -> &[String] {
        self.flags.filter(|flags| flags.stack == stack.name).map_or(&[], |flags| &flags.words)
    }

    async fn other_workspaces(
        &self,
        stack: &Stack,
        prepared: &PreparedStack,
    ) -> Result<Option<StateFinding>> {
        let workdir = &prepared.workdir;
        // Each Terragrunt unit has its own state, unless the team has chosen to use workspaces.
        if workdir.unit.is_some() && workdir.workspace == DEFAULT_WORKSPACE {
            return Ok(None);
        }
        let Some(is_uncovered) = not_planned::uncovered_workspaces(self.repo, stack)? else {
            return Ok(None);
        };
        let live = workdir.other_live_workspaces(is_uncovered).await;
        let live = live.context("cannot tell whether the stack's backend has other workspaces")?;
        not_planned::for_workspaces(self.repo, stack, &live)
    }

    fn warn_of_remaining_dependents(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let all = if stack.destroy { self.repo.stacks().all()? } else { Vec::new() };
        let left =
            all.iter().filter(|other| !other.destroy && other.depends_on.contains(&stack.name));
        let names: Vec<_> = left.map(|other| code(&other.name)).collect();
        let summary =
            format!("This destroys a stack that others still depend on: {}.", listed(&names, 10));
        Ok((!names.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn warn_of_unparsed_code(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let files: Vec<_> = self
            .repo
            .survey()?
            .stack_code(&stack.dir)
            .unread_files()
            .map(|file| code(&file))
            .collect();
        let summary = format!(
            "plangate cannot parse {}, so it cannot tell which files the stack reads. It treats every committed file except documentation as an input, and may miss new files. Split up very long or deeply nested expressions.",
            listed(&files, 10)
        );
        Ok((!files.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn setup_diagnostics(&self, Bundle { manifest, report, .. }: &Bundle) -> Vec<Diagnostic> {
        let Snapshot { workspace, state, .. } = &manifest.snapshot;
        let may_be_mistyped = workspace != DEFAULT_WORKSPACE && !state.exists();
        let empty = format!(
            "The workspace {} has no state yet. If you expected a state, check the workspace's name.",
            code(workspace)
        );
        let is_to_be_applied =
            self.origin.is_some() && self.repo.config.gate.apply.is_some() && report.has_changes();
        let no_key = "This run has no PLANGATE_KEY, so the plan could never be applied. Create a key with `plangate keygen`, store it as a secret, and give it to the plan job. Dependabot's pull requests need it as a Dependabot secret too. If you do not apply with plangate, remove `apply` from the configuration.";
        let warning = may_be_mistyped.then(|| Diagnostic::new(Severity::Warning, empty));
        let error = (is_to_be_applied && !self.keys.is_set())
            .then(|| Diagnostic::new(Severity::Error, no_key));
        warning.into_iter().chain(error).collect()
    }
}

/// The engines make a plan without it if an address is mistyped, and at most warn.
fn require_in_plan(flag: &str, plan: &Plan) -> Result<()> {
    let (name, address) = flag.split_once('=').unwrap_or_default();
    let is_meant = |resource: &Resource| match resource.address.strip_prefix(address) {
        Some(rest) if name == "-target" => rest.is_empty() || rest.starts_with(['.', '[']),
        Some(rest) => rest.is_empty() && resource.change.action.loses_the_object(),
        None => false,
    };
    let missing = if name == "-target" { "has nothing at" } else { "replaces nothing at" };
    ensure!(
        plan.resources.iter().any(is_meant),
        "the plan {missing} {}. Check the address, with its module and its instance key, or comment `/plangate plan` to plan without `{name}`",
        code(address)
    );
    Ok(())
}
