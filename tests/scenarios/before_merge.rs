//! Applying a pull request before its merge.

mod conditions;
mod dependents;
mod locks;
mod workflows;

use crate::on_both_engines;
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, assert_contains};

on_both_engines!(the_status_turns_green_by_the_apply_and_the_merge_has_nothing_left_to_do);

pub const BEFORE_MERGE: &str = "apply: {when: before-merge}";

/// A resource whose apply adds its name to the file `applied`, and fails while `broken` exists.
pub fn logged(name: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\n provisioner \"local-exec\" {{ command = \"test ! -e $HOME/broken && echo {name} >>$HOME/applied\" }}\n}}\n"
    )
}

pub fn pipeline(engine: &'static str, more_config: &str) -> Pipeline {
    let pipeline = Pipeline::new(engine, &format!("{BEFORE_MERGE}\n{more_config}"), &adds("old"));
    pipeline.sandbox.write("../applied", "");
    pipeline
}

pub fn applied(pipeline: &Pipeline) -> String {
    Vec::from_iter(pipeline.sandbox.read("../applied").split_whitespace()).join(" ")
}

/// Opens a pull request that adds this resource to `app`, and has it reviewed.
pub fn open_reviewed(pipeline: &Pipeline, number: u64, name: &str) {
    pipeline.open(number, &[(&format!("app/{name}.tf"), &logged(name))]).exits(0);
    pipeline.review(number, "maintainer");
}

#[track_caller]
pub fn assert_status(pipeline: &Pipeline, number: u64, start: &str) {
    let status = pipeline.status_of(number);
    assert!(status.starts_with(start), "{status}\n{}", pipeline.comment(number, "plangate"));
}

fn the_status_turns_green_by_the_apply_and_the_merge_has_nothing_left_to_do(engine: &'static str) {
    let pipeline = pipeline(engine, "");
    pipeline.open(1, &[("app/main.tf", &logged("new"))]).exits(3);
    pipeline.approve(1);
    assert_status(&pipeline, 1, "pending: Ready to apply: 1 to add");
    assert_contains(&pipeline.comment(1, "plangate"), &["ready to apply", "\n/plangate apply\n"]);
    pipeline.review(1, "maintainer");

    let event = pipeline.says(1, "author", "/plangate apply");
    let (job, checkout) = pipeline.job("issue_comment", &event);
    Run::of(job.command("apply --pr").current_dir(&checkout)).exits(0);
    assert_eq!(
        pipeline.sandbox.read(checkout.join("app/main.tf")),
        adds("old"),
        "the default branch is back"
    );
    assert_eq!(applied(&pipeline), "new");
    assert_status(&pipeline, 1, "success: Approved by maintainer, and applied");
    assert_contains(
        &pipeline.comment(1, "plangate"),
        &["plangate: applied", "Merge the pull request"],
    );
    pipeline.night().exits(0);
    assert_status(&pipeline, 1, "success");
    pipeline.sandbox.plangate("status").exits(0).says("pull request 1 holds the lock");

    let (state, merge) = (pipeline.state(), pipeline.merge(1, Merge::Squash));
    pipeline.apply(&merge).exits(0).says("already applied");
    assert_eq!((pipeline.state(), applied(&pipeline)), (state, "new".to_owned()));
    let status = pipeline.sandbox.plangate("status --format json").json()["stacks"][0].take();
    assert_eq!([&status["standing"], &status["live"]["commit"]], [&"live".into(), &merge["after"]]);
    assert!(status["lock"].is_null());
}

