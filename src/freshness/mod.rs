//! Compares what a plan was made against with what is there now.

pub mod drift;
mod edits;
pub mod outputs;
pub mod replanned;
pub mod reviewed;
mod sources;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::edits::Edits;
pub use self::sources::{Digests, Sources, base, block_key, compare as compare_sources};

use crate::plan::StateVersion;
use crate::report::prose::code;
use crate::report::{Freshness, FreshnessStatus, StaleKind, StaleReason};

/// The backend, workspace and state that a plan would be applied to, at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub backend: Backend,
    pub workspace: String,
    pub state: StateVersion,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backend {
    #[serde(rename = "type")]
    pub kind: String,
    /// A digest of each setting that has a value. Settings can be credentials.
    pub settings: BTreeMap<String, String>,
}

const PLAN_AGAIN: &str = "Plan again, and review the new plan.";

pub fn compare(planned: &Snapshot, now: &Snapshot) -> Freshness {
    let mut reasons: Vec<_> = backend(&planned.backend, &now.backend).into_iter().collect();
    if planned.workspace != now.workspace {
        let (then, now) = (code(&planned.workspace), code(&now.workspace));
        let message = format!(
            "The plan was made in workspace {then}, and {now} is selected now. \
             Select {then}, or plan again in {now}."
        );
        reasons.push(StaleReason { kind: StaleKind::Workspace, message });
    }
    // The serials of two different states say nothing about each other.
    if reasons.is_empty() {
        reasons.extend(state(&planned.state, &now.state));
    }
    checked(&planned.state, reasons)
}

pub fn compare_states(planned: &StateVersion, now: &StateVersion) -> Freshness {
    checked(planned, state(planned, now).into_iter().collect())
}

/// Each argument is an engine's name and version. An engine applies only the plans of its own version.
pub fn engine(planned: (&str, &str), now: (&str, &str)) -> Option<StaleReason> {
    let [then, current] = [planned, now].map(|(name, version)| code(&format!("{name} {version}")));
    let message = format!(
        "The plan was made with {then}, but this run uses {current}. Use {then}, or plan again with {current}."
    );
    (planned != now).then_some(StaleReason { kind: StaleKind::Engine, message })
}

pub fn unchecked(planned: &StateVersion) -> Freshness {
    Freshness { status: FreshnessStatus::Unchecked, ..checked(planned, Vec::new()) }
}

fn checked(planned: &StateVersion, reasons: Vec<StaleReason>) -> Freshness {
    Freshness {
        status: if reasons.is_empty() { FreshnessStatus::Fresh } else { FreshnessStatus::Stale },
        reasons,
        serial: Some(planned.serial),
        lineage: Some(planned.lineage.clone()),
    }
}

fn state(planned: &StateVersion, now: &StateVersion) -> Option<StaleReason> {
    if planned.lineage != now.lineage {
        let describe = |state: &StateVersion| match state.exists() {
            true => format!("lineage {} (serial {})", code(&state.lineage), state.serial),
            false => "no state".to_owned(),
        };
        let advice = match planned.exists() {
            true => "The state was replaced or removed; make sure that this was intended.",
            false => "Something has been applied since.",
        };
        let message = format!(
            "The plan was made against {}, and the backend now has {}. {advice} {PLAN_AGAIN}",
            describe(planned),
            describe(now),
        );
        return Some(StaleReason { kind: StaleKind::Lineage, message });
    }
    // One apply can add several serials and a restored backup lowers it: only equality counts.
    (planned.serial != now.serial).then(|| StaleReason {
        kind: StaleKind::Serial,
        message: format!(
            "The plan was made against state serial {}, and the state is now at serial {}. \
             {PLAN_AGAIN}",
            planned.serial, now.serial
        ),
    })
}

fn backend(planned: &Backend, now: &Backend) -> Option<StaleReason> {
    let difference = if planned.kind != now.kind {
        format!("was {} and is now {}", code(&planned.kind), code(&now.kind))
    } else {
        let mut names: Vec<_> = planned.settings.keys().chain(now.settings.keys()).collect();
        names.retain(|name| planned.settings.get(*name) != now.settings.get(*name));
        names.sort();
        names.dedup();
        if names.is_empty() {
            return None;
        }
        let names: Vec<_> = names.into_iter().map(|name| code(name)).collect();
        format!("now has a different {}", names.join(", "))
    };
    let message =
        format!("The backend {difference}, so it may point to a different state. {PLAN_AGAIN}");
    Some(StaleReason { kind: StaleKind::Backend, message })
}

/// Whether the state has changed since the plan. If `planned` is higher than `now`, the plan was made
/// after `now` was read, so it is not stale.
pub fn serial_has_moved(planned: Option<u64>, now: Option<u64>) -> bool {
    now.is_none() || planned < now || (now == Some(0) && planned != now)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn snapshot() -> impl Strategy<Value = Snapshot> {
        ("[ab]", "[ab]", "[ab]", 0..2u64, "[ab]?").prop_map(
            |(kind, key, workspace, serial, lineage)| Snapshot {
                backend: Backend { kind, settings: [("key".to_owned(), key)].into() },
                workspace,
                state: StateVersion { serial, lineage },
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn fresh_means_that_nothing_differs(planned in snapshot(), now in snapshot()) {
            prop_assert_eq!(compare(&planned, &planned).status, FreshnessStatus::Fresh);
            prop_assert_eq!(compare(&planned, &now).status == FreshnessStatus::Fresh, planned == now);
        }
    }

    #[test]
    fn lineage_is_compared_before_serial() {
        let state = |serial, lineage: &str| StateVersion { serial, lineage: lineage.to_owned() };
        let kind = |planned, now| compare_states(&planned, &now).reasons[0].kind;
        assert_eq!(kind(state(1, "a"), state(2, "b")), StaleKind::Lineage);
        assert_eq!(kind(state(0, ""), state(1, "b")), StaleKind::Lineage);
        assert_eq!(kind(state(1, "a"), state(0, "")), StaleKind::Lineage);
        assert_eq!(kind(state(2, "a"), state(1, "a")), StaleKind::Serial);
    }
}
