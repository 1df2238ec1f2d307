//! Runs the engine up to a saved plan and its JSON.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::judge::{self, Judge};
use super::project::Project;
use super::workbench::Workbench;
use super::workbench::other_stacks::Evidence;
use crate::address;
use crate::console::Log;
use crate::engine::{self, Arguments, PlanFile, Planning};
use crate::plan::outputs::mentions_a_reading;
use crate::plan::{Plan, Saved, StateVersion, events};
use crate::report::Diagnostic;
use crate::review::Circumstances;

pub struct Made {
    pub file: PlanFile,
    pub bytes: Vec<u8>,
    pub json: String,
    /// What it was planned against, and what is there after planning.
    pub state: StateVersion,
    pub state_now: StateVersion,
    pub circumstances: Circumstances,
    pub said: Vec<events::Diagnostic>,
    /// plangate's own warnings about the way in which the plan was made.
    pub warnings: Vec<Diagnostic>,
    /// By the file system's clock.
    pub started: SystemTime,
}

pub fn parse(json: &str) -> Result<Plan<'_>> {
    Plan::parse(json).context("cannot read what the engine's `show -json` printed")
}

/// `judge` learns the secrets that the plan has read from other stacks, also if planning fails.
pub async fn make(
    project: &Project<'_>,
    bench @ Workbench { workdir, module, .. }: &Workbench,
    log: &Log,
    judge: &mut Judge<'_>,
) -> Result<Made> {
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
            bench.learn_from_failure(project, &mut error, &outputs_read, judge).await?;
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
    let circumstances = Circumstances {
        mocked: workdir.has_mocked(),
        ..circumstances(saved.as_ref(), &workdir.arguments)
    };
    let (json, stored) = tokio::join!(file.json(workdir), workdir.pull_state());
    let (json, stored) = (json?, stored?);
    let state_now = workdir.version_of(&stored)?;
    // Most plans read no other stack, and are spared a second parse.
    let plan = mentions_a_reading(&json).then(|| parse(&json)).transpose()?;
    let evidence = Evidence {
        result: plan.as_ref(),
        read_now: &outputs_read,
        stored_state: Some(stored.as_str()).filter(|state| mentions_a_reading(state)),
        known: None,
    };
    let learnt = bench.learn_outputs(project, evidence, judge).await?;
    if learnt.has_gaps {
        said.iter_mut().for_each(events::Diagnostic::withhold);
    }
    let earlier = Vec::from_iter(bench.hide_earlier_secrets(&json, judge)?);
    Ok(Made {
        json,
        state_now,
        warnings: [bench.warnings.clone(), learnt.warnings, earlier].concat(),
        file,
        bytes,
        state,
        circumstances,
        said,
        started,
    })
}

pub fn circumstances(saved: Option<&Saved>, arguments: &Arguments) -> Circumstances {
    let from_flags = Circumstances {
        failed: Some(false),
        destroy_mode: arguments.has("destroy"),
        ignores_code: arguments.has("refresh-only") || arguments.has("invoke"),
        targeted: arguments.has("target"),
        excluded: arguments.has("exclude"),
        ..Circumstances::default()
    };
    Circumstances {
        unrefreshed: arguments.skips_refresh(),
        ..saved.and_then(Saved::readable).map_or(from_flags, judge::circumstances)
    }
}

/// A key can be a copy of a secret, and which values are secret is known only once the plan is done.
pub fn progress(log: &Log, address: &str, doing: &str) {
    let address = address::split(address)
        .join(|_, key| if key.starts_with('"') { "…".to_owned() } else { key.to_owned() });
    log.say(&format!("  {address}: {doing}"));
}