#[test]
fn an_impatient_author_gets_no_unreviewed_code_applied() {
    let pipeline = pipeline("tofu", "");
    open_reviewed(&pipeline, 1, "reviewed");
    let first = pipeline.says(1, "author", "/plangate apply");
    let job = |event| pipeline.action("issue_comment", event, &[("command", "apply")]);
    let reviewed = pipeline.head(1);

    // The push comes while the job of the command is still queued.
    pipeline.commit(1, &[("app/more.tf", &logged("sneaked"))]);
    job(&first).exits(1).says("has no plan yet");
    pipeline.plan_again(1).exits(0);
    job(&first).exits(1).says("published after this command");
    pipeline
        .order(1, "/plangate apply")
        .exits(1)
        .says("no approving review is for the latest commit");
    let head = pipeline.head(1);
    pipeline.github.state().reviews[0].commit = head;
    pipeline
        .order(1, "/plangate apply")
        .exits(1)
        .says("no approving review is for the latest commit");
    assert_eq!(applied(&pipeline), "");

    pipeline.github.push(1, &reviewed);
    pipeline.github.state().add_event(1, "head_ref_force_pushed");
    pipeline.plan_again(1).exits(0);
    pipeline.review(1, "maintainer");
    let second = pipeline.says(1, "author", "/plangate apply");
    std::thread::scope(|scope| {
        scope.spawn(|| job(&second));
        pipeline.order(1, "/plangate apply");
    });
    job(&second).exits(0);
    assert_contains(&pipeline.reply_to(&second), &["Nothing is left to apply"]);
    assert_status(&pipeline, 1, "success");

    pipeline.open(1, &[("app/more.tf", &logged("sneaked"))]).exits(0);
    assert_status(&pipeline, 1, "pending");
    job(&second).exits(1).says("published after this command");
    pipeline.review(1, "maintainer");
    job(&second).exits(1).says("published after this command");
    assert_eq!(applied(&pipeline), "reviewed");
}

#[test]
fn a_failed_apply_keeps_the_lock_and_is_fixed_in_the_same_pull_request() {
    let pipeline = pipeline("tofu", "policy: {defaults: {replace: warn}}");
    open_reviewed(&pipeline, 1, "new");
    let broken = pipeline.sandbox.write("../broken", "");
    pipeline.order(1, "/plangate apply").exits(6).says("/plangate plan");
    assert_status(&pipeline, 1, "failure: Stale plan: The apply of this plan failed");
    pipeline.order(1, "/plangate apply").exits(1).says("is stale. Comment `/plangate plan`");
    pipeline.open(2, &[("app/other.tf", &adds("other"))]).exits(3);
    assert_status(&pipeline, 2, "failure: Locked by pull request 1");

    std::fs::remove_file(broken).unwrap();
    pipeline.replan(1, "/plangate plan").exits(0);
    pipeline.order(1, "/plangate apply").exits(0);
    assert_eq!(applied(&pipeline), "new");
    assert_status(&pipeline, 1, "success: Applied");
}

#[test]
fn environments_are_applied_by_name_and_in_order_and_all_are_locked_from_the_start() {
    let pipeline = pipeline("tofu", "");
    pipeline.add_stack("dev", "");
    pipeline.add_stack("prod", "");
    pipeline.sandbox.configure(format!("{BEFORE_MERGE}\nenvironments: {{test: {{stacks: [dev]}}, live: {{stacks: [prod], after: [test]}}}}"));
    pipeline.github.state().main = pipeline.sandbox.merge();
    pipeline
        .open(1, &[("dev/main.tf", &logged("dev")), ("prod/main.tf", &logged("prod"))])
        .exits(0);
    assert_contains(&pipeline.comment(1, "plangate"), &["**`/plangate apply` applies**"]);
    pipeline.review(1, "maintainer");
    pipeline
        .order(1, "/plangate apply live")
        .exits(1)
        .says("`prod` comes after `dev`, which is not applied yet");
    pipeline
        .order(1, "/plangate apply -p app")
        .exits(1)
        .says("a plan for none of the named stacks");
    pipeline
        .order(1, "/plangate apply -d dev -w blue")
        .exits(1)
        .says("no stack fits `-d dev` and `-w blue`");
    pipeline.order(1, "/plangate apply -d ./dev/").exits(0);
    assert_status(&pipeline, 1, "pending");
    pipeline.open(2, &[("prod/other.tf", &adds("a"))]).exits(3);
    assert_contains(&pipeline.comment(2, "plangate"), &["holds the lock on `prod`"]);

    pipeline.replan(1, "/plangate plan -p prod").exits(0);
    pipeline.order(1, "/plangate apply live").exits(0);
    assert_eq!(applied(&pipeline), "dev prod");
    assert_status(&pipeline, 1, "success");
    pipeline.apply(&pipeline.merge(1, Merge::Commit)).exits(0).says("already applied");
    pipeline.night().exits(0);
}

