//! What the fuzz targets do with an input. Each panics if plangate does, or breaks a promise.
#![allow(clippy::unwrap_used)]

use std::io::{Cursor, Write};

use anyhow::Result;

use crate::bundle::{Artifact, Bundle, Keys};
use crate::diff::{self, PlanMode, Redactor, Secrets};
use crate::plan::{self, Mode, Plan, Saved};
use crate::policy::command::Command;
use crate::policy::{self, Policy, PolicyInputs};
use crate::render::{self, markdown};
use crate::report::{Question, Report, Verdict};

const GITHUB_COMMENT_BYTES: usize = 65_536;

/// Reads the input as a plan's JSON, and renders its report in every format.
pub fn plan(input: &[u8]) {
    let Ok(text) = crate::files::decode(input) else { return };
    let Ok(plan) = Plan::parse(&text) else { return };
    let Ok(report) = checked_report(&plan) else { return };
    let destroys = plan.resources.iter().any(|resource| {
        resource.mode == Mode::Managed
            && matches!(resource.change.action, plan::Action::Delete | plan::Action::Replace { .. })
    });
    assert!(!(destroys && report.verdict == Verdict::Pass));
    let stored = Report::parse(&render::json(&report).unwrap()).unwrap();
    assert_eq!(stored.verdict, report.verdict);
    render_all(&report);
}

/// Reads the input as the file that `plan -out` writes.
pub fn saved_plan(input: &[u8]) {
    for zip in [input, &zipped(input)] {
        drop(Saved::read(zip));
    }
}

/// Reads the input as a bundle, sealed or not, and as the artifact around one.
pub fn bundle(input: &[u8]) {
    let (no_key, key) = (Keys::parse("").unwrap(), Keys::parse(&"cd".repeat(32)).unwrap());
    assert!(Bundle::from_bytes(input, &key).is_err(), "this key has sealed nothing");
    for zip in [input, &zipped(input)] {
        if let Ok(bundle) = Bundle::from_bytes(zip, &no_key) {
            assert!(bundle.produced.keys().all(|path| !path.split('/').any(|step| step == "..")));
            render_all(&Report::new(Question::Gate, vec![bundle.report]));
        }
        Artifact::open(zip).and_then(|artifact| artifact.report()).iter().for_each(render_all);
    }
}

/// Reads the input as a pull request comment: a user's command, or plangate's own comment with its history.
pub fn comment(input: &[u8]) {
    let comment = String::from_utf8_lossy(input);
    if let Some(Command::Approve(codes)) = Command::parse(&comment) {
        let first = comment.lines().find(|line| !line.trim().is_empty()).unwrap().to_lowercase();
        assert!(
            first.contains("/plangate")
                && codes.iter().all(|code| code.len() == 32 && first.contains(code))
        );
    }
    drop(markdown::history_in(&comment));
    markdown::stale_comment(Some(&comment), &comment);
    markdown::reply(1, Some(&comment), &comment);
}

fn checked_report(plan: &Plan) -> Result<Report> {
    let (secrets, plan_mode) = (Secrets::default(), PlanMode::default());
    let review = diff::compute(
        "stack",
        plan,
        plan_mode,
        &Redactor::new(&secrets, &[plan])?,
        diff::Diffs::Every,
    )?;
    let inputs = PolicyInputs {
        policy: &Policy::default(),
        other_names: Vec::new(),
        outside: Vec::new(),
        guarding_any_change: Vec::new(),
        checked: &Default::default(),
        today: jiff::civil::date(2026, 1, 1),
    };
    Ok(Report::new(Question::Gate, vec![policy::evaluate_policy(review, plan, plan_mode, inputs)?]))
}

fn render_all(report: &Report) {
    assert!(markdown::comment(report, None).unwrap().len() <= GITHUB_COMMENT_BYTES);
    render::text::render(report, true);
    render::sarif(report).unwrap();
    render::annotations::render(report);
}

/// A zip's checksums would stop nearly every mutation, so an input may also be names and contents
/// in turn, with `\f\f` between them.
fn zipped(input: &[u8]) -> Vec<u8> {
    let mut start = 0;
    let ends = memchr::memmem::find_iter(input, b"\x0c\x0c").chain([input.len()]);
    let parts: Vec<_> =
        ends.map(|end| &input[std::mem::replace(&mut start, end + 2)..end]).collect();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for member in parts.chunks_exact(2).filter(|member| member[0].len() < 1000) {
        if zip.start_file(String::from_utf8_lossy(member[0]), stored).is_ok() {
            zip.write_all(member[1]).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixture(path: &str) -> Vec<u8> {
        std::fs::read(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    #[test]
    fn no_target_panics_on_a_file_that_is_cut_short() {
        let zip = fixture("stored/v1/lanterns-5613ff65ecc4.bundle");
        let saved = Bundle::from_bytes(&zip, &Keys::parse("").unwrap()).unwrap().plan;
        let command = format!("/plangate approve {}", "ab".repeat(16)).into_bytes();
        let json = fixture("plans/mixed/tofu-1.11.5.json");
        for (target, input) in
            [(plan as fn(&[u8]), json), (saved_plan, saved), (bundle, zip), (comment, command)]
        {
            (0..=20).for_each(|part| target(&input[..input.len() * part / 20]));
        }
    }
}
