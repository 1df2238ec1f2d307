//! The outputs of other stacks that a plan has read through `terraform_remote_state`. A saved plan
//! keeps their values, and the engine never looks again.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::PLAN_AGAIN;
use crate::diff::Redactor;
pub use crate::plan::outputs::REMOTE_STATE;
use crate::plan::{Mode, Plan, Value};
use crate::report::prose::{code, listed};
use crate::report::{StaleKind, StaleReason};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OutputsRead {
    pub named: BTreeSet<String>,
    /// The code uses `outputs` as a whole somewhere, so any output may matter.
    pub all: bool,
}

impl OutputsRead {
    /// `None` if the plan reads no other state. `in_code` does not cover downloaded modules.
    pub fn by<'c>(
        plan: &Plan,
        in_code: impl Iterator<Item = &'c Self>,
        has_downloads: bool,
    ) -> Result<Option<Self>> {
        let states = remote_states(plan)?;
        let all = has_downloads && states.keys().any(|address| address.starts_with("module."));
        let mut read = Self { all, ..Self::default() };
        in_code.for_each(|more| read.add(more));
        Ok((!states.is_empty()).then_some(read))
    }

    pub fn add(&mut self, more: &Self) {
        self.named.extend(more.named.iter().cloned());
        self.all |= more.all;
    }

    pub fn includes(&self, name: &str) -> bool {
        self.all || self.named.contains(name)
    }

    /// `fresh` is a plan made just now. No value is shown, because `terraform_remote_state` drops the
    /// other stack's sensitive marks.
    pub fn changed(
        &self,
        saved: &Plan,
        fresh: &Plan,
        redactor: &Redactor,
    ) -> Result<Vec<StaleReason>> {
        let (now, mut reasons) = (remote_states(fresh)?, Vec::new());
        for (address, then) in remote_states(saved)? {
            let Some(now) = now.get(address) else { continue };
            let outputs =
                then.get("outputs").unmarked().paired_entries(now.get("outputs").unmarked());
            let differing = outputs
                .filter(|(name, then, now)| self.includes(name) && !then.means_the_same(now));
            let names: Vec<_> = differing.map(|(name, ..)| code(&redactor.key(name))).collect();
            let message = format!(
                "The plan read {} from another stack, through {}, and the values have changed since. {PLAN_AGAIN}",
                listed(&names, 10),
                code(&redactor.address(address))
            );
            reasons.extend(
                (!names.is_empty()).then_some(StaleReason { kind: StaleKind::Inputs, message }),
            );
        }
        reasons.sort_by(|one, other| one.message.cmp(&other.message));
        Ok(reasons)
    }
}

fn remote_states<'p>(plan: &'p Plan<'p>) -> Result<HashMap<&'p str, Value<'p>>> {
    let states = plan
        .prior_state
        .resources()
        .filter(|one| one.mode == Mode::Data && one.kind == REMOTE_STATE);
    states.map(|one| Ok((one.address.as_ref(), one.value()?.unmarked().clone()))).collect()
}

pub fn mocked() -> StaleReason {
    let message = format!(
        "The plan was built on `mock_outputs`, so plangate will not apply it. First apply the units that this unit depends on. {PLAN_AGAIN}"
    );
    StaleReason { kind: StaleKind::Inputs, message }
}
