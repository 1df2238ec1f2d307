//! Snapshots of all that a user reads: each format of each fixture, statuses, help and workflows.
//! After a deliberate change, run the tests with `INSTA_UPDATE=always` and read the difference in git.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::job::Job;
use crate::support::review::Review;
use crate::support::{Run, Sandbox, plans, project};

fn fixture_names() -> Vec<String> {
    let entries = std::fs::read_dir(project("tests/fixtures/plans")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Both streams and the exit code, without the sandbox's path.
fn transcript(sandbox: &Sandbox, run: &Run) -> String {
    let home = sandbox.repo.parent().unwrap().to_str().unwrap();
    format!("{}{}[exit code {}]\n", run.stdout, run.stderr, run.code.unwrap()).replace(home, "~")
}

/// One snapshot for each format, with OpenTofu's plan of every fixture that has one.
fn snapshot_fixtures(format: &str, show: fn(&mut Run)) {
    let sandbox = Sandbox::without_engine();
    let sections = fixture_names().into_iter().map(|name| {
        let mut run = sandbox.check_file(plans::of(&name).last().unwrap(), format);
        show(&mut run);
        format!("===== {name}\n{}", transcript(&sandbox, &run))
    });
    assert_snapshot!(format, sections.collect::<Vec<_>>().join("\n"));
}

#[test]
fn terminal_text_of_every_fixture() {
    snapshot_fixtures("text", |_| {});
}

#[test]
fn comment_of_every_fixture() {
    snapshot_fixtures("markdown", |_| {});
}

#[test]
fn json_report_of_every_fixture() {
    // A change fits on one line, which keeps the snapshot short enough to read.
    snapshot_fixtures("json", |run| {
        run.stdout = run.json().to_string().replace("{\"action\"", "\n{\"action\"") + "\n";
    });
}

#[test]
fn statuses_of_every_fixture_and_of_an_approval() {
    let review = Review::under("");
    let job = Job::for_push(&review.sandbox, &review.github);
    let mut lines = Vec::new();
    let mut record = |step: &str| {
        let status = review.github.statuses().pop().unwrap();
        lines.push(format!("{step}: {}, {:?}", status.state, status.description));
    };
    job.plangate("publish --pending").exits(0);
    record("planning");
    for name in fixture_names() {
        let plan = std::fs::read(plans::of(&name).last().unwrap()).unwrap();
        job.publish(&serde_json::from_slice(&plan).unwrap());
        record(&name);
    }
    job.publish(&json!({}));
    record("a file that is no plan");
    review.push([plans::destroy("aws_db_instance.main")]).exits(3);
    record("a destroy");
    let (approval, _) = review.says("maintainer", &review.command());
    record("approved");
    review.delete(approval);
    record("the approval is deleted");
    assert_snapshot!("statuses", lines.join("\n"));
}

#[test]
fn help_of_every_command() {
    let sandbox = Sandbox::without_engine();
    let overview = sandbox.plangate("--help").exits(0).stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let pages = commands.filter_map(|line| line.split_whitespace().next()).map(|command| {
        format!("===== {command}\n{}", sandbox.plangate(&format!("help {command}")).exits(0).stdout)
    });
    assert_snapshot!("help", format!("{overview}{}", pages.collect::<String>()));
}

#[test]
fn files_and_advice_of_init() {
    const AWS_STACK: &str = "terraform {\n backend \"s3\" {}\n}\nprovider \"aws\" {}";
    for (name, flags) in [("init", "--solo"), ("init_matrix", "--matrix")] {
        let sandbox = Sandbox::without_engine();
        sandbox.write("app/main.tf", AWS_STACK);
        sandbox.write(".opentofu-version", "1.11.5");
        let run = sandbox.plangate(&format!("init --action acme/plangate@main {flags}")).exits(0);
        let written = run.stdout.lines().filter_map(|line| line.strip_prefix("wrote "));
        let files: String =
            written.map(|path| format!("===== {path}\n{}", sandbox.read(path))).collect();
        assert_snapshot!(name, transcript(&sandbox, &run) + &files);
    }
}
