//! Runs the engine up to a saved plan and its JSON.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::prepare::PreparedStack;
use super::prepare::other_stacks::Evidence;
use super::reporter::{self, Reporter};
use crate::address;
use crate::console::Log;
use crate::diff::PlanMode;
use crate::engine::{self, Arguments, PlanFile, Planning};
use crate::plan::outputs::mentions_a_reading;
use crate::plan::{Saved, StateVersion, events};
use crate::repo::Repo;
use crate::report::Diagnostic;

pub struct NewPlan {
    pub file: PlanFile,
    pub bytes: Vec<u8>,
    pub json: String,
    /// What it was planned against, and what is there after planning.
    pub state: StateVersion,
    pub state_now: StateVersion,
    pub plan_mode: PlanMode,
    pub said: Vec<events::Diagnostic>,
    /// plangate's own warnings about the way in which the plan was made.
    pub warnings: Vec<Diagnostic>,
    /// By the file system's clock.
    pub started: SystemTime,
}

/// `reporter` learns the secrets that the plan has read from other stacks, also if planning fails.
pub async fn make(
    repo: &Repo<'_>,
    prepared @ PreparedStack { workdir, module, .. }: &PreparedStack,
    log: &Log,
    reporter: &mut Reporter<'_>,
) -> Result<NewPlan> {
    // An encrypted plan hides its serial, so the state is read before planning as well as after.
    let may_encrypt = module.may_encrypt() || workdir.encrypts_by_environment();
    let before = if may_encrypt { Some(workdir.state().await?) } else { None };
    let file = PlanFile::unwritten()?;
    let started = file.created()?;
    log.say(&format!("{} plan", workdir.program_name()));
    let Planning { result, outputs_read } =
        file.plan(workdir, |address, doing| progress(log, address, doing)).await;
    let mut said = match result {
        Ok(said) => said,
        Err(mut error) => {
            prepared.learn_from_failure(repo, &mut error, &outputs_read, reporter).await?;
            return Err(error);
        }
    };
    let bytes = file.bytes().context("the engine saved no plan; check the engine arguments")?;
    let saved = Saved::read(&bytes)?;
    let state = match (&saved, before) {
        (Some(Saved::Readable(saved)), _) => saved.state.clone(),
        (Some(Saved::Encrypted), Some(before)) => before,
        (Some(Saved::RemotePointer), _) => return Err(engine::saves_no_plan("cloud")),
        (Some(Saved::Encrypted), None) | (None, _) => bail!(
            "the engine saved something that is not a plan plangate can read; check `--engine`"
        ),
    };
    let plan_mode =
        PlanMode { mocked: workdir.has_mocked(), ..plan_mode(saved.as_ref(), &workdir.arguments) };
    let (json, stored) = tokio::join!(file.json(workdir), workdir.pull_state());
    let (json, stored) = (json?, stored?);
    let state_now = workdir.version_of(&stored)?;
    // Most plans read no other stack, and are spared a second parse.
    let plan = mentions_a_reading(&json).then(|| engine::parse_shown_plan(&json)).transpose()?;
    let evidence = Evidence {
        result: plan.as_ref(),
        read_now: &outputs_read,
        stored_state: Some(stored.as_str()).filter(|state| mentions_a_reading(state)),
        known: None,
    };
    let learnt = prepared.learn_outputs(repo, evidence, reporter).await?;
    if learnt.has_gaps {
        said.iter_mut().for_each(events::Diagnostic::withhold);
    }
    let earlier = Vec::from_iter(prepared.hide_earlier_secrets(&json, reporter)?);
    Ok(NewPlan {
        json,
        state_now,
        warnings: [prepared.warnings.clone(), learnt.warnings, earlier].concat(),
        file,
        bytes,
        state,
        plan_mode,
        said,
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
        ..saved.and_then(Saved::readable).map_or(from_flags, reporter::plan_mode)
    }
}

/// A key can be a copy of a secret, and which values are secret is known only once the plan is done.
pub fn progress(log: &Log, address: &str, doing: &str) {
    let address = address::split(address)
        .join(|_, key| if key.starts_with('"') { "…".to_owned() } else { key.to_owned() });
    log.say(&format!("  {address}: {doing}"));
}
