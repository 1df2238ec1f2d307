//! Runs the engine up to a saved plan and its JSON.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::prepare::PreparedStack;
use super::prepare::other_stacks::EngineRun;
use super::reporter::{self, Reporter};
use crate::address;
use crate::console::Log;
use crate::diff::PlanMode;
use crate::engine::{self, Arguments, PlanFile, Planning};
use crate::plan::outputs::mentions_a_reading;
use crate::plan::{Saved, StateContents, StateVersion, events};
use crate::report::Diagnostic;

pub struct NewPlan {
    pub file: PlanFile,
    pub bytes: Vec<u8>,
    pub json: String,
    /// The state that the plan was made against. `state_now` is the state after planning.
    pub state: StateVersion,
    pub state_now: StateVersion,
    pub contents_now: StateContents,
    pub plan_mode: PlanMode,
    pub engine_messages: Vec<events::Diagnostic>,
    /// plangate's own warnings about the way in which the plan was made.
    pub warnings: Vec<Diagnostic>,
    /// When planning started, by the file system's clock.
    pub started: SystemTime,
}

/// Adds the secrets that the plan has read from other stacks to `reporter`, even if planning fails.
pub async fn make_plan(
    prepared @ PreparedStack { workdir, .. }: &PreparedStack,
    log: &Log,
    reporter: &mut Reporter<'_>,
) -> Result<NewPlan> {
    // An encrypted plan hides its serial, so the state is read before planning as well as after.
    let before = if prepared.may_encrypt() { Some(workdir.state().await?) } else { None };
    let file = PlanFile::unwritten()?;
    let started = file.created()?;
    log.say(&format!("{} plan", workdir.program_name()));
    let Planning { result, outputs_read } =
        file.plan(workdir, |address, doing| progress(log, address, doing)).await;
    let mut engine_messages = match result {
        Ok(engine_messages) => engine_messages,
        Err(mut error) => {
            prepared.add_secrets_after_failure(&mut error, &outputs_read, reporter).await?;
            return Err(error);
        }
    };
    let bytes = file.bytes().context("the engine saved no plan; check the engine arguments")?;
    let saved = Saved::read(&bytes)?;
    let state = match (&saved, before) {
        (Some(Saved::Readable(saved)), _) => saved.state.clone(),
        (Some(Saved::Encrypted), Some(before)) => before,
        (Some(Saved::RemotePointer), _) => return Err(engine::saves_no_plan("cloud")),
        (Some(Saved::Encrypted), None) | (None, _) => {
            bail!("plangate cannot read the plan file that the engine saved; check `--engine`")
        }
    };
    let plan_mode =
        PlanMode { mocked: workdir.has_mocked(), ..plan_mode(saved.as_ref(), &workdir.arguments) };
    let (json, stored) = tokio::join!(file.json(workdir), workdir.pull_state());
    let (json, stored) = (json?, stored?);
    let state_now = workdir.version_of(&stored)?;
    // Most plans read no other stack, and are spared a second parse.
    let plan = mentions_a_reading(&json).then(|| engine::parse_shown_plan(&json)).transpose()?;
    let engine_run = EngineRun {
        result: plan.as_ref(),
        read_now: &outputs_read,
        stored_state: Some(stored.as_str()).filter(|state| mentions_a_reading(state)),
        known: None,
    };
    let output_check = prepared.add_secret_outputs(engine_run, reporter).await?;
    if output_check.has_unseen_outputs {
        engine_messages.iter_mut().for_each(events::Diagnostic::withhold);
    }
    let earlier = Vec::from_iter(prepared.hide_earlier_secrets(&json, reporter)?);
    Ok(NewPlan {
        json,
        state_now,
        contents_now: StateContents::parse(&stored).unwrap_or_default(),
        warnings: [prepared.warnings.clone(), output_check.warnings, earlier].concat(),
        file,
        bytes,
        state,
        plan_mode,
        engine_messages,
        started,
    })
}

pub fn plan_mode(saved: Option<&Saved>, arguments: &Arguments) -> PlanMode {
    let from_flags = PlanMode {
        failed: Some(false),
        destroy_mode: arguments.has("destroy"),
        ignores_code: arguments.has("refresh-only") || arguments.has("invoke"),
        targeted: arguments.has("target"),
        excluded: arguments.has("exclude"),
        ..PlanMode::default()
    };
    PlanMode {
        unrefreshed: arguments.skips_refresh(),
        ..saved.and_then(Saved::readable).map_or(from_flags, reporter::plan_mode_in_file)
    }
}

/// Logs progress without string keys. A key can be a copy of a secret, and the secrets are known
/// only once the plan is done.
pub fn progress(log: &Log, address: &str, doing: &str) {
    let address = address::split(address)
        .join(|_, key| if key.starts_with('"') { "…".to_owned() } else { key.to_owned() });
    log.say(&format!("  {address}: {doing}"));
}
