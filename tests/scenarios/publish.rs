//! The comment and the status for plans that a real engine makes.

use crate::on_both_engines;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::{LANTERNS, PLANGATE, Run, Sandbox, changed_lanterns, markdown};

on_both_engines!(one_comment_and_the_status_follow_each_push);

fn one_comment_and_the_status_follow_each_push(engine: &'static str) {
    let (sandbox, github) = (Sandbox::new(engine), GitHub::start());
    sandbox.apply("lanterns", LANTERNS);
    Job::for_push(&sandbox, &github).plangate("plan --publish").exits(0);
    assert_eq!(github.states(), ["pending", "success"]);
    assert!(github.own_comments().is_empty(), "there has never been anything to say");

    sandbox.write("lanterns/main.tf", changed_lanterns());
    let job = Job::for_push(&sandbox, &github);
    job.plangate("plan --publish").exits(3);
    let (comment, status) = (github.only_comment(), github.statuses().remove(1));
    assert!(
        comment.body.contains(
            "1 to add, 1 to change, **3 to destroy** (1 is a replacement) · state serial "
        )
    );
    assert_eq!(markdown::read(&comment.body).rows[0][..2], ["-/+", "terraform_data.gate"]);
    assert_eq!((status.context.as_str(), status.state.as_str()), ("plangate", "failure"));
    assert!(status.description.contains("3 to destroy"));
    assert!(
        status
            .target_url
            .unwrap()
            .ends_with(&format!("/actions/runs/{}", job.env["GITHUB_RUN_ID"]))
    );
    assert!(job.summary().contains("terraform_data.gate"));
    assert_eq!(
        ["verdict", "destroy", "replace"].map(|name| job.output(name)),
        ["needs-approval", "3", "1"]
    );

    sandbox.write("lanterns/main.tf", "broken");
    Job::for_push(&sandbox, &github).plangate("plan --publish").exits(1).says("lanterns/main.tf:1");
    assert_eq!(github.states(), ["pending", "error"]);
    assert!(github.only_comment().body.contains("lanterns/main.tf:1"));

    sandbox.write("lanterns/main.tf", format!("{LANTERNS}# A remark."));
    let earlier = github.requests("", "").len();
    Job::for_push(&sandbox, &github).plangate("plan --publish").exits(0);
    assert!(github.requests("", "").len() - earlier <= 8);
    assert_eq!(github.states(), ["pending", "success"]);
    assert_eq!(github.only_comment().id, comment.id);
    assert!(github.only_comment().body.contains("no changes"));
}

#[test]
fn a_missing_result_is_never_green() {
    let (sandbox, github) = (Sandbox::new("tofu"), GitHub::start());
    sandbox.configure("stacks: [{dir: dns}, {dir: mail}]");
    sandbox.merge();
    sandbox.write("dns/main.tf", LANTERNS);
    sandbox.write("mail/main.tf", LANTERNS);
    let job = Job::for_push(&sandbox, &github);
    job.plangate("publish --from ../out").exits(1).says("no report");
    job.plangate("plan dns --out ../out/dns").exits(0);
    job.plangate("publish --from ../out").exits(1).says("result is missing");
    assert_eq!(github.states(), ["error", "error"]);
    job.plangate("plan mail --out ../out/mail").exits(0);
    job.plangate("publish --from ../out").exits(0);
    job.plangate("publish --from ../out --failure upload-failed").exits(1).says("upload-failed");

    Job::for_push(&sandbox, &github)
        .plangate("publish --from ../out")
        .exits(1)
        .says("another commit or pull request");
    sandbox.write(
        "../verified/report.json",
        job.plangate("verify --from ../out/dns --format json").exits(0).stdout,
    );
    job.plangate("publish --from ../verified")
        .exits(1)
        .says("cannot be published on a pull request");
}

#[test]
fn one_stack_of_several_cannot_make_the_repository_green() {
    let (sandbox, github) = (Sandbox::new("tofu"), GitHub::start());
    sandbox.merge();
    sandbox.write("dns/main.tf", LANTERNS);
    sandbox.write("mail/main.tf", LANTERNS);
    let job = Job::for_push(&sandbox, &github);
    job.plangate("plan dns --publish").exits(1).says("result is missing");
    assert_eq!(github.states(), ["pending", "error"]);
    sandbox.plangate("plan").exits(0);
    job.plangate("publish").exits(1).says("not made for a pull request");
}

#[test]
fn with_a_read_only_token_the_result_is_in_the_summary_and_nothing_passes() {
    let (sandbox, github) = (Sandbox::new("tofu"), GitHub::start());
    sandbox.merge();
    sandbox.write("main.tf", LANTERNS);
    github.state().permissions = ["contents: read", "pull-requests: read", "statuses: read"].into();
    let job = Job::for_push(&sandbox, &github);
    job.plangate("publish --pending").exits(0);
    job.plangate("plan --publish").exits(1).says("statuses: write");
    assert!(job.summary().contains("7 to add") && github.states().is_empty());
    assert_eq!(job.output("verdict"), "error");
}

#[test]
fn a_full_disk_is_an_error_and_a_red_status() {
    let (sandbox, github) = (Sandbox::new("tofu"), GitHub::start());
    sandbox.have_origin();
    sandbox.write("lanterns/main.tf", LANTERNS);
    let job = Job::for_push(&sandbox, &github);
    let full = sandbox.outside("full").display().to_string();
    let with_full_disk = |command: &str| {
        let script = format!(
            "mkdir -p {full} && mount -t tmpfs -o size=4k none {full} && echo >{full}/filler && {command}"
        );
        let flags = if rustix::process::geteuid().is_root() { "-m" } else { "-rm" };
        let run =
            Run::of(sandbox.command("unshare").envs(&job.env).args([flags, "bash", "-c", &script]))
                .exits(1);
        assert!(run.all().to_lowercase().contains("no space left"), "{}", run.all());
    };
    for setting in [
        format!("TMPDIR={full}"),
        format!("GITHUB_STEP_SUMMARY={full}/summary"),
        format!("out={full}/out"),
    ] {
        with_full_disk(&format!(
            "export out=../out {setting}; {PLANGATE} plan --publish --out $out"
        ));
        assert_eq!(github.states().last().unwrap(), "error", "{setting}");
    }
    // A half-written workflow would be kept by the next `init`.
    with_full_disk(&format!(
        "ln -s $PWD/.git {full}; cd {full}; unset GITHUB_REPOSITORY; {PLANGATE} init || [ -n \"$(ls .github/workflows)\" ]"
    ));
}
