//! A change or a provider action, as rules see it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::address;
use crate::plan::{self, Resource, Value};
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
#[derive(Clone, Copy)]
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

#[derive(Clone, Copy)]
enum Source<'s> {
    Resource(&'s Resource<'s>),
    Invocation(&'s plan::Invocation<'s>),
}

impl<'s> Subject<'s> {
    pub fn from_change(change: &'s Change, resource: &'s Resource) -> Self {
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

    pub fn from_invocation(shown: &'s Invocation, real: &'s plan::Invocation) -> Self {
        Self {
            address: &real.address,
            previous_address: None,
            kind: &real.kind,
            action: Verb::Invoke,
            reason: None,
            shown_address: &shown.address,
            deposed: None,
            why: "apply runs this provider action, and a plan cannot show what the action does",
            digest: &shown.digest,
            source: Source::Invocation(real),
        }
    }

    /// Whether the change does `verb` as well as its main action.
    pub fn also_does(&self, verb: Verb) -> bool {
        let Source::Resource(resource) = self.source else { return false };
        match verb {
            Verb::Move => self.previous_address.is_some(),
            Verb::Import => resource.change.imports(),
            Verb::Create | Verb::Replace => resource.change.action == plan::Action::ForgetAndCreate,
            Verb::Update | Verb::Destroy | Verb::Forget | Verb::Invoke => false,
        }
    }

    /// The same change with the address and type that the resource had before its move.
    pub fn before_its_move(&self) -> Option<Self> {
        let address = self.previous_address?;
        let steps = address::names(address).flat_map(|name| name.split('.'));
        let steps: Vec<_> = steps.filter(|step| !step.is_empty()).collect();
        let kind = steps.into_iter().nth_back(1)?;
        Some(Self { address, kind, ..*self })
    }

    /// The resource's address and the addresses of its enclosing modules, each with and without instance keys.
    pub fn every_name(&self) -> Vec<String> {
        let block = address::block(self.address);
        let modules = block.match_indices('.').skip(1).step_by(2).map(|(end, _)| &block[..end]);
        let keyed = address::keyed_starts(self.address).map(|(start, _)| start);
        [self.address, &block].into_iter().chain(modules).chain(keyed).map(str::to_owned).collect()
    }

    /// The message for a rule that has none of its own.
    pub fn what_happens(&self) -> String {
        let verbs = [self.action].into_iter().chain(
            [Verb::Import, Verb::Move]
                .into_iter()
                .filter(|verb| *verb != self.action && self.also_does(*verb)),
        );
        let verbs = verbs.map(Verb::name).collect::<Vec<_>>().join(" and ");
        if self.why.is_empty() { format!("the plan would {verbs} it") } else { self.why.to_owned() }
    }

    /// The values before and after the change.
    pub fn sides(&self) -> Result<[Value<'s>; 2]> {
        Ok(match self.source {
            Source::Resource(resource) => [resource.change.before()?, resource.change.after()?],
            Source::Invocation(invocation) => [Value::Null, invocation.settings()?],
        })
    }
}

impl Verb {
    pub const ALL: [Self; 8] = [
        Self::Create,
        Self::Update,
        Self::Destroy,
        Self::Replace,
        Self::Forget,
        Self::Import,
        Self::Move,
        Self::Invoke,
    ];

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
