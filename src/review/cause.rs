//! Why a resource is destroyed, replaced or forgotten.

use anyhow::Result;

use super::Circumstances;
use crate::plan::{self, Action, Resource, Value};
use crate::report::Reason;
use crate::report::prose::code;

pub struct Cause {
    /// What policy can select on. None where the cause is neither clearly meant nor clearly not.
    pub reason: Option<Reason>,
    pub words: String,
}

fn cause(reason: impl Into<Option<Reason>>, words: impl Into<String>) -> Cause {
    Cause { reason: reason.into(), words: words.into() }
}

/// `None` for a change that is not destructive.
pub fn of(resource: &Resource, circumstances: Circumstances) -> Result<Option<Cause>> {
    Ok(Some(match resource.change.action {
        Action::Delete => of_destroy(resource, circumstances),
        Action::Replace { .. } => of_replacement(resource)?,
        Action::Forget => cause(
            of_destroy(resource, circumstances).reason,
            "removed from the state; the real object stays, unmanaged",
        ),
        Action::ForgetAndCreate => {
            let Cause { reason, words } = of_replacement(resource)?;
            cause(
                reason,
                format!("{words}; a new object is created and the old one stays, unmanaged"),
            )
        }
        Action::NoOp
        | Action::Read
        | Action::Open
        | Action::Create
        | Action::Update
        | Action::Unknown(_) => {
            return Ok(None);
        }
    }))
}

fn of_destroy(resource: &Resource, circumstances: Circumstances) -> Cause {
    use plan::Reason as Engine;
    if resource.deposed.is_some() {
        return cause(None, "left over from an earlier replacement that did not finish");
    }
    match resource.reason {
        Some(Engine::NoResourceConfig) => cause(Reason::RemovedFromCode, "removed from the code"),
        Some(Engine::NoModule) => {
            cause(Reason::RemovedFromCode, "its module is removed from the code")
        }
        Some(Engine::CountIndex) => {
            cause(Reason::IndexOutOfRange, "index is out of range for `count`")
        }
        Some(Engine::EachKey) => cause(Reason::KeyRemoved, "key removed from `for_each`"),
        Some(Engine::EnabledFalse) => cause(None, "`enabled` is now false"),
        Some(Engine::WrongRepetition) => {
            cause(None, "the block gained, lost or switched `count` or `for_each`")
        }
        Some(Engine::NoMoveTarget) => {
            cause(None, "a `moved` block points to this address, which is not in the code")
        }
        _ if circumstances.destroy_mode => {
            cause(Reason::Requested, "the plan was made with `-destroy`")
        }
        _ => cause(None, "the engine gives no reason"),
    }
}

fn of_replacement(resource: &Resource) -> Result<Cause> {
    use plan::Reason as Engine;
    let paths = resource.change.replace_paths()?;
    let mut names: Vec<_> =
        paths.iter().filter_map(|path| path.first().and_then(Value::as_str)).map(code).collect();
    names.dedup();
    Ok(match resource.reason {
        Some(Engine::Tainted) => cause(Reason::Tainted, "tainted, by a failed apply or by hand"),
        Some(Engine::Requested) => cause(Reason::Requested, "requested with `-replace`"),
        Some(Engine::Triggered) => cause(Reason::Triggered, "triggered by `replace_triggered_by`"),
        _ if !names.is_empty() => {
            let verb = if names.len() == 1 { "forces" } else { "force" };
            cause(Reason::ForcedByAttribute, format!("{} {verb} replacement", names.join(", ")))
        }
        Some(Engine::CannotUpdate) => {
            cause(Reason::ForcedByAttribute, "the provider cannot update it in place")
        }
        _ => cause(None, "the engine gives no reason"),
    })
}
