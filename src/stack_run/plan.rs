//! Plans one stack to a saved file, compares the plan with the state, and keeps it in a bundle.

use anyhow::Result;

use super::planning;
use super::prepare::PreparedStack;
use super::reporter::Reporter;
use super::worker::Worker;
use crate::bundle::{Bundle, Keys, Manifest, PlanDir};
use crate::console::Log;
use crate::engine::{self, Arguments, Cancel};
use crate::freshness::outputs::OutputsRead;
use crate::freshness::{self, Backend, Snapshot, Sources};
use crate::repo::Repo;
use crate::report::prose::{code, listed};
use crate::report::{self, Diagnostic, Origin, Severity, Verdict};
use crate::stack::{self, DEFAULT_WORKSPACE, Stack, Uncommitted, produced, sources};
use crate::{digest, files, paths};

pub struct Planner<'a> {
    pub repo: &'a Repo<'a>,
    pub engine_args: &'a [String],
    /// Where the bundles go.
    pub folder: &'a PlanDir,
    pub origin: Option<Origin>,
    pub keys: Keys,
    pub cancel: &'a Cancel,
}

impl Planner<'_> {
    pub async fn plan_stack(&self, stack: &Stack, worker: &Worker<'_>) -> report::Stack {
        let mut reporter = Reporter::new(self.repo, &stack.name, &stack.dir);
        let planned = self.prepare_and_plan(stack, worker, &mut reporter).await;
        planned.unwrap_or_else(|error| reporter.failure(&error))
    }

    async fn prepare_and_plan(
        &self,
        stack: &Stack,
        worker: &Worker<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        self.folder.remove_bundle(&stack.name)?;
        let mut words = self.engine_args.to_vec();
        words.extend(stack.destroy.then(|| "-destroy".to_owned()));
        let arguments = Arguments::new(&stack.var_files, &words)?;
        let var_files = arguments.values_of("var-file").map(str::to_owned).collect();
        // Before planning, so that an edit during it makes the plan stale.
        let sources = sources::read(self.repo.survey()?, &Stack { var_files, ..stack.clone() })?;
        let Some((prepared, backend)) =
            PreparedStack::initialised(self.repo, stack, arguments, worker, reporter, self.cancel)
                .await?
        else {
            return Ok(reporter.excluded());
        };
        let mut bundle =
            self.plan(stack, &prepared, backend, sources, &worker.log, reporter).await?;
        bundle.report.diagnostics.extend(
            self.objections(&bundle)
                .chain(self.dependents_left(stack)?)
                .chain(self.unread_code(stack)?),
        );
        bundle.report.decide();
        if bundle.report.verdict != Verdict::Error {
            self.folder.write_bundle(&bundle, &self.keys)?;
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
        let made = planning::make(self.repo, prepared, log, reporter).await?;
        let plan = engine::parse_shown_plan(&made.json)?;
        uncommitted.add_those_read(plan.json, &mut sources);
        let produced = produced::collect(
            self.repo.root(),
            workdir.code_dir(),
            &plan,
            made.started,
            &mut sources,
        )?;
        let reach = self.repo.survey()?.reach(&stack.dir);
        let in_code = reach
            .modules()
            .map(|(_, module)| module)
            .chain([module])
            .map(stack::Module::outputs_read);
        sources.outputs = OutputsRead::by(&plan, in_code, !sources.modules.is_empty())?;
        let (base, mut report) = (
            self.repo.trust.base_changes.as_ref(),
            reporter.evaluate_plan(&plan, made.plan_mode, &made.said).await?,
        );
        report.diagnostics.extend(made.warnings);
        report.freshness = freshness::compare_states(&made.state, &made.state_now);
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
            mocked: made.plan_mode.mocked,
            snapshot: Snapshot { backend, workspace: workdir.workspace.clone(), state: made.state },
            sources,
        };
        Ok(Bundle { manifest, plan: made.bytes, report, lock_file, produced })
    }

    fn dependents_left(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let all = if stack.destroy { self.repo.stacks().all()? } else { Vec::new() };
        let left =
            all.iter().filter(|other| !other.destroy && other.depends_on.contains(&stack.name));
        let names: Vec<_> = left.map(|other| code(&other.name)).collect();
        let summary =
            format!("This destroys a stack that others still depend on: {}.", listed(&names, 10));
        Ok((!names.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn unread_code(&self, stack: &Stack) -> Result<Option<Diagnostic>> {
        let files: Vec<_> =
            self.repo.survey()?.reach(&stack.dir).unread_files().map(|file| code(&file)).collect();
        let summary = format!(
            "plangate cannot parse {}, so it takes every committed file but documents for an input, and cannot tell which new files would count. Split up very long or deeply nested expressions.",
            listed(&files, 10)
        );
        Ok((!files.is_empty()).then(|| Diagnostic::new(Severity::Warning, summary)))
    }

    fn objections(
        &self,
        Bundle { manifest, report, .. }: &Bundle,
    ) -> impl Iterator<Item = Diagnostic> + use<> {
        let Snapshot { workspace, state, .. } = &manifest.snapshot;
        let may_be_mistyped = workspace != DEFAULT_WORKSPACE && !state.exists();
        let empty = format!(
            "The workspace {} has no state yet. If it should have, check its name.",
            code(workspace)
        );
        let is_to_be_applied =
            self.origin.is_some() && self.repo.config.gate.apply.is_some() && report.has_changes();
        let no_key = "This run has no PLANGATE_KEY, so the plan could never be applied. Make that secret with \
            `plangate keygen`, and give it to the plan job; Dependabot has secrets of its own. For a gate that never \
            applies, remove `apply` from the configuration.";
        let found = [
            (may_be_mistyped, Severity::Warning, empty),
            (is_to_be_applied && !self.keys.is_set(), Severity::Error, no_key.to_owned()),
        ];
        found
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, severity, summary)| Diagnostic::new(severity, summary))
    }
}
