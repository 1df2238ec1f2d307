//! Tests of the built binary, as a user runs it: real engines, providers, moto and act.
//! Only GitHub and HCP Terraform's API are fakes. `scripts/test` installs the tools.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod support;

mod action;
mod action_scripts;
mod affected;
mod apply;
mod approval;
mod check;
mod comment;
mod comment_commands;
mod computed_paths;
mod configuration_slips;
mod diffs;
mod drift;
mod engine;
mod faults;
mod formats;
mod hints;
mod init;
mod input;
mod limits;
mod manual;
mod merge;
mod monorepo;
mod nightly;
mod outdated_events;
mod places;
mod policy;
mod publish;
mod queue;
mod replan;
mod secrets;
mod snapshots;
mod split_applies;
mod stacks;
mod stale_pull_requests;
mod staleness;
mod state_only;
mod terragrunt;
mod trust;
