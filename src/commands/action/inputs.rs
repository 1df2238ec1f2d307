//! The Action's inputs. `action.yml` passes `var-files` as `PLANGATE_INPUT_VAR_FILES`, and so on.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::apply::saved_plans::PlanFilter;
use crate::context::GlobalOptions;
use crate::github::runner;
use crate::repo::StackFilter;

/// Trimmed, and `None` if it is empty.
pub fn text(name: &str) -> Option<String> {
    runner::variable(&format!("PLANGATE_INPUT_{}", name.to_uppercase().replace('-', "_")))
}

/// Each line that is not blank, trimmed.
pub fn lines(name: &str) -> Vec<String> {
    let text = text(name).unwrap_or_default();
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

pub fn is(name: &str, value: &str) -> bool {
    text(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

pub fn count(name: &str) -> Result<Option<NonZeroUsize>> {
    let parsed = text(name).map(|text| text.parse().ok());
    let wrong = || format!("the input `{name}` must be a whole number, 1 or more");
    parsed.map(|number| number.with_context(wrong)).transpose()
}

pub fn global_options() -> GlobalOptions {
    GlobalOptions {
        config: text("config").map(PathBuf::from),
        engine: text("engine"),
        install: is("install", "true"),
    }
}

pub fn stack_filter() -> StackFilter {
    let PlanFilter { dir, stacks: names, environment, .. } = plan_filter();
    let (var_files, backend_config) = (lines("var-files"), lines("backend-config"));
    StackFilter { dir, names, environment, workspace: text("workspace"), var_files, backend_config }
}

pub fn plan_filter() -> PlanFilter {
    let dir = text("dir").map(PathBuf::from);
    PlanFilter { dir, stacks: lines("stacks"), environment: text("environment"), only: None }
}
