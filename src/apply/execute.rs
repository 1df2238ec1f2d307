//! Applies a plan that has passed every check, and reports the outcome. Once the engine has
//! started, the report must say so, whatever fails afterwards.

use std::path::Path;

use anyhow::Result;

use super::applier::Applier;
use super::note::Note;
use super::recorder;
use crate::bundle::{Keys, PlanDir};
use crate::console::Log;
use crate::engine::{Attempt, Failure, PlanFile};
use crate::paths::portable;
use crate::plan::{MAX_BYTES, Plan, StateContents, StateVersion, events};
use crate::report::prose::code;
use crate::report::{self, Applied, Diagnostic, Outcome, Progress, Severity, UnsavedState};
use crate::stack_run::planning;
use crate::stack_run::prepare::PreparedStack;
use crate::stack_run::prepare::other_stacks::EngineRun;
use crate::stack_run::reporter::Reporter;
use crate::stack_run::restore::RestoredPlan;
use crate::{diff, files, freshness};

pub struct Execution<'a> {
    pub applier: &'a Applier<'a>,
    pub restored: &'a RestoredPlan<'a>,
    pub file: &'a PlanFile,
    pub plan: &'a Plan<'a>,
    /// The state that the plan was made against.
    pub state: &'a StateVersion,
}

