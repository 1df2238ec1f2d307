//! Reports that released versions wrote must keep opening. `tests/fixtures/stored` has the samples.

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::{Sandbox, stored};

#[test]
fn a_version_1_report_is_published_whole() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    // The sample names a made-up commit, and a report is published only from a checkout of its commit.
    let head = github.pull_request_event(1)["pull_request"]["head"]["sha"].to_string();
    let sample = String::from_utf8(stored("v1/report.json")).unwrap();
    let made_up = format!("\"{}\"", "c".repeat(40));
    sandbox.write(".plangate/report.json", sample.replace(&made_up, &head));
    let published = job.plangate("publish --format json").exits(3).json();
    let original: serde_json::Value = serde_json::from_slice(&stored("v1/report.json")).unwrap();
    for (field, value) in original["stacks"][0].as_object().unwrap() {
        assert_eq!(&published["stacks"][0][field], value, "{field}");
    }
}

#[test]
fn a_report_from_a_later_version_is_refused() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    sandbox.write(".plangate/report.json", r#"{"version": 2, "verdict": "pass", "stacks": []}"#);
    Job::for_push(&sandbox, &github).plangate("publish").exits(1).says("has version 2");
    assert_eq!(github.states(), ["error"]);
}
