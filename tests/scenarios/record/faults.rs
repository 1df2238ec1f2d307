//! The record under racing jobs, failing reads and writes, and damage.

use super::{backend, runs, status, with_record};
use crate::before_merge;
use crate::support::Run;
use crate::support::hcl::adds;
use crate::support::pipeline::{Merge, Pipeline};

const RECORD: &str = "refs/plangate/record";

#[test]
fn twenty_jobs_that_write_at_once_lose_no_entry() {
    let pipeline = Pipeline::new("tofu", "", "");
    // Each engine waits for all the others, so that the jobs record their results at the same moment.
    let meet = |dir: &str| {
        format!(
            "touch $HOME/met/{dir}; until test $(ls $HOME/met | wc -l) = 20; do sleep 0.2; done"
        )
    };
    let dirs: Vec<_> = (0..20).map(|number| format!("s{number:02}")).collect();
    let code = |dir: &String| {
        (
            format!("{dir}/main.tf"),
            format!("{}\n{}", backend(&pipeline, &format!("{dir}.state")), runs("a", &meet(dir))),
        )
    };
    let files: Vec<_> = dirs.iter().map(code).collect();
    std::fs::create_dir(pipeline.sandbox.outside("met")).unwrap();
    pipeline.open(1, &Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)))).exits(0);
    let push = pipeline.merge(1, Merge::Squash);
    let jobs: Vec<_> = dirs.iter().map(|dir| (dir, pipeline.job("push", &push))).collect();
    let start = |(dir, (job, checkout)): &(_, (crate::support::job::Job, _))| {
        job.command(&format!("apply --pr --stack {dir}")).current_dir(checkout).spawn().unwrap()
    };
    for job in jobs.iter().map(start).collect::<Vec<_>>() {
        Run::from(job.wait_with_output().unwrap()).exits(0);
    }
    let overview = status(&pipeline, "--history --format json").json();
    let standings = crate::support::fields(&overview["stacks"], &["standing"]);
    assert_eq!(standings.iter().filter(|standing| *standing == "live").count(), 20);
    assert_eq!(overview["history"].as_array().unwrap().len(), 40);
}

#[test]
fn a_job_that_cannot_write_the_record_touches_nothing_and_names_the_line_to_add() {
    let pipeline = Pipeline::new("tofu", "", "");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    let (push, state) = (pipeline.merge(1, Merge::Squash), pipeline.state());
    pipeline.sandbox.refuse_writes_to_the_record(true);
    pipeline.apply(&push).exits(1).says("needs `contents: write`");
    assert_eq!(pipeline.state(), state);
    assert!(
        pipeline
            .status(push["after"].as_str().unwrap(), "plangate/apply/app")
            .starts_with("failure")
    );
    pipeline.sandbox.refuse_writes_to_the_record(false);
    pipeline.apply(&push).exits(0).says("plangate: applied");
}

/// Makes git's commands on the record fail from the one with the number `first`, `times` times. With
/// `is_done`, the command takes effect and only its reply is lost.
fn break_git(pipeline: &Pipeline, first: usize, times: usize, is_done: bool) {
    let body = format!(
        "case \"$*\" in *{RECORD}*) ;; *) exec /usr/bin/git \"$@\" ;; esac
        echo >> $HOME/calls; n=$(wc -l < $HOME/calls)
        [ $n -ge {first} -a $n -lt {} ] || exec /usr/bin/git \"$@\"
        {}; echo 'the connection was lost' >&2; exit 128",
        first + times,
        if is_done { "/usr/bin/git \"$@\"" } else { ":" }
    );
    pipeline.sandbox.script("bin/git", &body);
    pipeline.sandbox.write("../calls", "");
}

