//! A pull request gate for Terraform and OpenTofu. The command line is the only interface;
//! `docs/architecture.md` describes the layers.

// From the command line down to one stack's engine.
mod apply;
mod cli;
mod commands;
mod context;
mod poll;
mod pull_request;
mod record;
mod repo;
mod stack_run;

// Core: values in, values out.
mod address;
mod checks;
mod diff;
mod digest;
mod freshness;
mod harm;
mod json;
mod order;
mod paths;
mod pattern;
mod plan;
mod policy;
mod render;
mod report;
mod rollout;
mod scaffold;
mod state_address;
mod unzip;
mod version;
mod workflows;

// Edges: each module wraps one external system or file format.
mod bundle;
mod config;
mod conftest;
mod console;
mod engine;
mod files;
mod git;
mod github;
mod scanner;
mod stack;

#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
#[cfg(test)]
mod harm_reference_test;

pub use cli::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
