//! Where a pull request's plans stand if they are applied before the merge, or were asked for with flags.

use super::{Report, Stack};

impl Stack {
    pub fn locked_by(&self) -> Option<u64> {
        self.before_merge.as_ref()?.locked_by
    }

    pub fn is_applied_before_merge(&self) -> bool {
        self.before_merge.as_ref().is_some_and(|one| one.is_applied)
    }

    /// Whether the pull request must not be merged until this stack is applied.
    pub fn awaits_apply(&self) -> bool {
        self.before_merge.as_ref().is_some_and(|one| !one.is_applied && !one.is_left_to_merge)
            && (self.has_changes() || self.is_deferred())
    }

    /// Whether the plan was asked to leave some of the stack's changes out.
    pub fn is_targeted(&self) -> bool {
        self.flags.iter().any(|flag| narrows_the_plan(flag))
    }
}

pub fn narrows_the_plan(flag: &str) -> bool {
    let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
    match name.trim_end_matches("-file") {
        "-target" | "-exclude" | "-invoke" => true,
        "-refresh-only" => value != "false",
        _ => false,
    }
}

impl Report {
    /// A merge group's plans are applied by its merge.
    pub fn awaits_apply(&self) -> bool {
        self.takes_approvals() && self.stacks.iter().any(Stack::awaits_apply)
    }

    /// Whether the plans are applied after the merge, although the repository applies before it.
    pub fn is_left_to_merge(&self) -> bool {
        self.stacks.iter().flat_map(|stack| &stack.before_merge).any(|one| one.is_left_to_merge)
    }

    pub fn is_targeted(&self) -> bool {
        self.stacks.iter().any(Stack::is_targeted)
    }

    /// The other pull requests that hold locks on the stacks, in order.
    pub fn lock_holders(&self) -> Vec<u64> {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            self.stacks.iter().filter_map(Stack::locked_by),
        ))
    }
}