#[test]
fn each_read_and_write_of_the_record_fails_in_turn() {
    let pipeline = with_record("tofu", "apply: {}");
    let sandbox = &pipeline.sandbox;
    pipeline.open(1, &[("app/1.tf", &runs("one", "echo applied >> $HOME/applies"))]).exits(0);
    let (push, state) = (pipeline.merge(1, Merge::Squash), pipeline.state());
    let record = sandbox.git_in_origin(&["rev-parse", RECORD]);
    let apply = |first, times, is_done| {
        break_git(&pipeline, first, times, is_done);
        let run = pipeline.run("push", &push, "apply --pr");
        let calls = sandbox.read("../calls").lines().count();
        std::fs::remove_file(sandbox.outside("bin/git")).unwrap();
        (run, sandbox.read("../applies").lines().count(), calls)
    };
    let rewind = || {
        sandbox.git_in_origin(&["update-ref", RECORD, &record]);
        sandbox.write_all(&[("../state", &state), ("../applies", "")]);
    };
    rewind();
    let (.., calls) = apply(0, 0, false);
    assert!(calls >= 3, "one read and two writes");
    for (first, is_done) in (1..=calls).flat_map(|first| [(first, false), (first, true)]) {
        rewind();
        let (run, applies, _) = apply(first, 1, is_done);
        assert_eq!((run.code, applies), (Some(0), 1), "call {first}: {}", run.all());
        status(&pipeline, "").says("app  live").says("(pull request 1)");

        rewind();
        let (run, applies, _) = apply(first, 1000, is_done);
        run.exits(1).says("the record");
        let (again, applies_in_all, _) = apply(0, 0, false);
        assert!(applies <= applies_in_all && applies_in_all <= 1, "call {first}");
        assert!(again.code != Some(0) || applies_in_all == 1, "call {first}: {}", again.all());
    }
}

#[test]
fn nothing_is_applied_before_the_merge_without_its_lock_whichever_use_of_the_record_fails() {
    let pipeline = before_merge::pipeline("tofu", "");
    let sandbox = &pipeline.sandbox;
    before_merge::open_reviewed(&pipeline, 1, "new");
    let event = pipeline.says(1, "author", "/plangate apply");
    let (state, statuses) = (pipeline.state(), pipeline.github.state().statuses.clone());
    let apply = |first, times, is_done| {
        sandbox.git_in_origin(&["update-ref", "-d", RECORD]);
        sandbox.write_all(&[("../state", &state), ("../applied", "")]);
        pipeline.github.state().statuses = statuses.clone();
        break_git(&pipeline, first, times, is_done);
        let run = pipeline.run("issue_comment", &event, "apply --pr");
        std::fs::remove_file(sandbox.outside("bin/git")).unwrap();
        let is_applied = before_merge::applied(&pipeline) == "new";
        assert!(is_applied || !pipeline.status_of(1).starts_with("success"), "call {first}");
        if is_applied {
            status(&pipeline, "").says("pull request 1 holds the lock");
        }
        (run.code, is_applied)
    };
    apply(0, 0, false);
    let calls = sandbox.read("../calls").lines().count();
    assert!(calls >= 3, "one read and two writes");
    for (first, is_done) in (1..=calls).flat_map(|first| [(first, false), (first, true)]) {
        assert_eq!(apply(first, 1, is_done), (Some(0), true), "call {first}");
        assert_eq!(apply(first, 1000, is_done).0, Some(1), "call {first}");
    }
}

#[test]
fn a_plan_or_a_drift_check_that_cannot_read_the_record_does_not_pass() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.commit(1, &[("app/1.tf", &adds("one"))]);
    pipeline.merge(1, Merge::Squash);
    pipeline.commit(2, &[("app/2.tf", &adds("two"))]);
    // The record is read at the start, and again to confirm an alarm.
    for first in [1, 2] {
        for run in [&(|| pipeline.plan_again(2)) as &dyn Fn() -> Run, &|| pipeline.night()] {
            break_git(&pipeline, first, 1000, false);
            run().exits(1).says("cannot read the record");
        }
        assert!(pipeline.status_of(2).starts_with("error"));
    }
    break_git(&pipeline, 1, 1, false);
    pipeline.plan_again(2).exits(3).says("[unapplied-changes]");
}

#[test]
fn a_damaged_record_stops_every_job_until_it_is_rebuilt() {
    let pipeline = with_record("tofu", "apply: {}");
    pipeline.open(1, &[("app/1.tf", &adds("one"))]).exits(0);
    let push = pipeline.merge(1, Merge::Squash);
    pipeline.sandbox.push(&format!("HEAD:{RECORD}"));
    let rebuild = format!("git push origin --delete {RECORD}");
    pipeline.apply(&push).exits(1).says("is damaged").says(&rebuild);
    pipeline.open(2, &[("app/2.tf", &adds("two"))]).exits(1).says(&rebuild);
    pipeline.night().exits(1).says(&rebuild);
    pipeline.sandbox.git(&rebuild.split(' ').skip(1).collect::<Vec<_>>());
    pipeline.apply(&push).exits(0).says("someone has deleted it");
}
