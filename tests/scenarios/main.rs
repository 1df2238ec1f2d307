//! Tests of the built binary with real engines, providers, moto, Terragrunt, conftest and act.
//! Only GitHub and HCP Terraform's API are fakes. `scripts/test` installs the tools.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

// Public, so that the helpers which only the other target uses are not dead code.
#[path = "../support/mod.rs"]
pub mod support;

mod action;
mod apply;
mod apply_after_merge;
mod before_merge;
mod checks;
mod computed_paths;
mod drift_before_apply;
mod drift_command;
mod engine;
mod fault_sweep;
mod fix;
mod follow_ups;
mod harm;
mod init;
mod input_limits;
mod large_inputs;
mod manual;
mod merge_queue;
mod monorepo;
mod moved_hints;
mod not_planned;
mod outdated_events;
mod plan_flags;
mod policy;
mod promotion;
mod publish;
mod record;
mod replan;
mod report_origin;
mod secrets;
mod shared_changes;
mod split_applies;
mod stacks;
mod stale_pull_requests;
mod state_freshness;
mod state_only_changes;
mod stored_formats;
mod terragrunt;
mod verbose;
