//! Sorts a plan's changes by how far the apply came with each.

use std::collections::HashMap;

use anyhow::Result;

use super::{Differ, Redactor};
use crate::plan::events::{Stage, Step};
use crate::plan::{Action, Mode, Plan};
use crate::report::{Applied, Outcome};

/// `state` is the one afterwards, where it could be read.
pub fn of(
    plan: &Plan,
    steps: &[Step],
    succeeded: bool,
    state: Option<&Plan>,
    redactor: &Redactor,
) -> Result<Applied> {
    // A replacement is two steps, and a deposed object adds one under the same address.
    let mut tally: HashMap<&str, [usize; 3]> = HashMap::new();
    let (mut order, [planned, started, done]) = (Vec::new(), [0, 1, 2]);
    for resource in plan.resources.iter().filter(|resource| resource.mode == Mode::Managed) {
        let needed = match resource.change.action {
            Action::Replace { .. } => 2,
            Action::Create | Action::Update | Action::Delete | Action::ForgetAndCreate => 1,
            _ => continue,
        };
        order.extend((!tally.contains_key(resource.address.as_str())).then_some(&resource.address));
        tally.entry(&resource.address).or_default()[planned] += needed;
    }
    for step in steps {
        tally.entry(&step.address).or_default()
            [if step.stage == Stage::Started { started } else { done }] +=
            usize::from(step.stage != Stage::Failed);
    }
    let mut applied = Applied {
        outcome: if succeeded { Outcome::Applied } else { Outcome::Failed },
        ..Applied::default()
    };
    for address in order {
        let counts = tally[address.as_str()];
        let list = match counts[started] {
            _ if succeeded || counts[done] >= counts[planned] => &mut applied.done,
            0 => &mut applied.not_reached,
            _ => &mut applied.failed,
        };
        list.push(redactor.address(address));
    }
    for (name, value) in state
        .filter(|_| succeeded)
        .map(|state| state.prior_state.plain_outputs())
        .transpose()?
        .unwrap_or_default()
    {
        applied.outputs.push(Differ::new(redactor).shown(name, &value));
    }
    Ok(applied)
}
