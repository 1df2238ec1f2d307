//! A change or a provider action, as rules see it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::plan::{self, Resource, Value, address};
use crate::report::{Action, Change, Invocation, Reason};

/// What a rule can select.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Create,
    Update,
    Destroy,
    Replace,
    Forget,
    Import,
    Move,
    Invoke,
}

/// Rules match real addresses, and findings show redacted ones.
pub struct Subject<'s> {
    pub address: &'s str,
    pub previous_address: Option<&'s str>,
    pub kind: &'s str,
    pub action: Verb,
    pub reason: Option<Reason>,
    pub shown_address: &'s str,
    pub deposed: Option<&'s str>,
    pub why: &'s str,
    pub digest: &'s str,
    source: Source<'s>,
}

enum Source<'s> {
    Resource(&'s Resource<'s>),
    Invocation(&'s plan::Invocation<'s>),
}

impl<'s> Subject<'s> {
    pub fn of_change(change: &'s Change, resource: &'s Resource) -> Self {
        Self {
            address: &resource.address,
            previous_address: resource.moved_from(),
            kind: &resource.kind,
            action: change.action.into(),
            reason: change.reason,
            shown_address: &change.address,
            deposed: change.deposed.as_deref(),
            why: change.why.as_deref().unwrap_or_default(),
            digest: &change.digest,
            source: Source::Resource(resource),
        }
    }

    pub fn of_invocation(shown: &'s Invocation, real: &'s plan::Invocation) -> Self {
        Self {
            address: &real.address,
            previous_address: None,
            kind: &real.kind,
            action: Verb::Invoke,
            reason: None,
            shown_address: &shown.address,
            deposed: None,
            why: "apply runs this provider action, whose effect no plan can show",
            digest: &shown.digest,
            source: Source::Invocation(real),
        }
    }

    /// What happens to it beside its main action.
    pub fn also_does(&self, verb: Verb) -> bool {
        let Source::Resource(resource) = self.source else { return false };
        match verb {
            Verb::Move => self.previous_address.is_some(),
            Verb::Import => resource.change.imports(),
            Verb::Create | Verb::Replace => resource.change.action == plan::Action::ForgetAndCreate,
            Verb::Update | Verb::Destroy | Verb::Forget | Verb::Invoke => false,
        }
    }

    /// Its addresses, old and new, and the same without their keys.
    pub fn every_name(&self) -> Vec<String> {
        let addresses = [self.address].into_iter().chain(self.previous_address);
        let mut names: Vec<_> =
            addresses.flat_map(|address| [address.to_owned(), address::block(address)]).collect();
        names.dedup();
        names
    }

    /// Before and after.
    pub fn sides(&self) -> Result<[Value<'s>; 2]> {
        Ok(match self.source {
            Source::Resource(resource) => [resource.change.before()?, resource.change.after()?],
            Source::Invocation(invocation) => [Value::Null, invocation.settings()?],
        })
    }
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Destroy => "destroy",
            Self::Replace => "replace",
            Self::Forget => "forget",
            Self::Import => "import",
            Self::Move => "move",
            Self::Invoke => "invoke",
        }
    }
}

impl From<Action> for Verb {
    fn from(action: Action) -> Self {
        match action {
            Action::Create => Self::Create,
            Action::Update => Self::Update,
            Action::Destroy => Self::Destroy,
            Action::Replace => Self::Replace,
            Action::Forget => Self::Forget,
            Action::Import => Self::Import,
            Action::Move => Self::Move,
        }
    }
}
