//! Sorts a plan's changes by how far the apply came with each.

use std::collections::HashMap;

use anyhow::Result;

use super::{Differ, Redactor};
use crate::plan::events::{Stage, Step};
use crate::plan::{Action, Mode, Plan};
use crate::report::{Applied, Outcome};

/// The apply steps of one address. A replacement has two steps, and a deposed object adds one.
#[derive(Default)]
struct Steps {
    planned: usize,
    started: usize,
    done: usize,
}

/// `state` is the state after the apply, if it could be read.
pub fn from_steps(
    plan: &Plan,
    steps: &[Step],
    succeeded: bool,
    state: Option<&Plan>,
    redactor: &Redactor,
) -> Result<Applied> {
    let (mut order, mut by_address) = (Vec::new(), HashMap::<&str, Steps>::new());
    for resource in plan.resources.iter().filter(|resource| resource.mode == Mode::Managed) {
        let needed = match resource.change.action {
            Action::Replace { .. } => 2,
            Action::Create | Action::Update | Action::Delete | Action::ForgetAndCreate => 1,
            Action::NoOp | Action::Read | Action::Open | Action::Forget | Action::Unknown(_) => {
                continue;
            }
        };
        order.extend(
            (!by_address.contains_key(resource.address.as_str())).then_some(&resource.address),
        );
        by_address.entry(&resource.address).or_default().planned += needed;
    }
    for step in steps {
        let counted = by_address.entry(&step.address).or_default();
        match step.stage {
            Stage::Started => counted.started += 1,
            Stage::Done => counted.done += 1,
            Stage::Failed => {}
        }
    }
    let mut applied = Applied {
        outcome: if succeeded { Outcome::Applied } else { Outcome::Failed },
        ..Applied::default()
    };
    for address in order {
        let Steps { planned, started, done } = by_address[address.as_str()];
        let list = if succeeded || done >= planned {
            &mut applied.done
        } else if started == 0 {
            &mut applied.not_reached
        } else {
            &mut applied.failed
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