impl Execution<'_> {
    pub async fn run(
        &self,
        mut report: report::Stack,
        log: &Log,
        reporter: &mut Reporter<'_>,
    ) -> Result<report::Stack> {
        let RestoredPlan { bundle, prepared, .. } = self.restored;
        let PreparedStack { workdir, module, warnings, .. } = prepared;
        report.hints.clear();
        report.diagnostics.extend(warnings.iter().cloned());
        let may_change_state =
            self.state.exists() && self.applier.applies_without_changes(bundle)?;
        let journal = &self.applier.journal;
        let mut note = Note {
            address: workdir
                .state_address(self.applier.repo.root())?
                .digest(&bundle.manifest.stack),
            attempt: recorder::attempt(Progress::Applied, &report),
            state: Some(self.state.clone()),
            objects: (self.restored.stored.as_ref())
                .filter(|(version, contents)| version == self.state && !contents.digest.is_empty())
                .map(|(_, contents)| contents.digest.clone()),
        };
        if !report.has_changes() && !may_change_state {
            // The stack is live as it is, perhaps because another run has made these changes.
            if bundle.report.has_changes() || journal.recorder().is_some() {
                journal.note(bundle, note).await?;
            }
            return Ok(report::Stack { applied: Some(Applied::default()), ..report });
        }
        let lock_wait = self.applier.repo.context.wait_limit()?;
        prepared.prepare_apply().await?;
        note.attempt.outcome = Progress::Started;
        journal.note(bundle, Note { state: None, ..note.clone() }).await?;
        log.say(&format!("{} apply", workdir.program_name()));
        let progress = |address: &str, doing: &str| planning::progress(log, address, doing);
        let needs_variables =
            module.needs_variables_to_apply() || workdir.encrypts_by_environment();
        let mut attempt =
            workdir.apply(&self.file.path, self.plan, needs_variables, lock_wait, progress).await;
        let (unsaved, message) =
            workdir.unsaved_state().map(|file| self.keep_unsaved_state(&file)).unzip();
        let final_progress = match &attempt.result {
            _ if unsaved.is_some() => Progress::Unsaved,
            Ok(_) => Progress::Applied,
            Err(_) if attempt.was_cut_short() => Progress::Interrupted,
            Err(_) if attempt.steps.is_empty() && self.plan.invocations.is_empty() => {
                Progress::NotStarted
            }
            Err(_) => Progress::Failed,
        };
        let (pulled, shown) = tokio::join!(workdir.pull_state(), workdir.show_state());
        note.objects = pulled.as_deref().ok().and_then(StateContents::parse).map(|all| all.digest);
        let version = pulled.and_then(|pulled| workdir.version_of(&pulled));
        if final_progress.is_unfinished() {
            note.attempt.lock_id = workdir.left_lock().await;
        }
        (note.attempt.outcome, note.attempt.unsaved) = (final_progress, unsaved);
        note.state = (version.as_ref().ok().cloned().or(note.state))
            .filter(|_| final_progress != Progress::NotStarted);
        let lock = note.attempt.lock_id.as_ref().map(|id| {
            let unlock = code(&format!("{} force-unlock {id}", workdir.program_name()));
            Diagnostic::new(Severity::Error, format!("The state is still locked. To unlock it, run {unlock} in the stack's directory."))
        });
        let recorded = journal.note(bundle, note).await;
        let read_back = (version, shown);
        if let Err(error) = self
            .report_outcome(&mut attempt, final_progress, read_back, &mut report, reporter)
            .await
        {
            let outcome = if final_progress == Progress::Applied {
                Outcome::Applied
            } else {
                Outcome::Failed
            };
            report.applied = Some(Applied { outcome, ..Applied::default() });
            let error = error.context("cannot tell what the apply did");
            report.diagnostics.push(Diagnostic::from(&error));
        }
        // Encryption rewrites the state and keeps its serial.
        let kept_serial = |applied: &Applied| applied.serial == Some(self.state.serial);
        if final_progress == Progress::Applied
            && !report.has_changes()
            && !prepared.may_encrypt()
            && report.applied.as_ref().is_some_and(kept_serial)
        {
            report.applied = Some(Applied::default());
        }
        report.applied.iter_mut().for_each(|applied| applied.state_unsaved = message.is_some());
        report.diagnostics.extend(message.into_iter().chain(lock));
        report.diagnostics.extend(recorded.err().as_ref().map(Diagnostic::from));
        Ok(report)
    }

    async fn report_outcome(
        &self,
        attempt: &mut Attempt,
        final_progress: Progress,
        (version, shown): (Result<StateVersion>, Result<Vec<u8>>),
        report: &mut report::Stack,
        reporter: &mut Reporter<'_>,
    ) -> Result<()> {
        let moved = version.as_ref().ok().filter(|now| *now != self.state);
        // Someone else changed the state after the freshness check, and the engine refused the
        // plan.
        if let Some(now) = moved.filter(|_| attempt.was_refused()) {
            report.freshness = freshness::compare_states(self.state, now);
            return Ok(());
        }
        let has_started = final_progress != Progress::NotStarted || moved.is_some();
        // Only the new state has the secrets that the apply has created.
        let shown = if final_progress == Progress::Unsaved {
            None
        } else {
            shown.and_then(files::into_text).ok()
        };
        let state = shown.as_deref().and_then(Plan::from_state);
        let engine_run = EngineRun {
            result: state.as_ref(),
            read_now: &attempt.outputs_read,
            stored_state: None,
            known: Some(self.plan),
        };
        let output_check = self.restored.prepared.add_secret_outputs(engine_run, reporter).await?;
        report.diagnostics.extend(output_check.warnings);
        if output_check.has_unseen_outputs {
            let diagnostics = match &mut attempt.result {
                Ok(warnings) => Some(warnings),
                Err(error) => {
                    error.downcast_mut::<Failure>().map(|failure| &mut failure.diagnostics)
                }
            };
            diagnostics.into_iter().flatten().for_each(events::Diagnostic::withhold);
        }
        let mut redactor =
            reporter.redactor(&[self.plan].into_iter().chain(&state).collect::<Vec<_>>())?;
        if state.is_none() && !attempt.steps.is_empty() {
            redactor.hide_quoted_values();
        }
        report.diagnostics.extend(reporter.diagnostics(attempt.result.as_deref(), &redactor));
        if has_started {
            let applied = diff::applied::from_steps(
                self.plan,
                &attempt.steps,
                final_progress == Progress::Applied,
                state.as_ref(),
                &redactor,
            )?;
            report.applied =
                Some(Applied { serial: version.ok().map(|version| version.serial), ..applied });
        }
        Ok(())
    }

    /// Saves an encrypted copy of `errored.tfstate`. The original stays, since the runner may be
    /// persistent and the run may have no key.
    fn keep_unsaved_state(&self, file: &Path) -> (UnsavedState, Diagnostic) {
        let manifest = &self.restored.bundle.manifest;
        let mut unsaved = UnsavedState::default();
        let kept = files::read(file, MAX_BYTES).and_then(|state| {
            unsaved.objects =
                StateContents::parse(&files::decode_lossy(&state)).map(|contents| contents.digest);
            files::write_private(file, &state)?;
            PlanDir(self.applier.out.to_owned()).keep_state(
                &manifest.stack,
                &state,
                &Keys::from_environment()?,
            )
        });
        let place = match kept {
            Ok(path) => {
                format!(
                    "An encrypted copy is in {}, which the Action uploads as the artifact `plangate-unsaved-state-…`. Decrypt it with `plangate unseal`",
                    code(unsaved.file.insert(
                        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
                    ))
                )
            }
            Err(error) => format!(
                "The state is in {}. plangate could not save an encrypted copy: {error:#}",
                code(&portable(file.strip_prefix(self.applier.repo.root()).unwrap_or(file)))
            ),
        };
        let summary = format!(
            "The engine could not store the new state. {place}. Upload the state with your engine's `state push errored.tfstate` before anything else is planned or applied."
        );
        (unsaved, Diagnostic::new(Severity::Error, summary))
    }
}
