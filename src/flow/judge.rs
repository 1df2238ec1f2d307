//! From a plan, or from a failure to make one, to a stack's report.

use anyhow::Result;

use crate::engine::Failure;
use crate::plan::{Plan, SavedPlan};
use crate::policy;
use crate::report::{self, Diagnostic};
use crate::review::{self, Circumstances};

pub fn plan(name: &str, plan: &Plan, circumstances: Circumstances) -> Result<report::Stack> {
    let mut stack = review::review(name, plan, circumstances)?;
    policy::judge(&mut stack, plan, circumstances);
    Ok(stack)
}

/// The engine's own errors come first, since they say more than ours.
pub fn failure(name: &str, dir: &str, error: &anyhow::Error) -> report::Stack {
    let of_engine =
        error.downcast_ref::<Failure>().into_iter().flat_map(|failure| &failure.diagnostics);
    let mut diagnostics: Vec<_> =
        of_engine.map(|one| review::diagnostics::of_engine(one, dir)).collect();
    diagnostics.push(Diagnostic::from(error));
    report::Stack::failed(name, diagnostics)
}

pub fn circumstances(saved: &SavedPlan) -> Circumstances {
    Circumstances {
        failed: Some(saved.errored),
        destroy_mode: saved.destroy_mode,
        targeted: saved.targeted,
        excluded: saved.excluded,
        unrefreshed: false,
    }
}
