//! The accidents that lie between plans: the wrong state, the wrong order, and a merge that is never applied.

mod faults;
mod order;
mod states;
mod unapplied;
mod workflows;

use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};

/// `app` has the resource `db`, and the record has its apply by pull request 100.
fn with_record(engine: &'static str, config: &str) -> Pipeline {
    let pipeline = Pipeline::new(engine, config, "");
    pipeline.open(100, &[("app/main.tf", &adds("db"))]).exits(0);
    pipeline.apply(&pipeline.merge(100, Merge::Squash)).exits(0).says("has started one");
    pipeline
}

fn backend(pipeline: &Pipeline, file: &str) -> String {
    format!(
        "terraform {{\n backend \"local\" {{ path = {:?} }}\n}}",
        pipeline.sandbox.outside(file)
    )
}

/// A resource that runs `command` when it is created.
fn runs(name: &str, command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\n provisioner \"local-exec\" {{ command = {command:?} }}\n}}\n"
    )
}

fn status(pipeline: &Pipeline, flags: &str) -> crate::support::Run {
    pipeline.sandbox.checkout("origin/main");
    pipeline.sandbox.plangate(&format!("status {flags}")).exits(0)
}
