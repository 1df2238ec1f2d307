//! Tests of the built binary that need no engine and no installed tool. `cargo test` runs them.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

// Public, so that the helpers which only the other target uses are not dead code.
#[path = "../support/mod.rs"]
pub mod support;

mod action_install;
mod affected_stacks;
mod annotations;
mod approval;
mod approvers;
mod check;
mod checks;
mod comment;
mod comment_commands;
mod config_mistakes;
mod config_reference;
mod diffs;
mod harm;
mod init;
mod layouts;
mod manual;
mod moved_hints;
mod plan_input;
mod policy;
mod publish;
mod reviews;
mod secrets;
mod snapshots;
mod state_address;
mod status;
mod stored_formats;
mod trusted_policy;
