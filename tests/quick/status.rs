//! `plangate status`, on a stored record of format 1 and on records that cannot be used.

use crate::support::{Sandbox, project};

/// Fixed times make the commits' ids the same on every run.
fn repository() -> Sandbox {
    let mut sandbox = Sandbox::without_engine();
    for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        sandbox.set(name, "2026-01-01T00:00:00Z");
    }
    for dir in ["app", "db", "dns", "net", "new"] {
        let backend =
            format!("terraform {{\n backend \"s3\" {{\n bucket = \"b\"\n key = \"{dir}\"\n }}\n}}");
        sandbox.write(format!("{dir}/main.tf"), backend);
    }
    sandbox.merge();
    for dir in ["db", "dns", "net"] {
        sandbox.write(format!("{dir}/more.tf"), "");
    }
    sandbox.git(&["add", "--all"]);
    sandbox.git(&["commit", "--quiet", "--message", "Add more (#8)"]);
    sandbox.push("HEAD:refs/heads/main");
    sandbox
}

/// Pushes the stored sample as the record, after `edit` has changed its directory.
fn push_record(sandbox: &Sandbox, edit: impl Fn(&Sandbox)) {
    sandbox.copy("tests/fixtures/stored/v1-record/files", "../record");
    edit(sandbox);
    let git = |arguments: &[&str]| sandbox.git(&[&["-C", "../record"], arguments].concat());
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&[
        "commit",
        "--quiet",
        "--file",
        project("tests/fixtures/stored/v1-record/message").to_str().unwrap(),
    ]);
    git(&["push", "--quiet", "../origin.git", "HEAD:refs/plangate/record"]);
}

#[test]
fn a_version_1_record_is_shown_in_every_format() {
    let sandbox = repository();
    sandbox.plangate("status").exits(0).says("app  no record").says("has no record yet");
    push_record(&sandbox, |_| {});
    let shown =
        |format| sandbox.plangate(&format!("status --history --format {format}")).exits(0).stdout;
    insta::assert_snapshot!("status", ["text", "markdown", "json"].map(shown).join("\n=====\n"));
    assert_eq!(sandbox.plangate("status --stack db --format json").stack_names(), ["db"]);
    sandbox.plangate("status --stack dsn").exits(1).complains("Did you mean `dns`?");
    assert_eq!(sandbox.git(&["rev-parse", "--is-shallow-repository"]), "false");
}

#[test]
fn a_version_1_entry_keeps_its_lock_and_its_apply_before_the_merge() {
    let (sandbox, sample) =
        (repository(), project("tests/fixtures/stored/v1-record/locked-entry.json"));
    let stored = std::fs::read_to_string(sample).unwrap();
    push_record(&sandbox, |sandbox| {
        sandbox.write("../record/stacks/623c60e9bc5936ce6a94f03f454614b3.json", &stored);
    });
    let stored: serde_json::Value = serde_json::from_str(&stored).unwrap();
    let shown = sandbox.plangate("status --stack app --format json").json()["stacks"][0].take();
    assert_eq!(shown["standing"], "locked");
    assert_eq!([&shown["lock"], &shown["last_attempt"]], [&stored["lock"], &stored["attempts"][1]]);
    sandbox.git(&["config", "user.name", "On Call"]);
    sandbox.plangate("unlock --pr 9").exits(0).says("Unlocked `app`");
    sandbox.plangate("status --stack app").says("has changes that were never merged");
}

#[test]
fn a_record_that_cannot_be_used_says_why_and_what_to_do() {
    let entry = "../record/stacks/00000000000000000000000000000000.json";
    let option = r#"{"stack": "a", "workspace": "", "state": {"serial": 1, "lineage": ""}, "attempts": [{"id": "", "outcome": "applied", "commit": "--help", "time": "2026-01-01T00:00:00Z"}]}"#;
    for (path, text, message) in [
        (
            "../record/record.json",
            r#"{"version": 2}"#,
            "has format 2, which needs a newer plangate",
        ),
        ("../record/record.json", "", "it has no valid `record.json`"),
        ("../record/notes.txt", "", "it has the file `notes.txt`, which does not belong there"),
        (entry, "{\"stack\": ", "git push origin --delete refs/plangate/record"),
        (entry, option, "00.json` is not valid"),
    ] {
        let sandbox = repository();
        push_record(&sandbox, |sandbox| drop(sandbox.write(path, text)));
        sandbox.plangate("status").exits(1).complains(message);
    }
    let sandbox = repository();
    std::fs::remove_dir_all(sandbox.outside("origin.git")).unwrap();
    sandbox.plangate("status").exits(1).complains("Check that git can reach `origin`");
}