#[test]
fn a_change_to_how_a_stack_is_run_is_applied_by_its_merge() {
    let config =
        |size| format!("{BEFORE_MERGE}\nstacks: [{{dir: app, env: {{TF_VAR_size: {size}}}}}]");
    let code = "variable \"size\" { default = \"small\" }\nresource \"terraform_data\" \"a\" { input = var.size }";
    let pipeline = Pipeline::new("tofu", &config("small"), code);
    pipeline.open(1, &[(".plangate.yml", &config("large"))]).exits(3);
    pipeline.approve(1);
    assert_status(&pipeline, 1, "success");
    assert_contains(&pipeline.comment(1, "plangate"), &["its plans are applied after the merge"]);
    pipeline.open(1, &[("app/more.tf", &adds("more"))]).exits(3);
    assert_status(&pipeline, 1, "failure");
    pipeline.approve(1);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    assert!(pipeline.state().contains("large"));
}

#[test]
fn a_rename_gets_no_other_login_before_the_merge_and_an_applied_pull_request_gets_none_at_all() {
    let config =
        |more| format!("{BEFORE_MERGE}\nstacks: [{{dir: app, {more}env: {{AWS_PROFILE: admin}}}}]");
    let pipeline = pipeline("tofu", "stacks: [{dir: app}]");
    pipeline.open(2, &[(".plangate.yml", &config("name: other, ")), ("app/a.tf", &logged("a"))]);
    pipeline.approve(2);
    pipeline.review(2, "maintainer");
    pipeline.order(2, "/plangate apply").exits(1).says("only the default branch may decide");

    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline.open(1, &[(".plangate.yml", &config(""))]).exits(1).says("Move that edit");
}

#[test]
fn an_apply_that_another_has_undone_does_not_pass_for_applied_at_the_merge() {
    let pipeline = pipeline("tofu", "");
    open_reviewed(&pipeline, 1, "first");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline.order(1, "/plangate unlock").exits(0);
    pipeline.open(2, &[("app/second.tf", &logged("second"))]).exits(3);
    pipeline.approve(2);
    pipeline.review(2, "maintainer");
    pipeline.order(2, "/plangate apply").exits(0);
    assert_status(&pipeline, 1, "failure");
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(1).says("another apply has undone it");
    pipeline.apply(&pipeline.merge(2, Merge::Squash));
    pipeline.sandbox.plangate("status").says("app  behind");
}

#[test]
fn a_merge_that_bypasses_the_status_is_applied_afterwards_whatever_the_record_says() {
    let pipeline = pipeline("tofu", "");
    let state = pipeline.state();
    open_reviewed(&pipeline, 1, "new");
    pipeline.order(1, "/plangate apply").exits(0);
    pipeline.sandbox.write("../state", state);
    pipeline
        .apply(&pipeline.merge(1, Merge::Squash))
        .exits(1)
        .says("a fresh plan still has its changes");

    let pipeline = self::pipeline("tofu", "");
    pipeline.open(1, &[("app/new.tf", &logged("new"))]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    assert_eq!(applied(&pipeline), "new");
}

#[test]
fn help_says_what_each_person_can_do_now() {
    let pipeline = pipeline("tofu", "");
    pipeline.open(1, &[("app/main.tf", &logged("new"))]).exits(3);
    let usable = |login| {
        let help = pipeline.command(1, login, "/plangate help").1;
        assert_eq!(help.matches("| `/plangate").count(), 8, "{help}");
        let rows = help.lines().filter(|line| line.contains("✅"));
        rows.map(|row| row.split(['`', ' ']).nth(3).unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(usable("reader"), "help");
    assert_eq!(usable("maintainer"), "approve plan plan plan help");
    assert_eq!(usable("author"), "plan plan plan help");
    pipeline.approve(1);
    pipeline.review(1, "maintainer");
    assert_eq!(usable("author"), "plan plan plan apply help");
    pipeline.order(1, "/plangate apply").exits(0);
    assert_eq!(usable("author"), "plan plan plan unlock help");
}
