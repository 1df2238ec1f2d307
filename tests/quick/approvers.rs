//! Who must approve what.

use serde_json::json;

use crate::support::job::Job;
use crate::support::plans::{self, create, destroy};
use crate::support::review::Review;
use crate::support::{Run, Sandbox, assert_contains};

const DBA: &str = "approval: {from: [dba]}";

/// The default branch has these files, and the root modules `db` and `web`.
fn with_files(files: &[(&str, &str)]) -> Review {
    let review = Review::under("");
    review.sandbox.write_all(&[("db/main.tf", ""), ("web/main.tf", "")]);
    review.sandbox.write_all(files);
    review.sandbox.merge();
    review
}

/// Publishes a plan of the stack in `dir` that destroys something.
fn destroy_in(review: &Review, dir: &str) -> Run {
    review.sandbox.write(format!("{dir}/main.tf"), "# edited");
    let job = Job::for_push(&review.sandbox, &review.github);
    let report = job.add_report(dir, &plans::with([destroy("cache.a")])).into_bytes();
    review.github.upload(job.run(), "plangate-report", &[("report.json".to_owned(), report)]);
    job.publish_reports()
}

#[test]
fn an_approval_on_a_rule_a_stack_or_an_environment_waits_for_its_own_people() {
    for (config, asked_by) in [
        (
            format!("policy: {{rules: [{{id: data, effect: approve, types: [cache], {DBA}}}]}}"),
            "the rule `data`",
        ),
        (format!("policy: {{defaults: {{destroy: {{{DBA}}}}}}}"), "the rule `destroy`"),
        (
            format!(
                "policy: {{limits: [{{id: few, count: destroy, max: 0, effect: approve, {DBA}}}]}}"
            ),
            "the rule `few`",
        ),
        (format!("stacks: [{{dir: db, {DBA}}}, {{dir: web}}]"), "the stack `db`"),
        (format!("environments: {{prod: {{stacks: [db], {DBA}}}}}"), "the environment `prod`"),
    ] {
        let review = with_files(&[(".plangate.yml", &config)]);
        let needed = format!("1 approval from `dba`, for {asked_by}");
        destroy_in(&review, "db").exits(3).says(&needed);
        review.says("maintainer", &review.command()).1.exits(3);
        assert_contains(&review.github.own_comments()[0].body, &[&needed, "Approved so far by"]);
        assert_eq!(review.state(), "failure", "{config}");
        review.says("dba", &review.command()).1.exits(0);
        assert!(!review.github.only_comment_with("Still needed"));
    }
}

#[test]
fn the_top_level_approval_holds_too_and_another_stack_needs_only_that() {
    let config = format!("approval: {{from: [admin]}}\nstacks: [{{dir: db, {DBA}}}, {{dir: web}}]");
    let review = with_files(&[(".plangate.yml", &config)]);
    destroy_in(&review, "db").exits(3);
    review.refuses("maintainer", &review.command(), "Here that is `admin`; `dba`.");
    review.says("dba", &review.command()).1.exits(3);
    assert!(review.github.only_comment_with("1 approval from `admin`"));
    review.says("admin", &review.command()).1.exits(0);

    let review = with_files(&[(".plangate.yml", &config)]);
    destroy_in(&review, "web").exits(3).never_says("`dba`");
    review.says("admin", &review.command()).1.exits(0);
}

#[test]
fn a_pull_request_cannot_take_a_stack_away_from_its_approvers() {
    let listed = |db: &str| {
        format!(
            "stacks: [{{dir: web}}, {{dir: db, {db}}}]\nenvironments: {{dev: {{}}, prod: {{{DBA}}}}}"
        )
    };
    for (before, after) in [
        ("environment: prod", "environment: dev"),
        ("environment: prod", "name: other, environment: dev"),
        (DBA, "destroy: false"),
        (DBA, "name: other"),
        (DBA, "approval: {from: [maintainer]}"),
    ] {
        let review = with_files(&[(".plangate.yml", &listed(before))]);
        review.sandbox.configure(listed(after));
        destroy_in(&review, "db").exits(3).says("1 approval from `dba`");
        review.says("maintainer", &review.command());
        assert_eq!(review.state(), "failure", "{before} to {after}");
    }
}

#[test]
fn a_change_to_the_gate_can_have_its_own_approvers() {
    let review = Review::under(&format!("policy: {{defaults: {{policy-change: {{{DBA}}}}}}}"));
    review.sandbox.configure("");
    review.push([]).exits(3).says("1 approval from `dba`, for the rule `policy-change`");
}

#[test]
fn code_owners_are_those_of_the_default_branch_and_need_write_access() {
    let files = [
        (".plangate.yml", "approval: {from: [codeowners]}"),
        ("CODEOWNERS", "* @maintainer"),
        (".github/CODEOWNERS", "\u{feff}/db/ @reader @acme/dba\r\n"),
    ];
    let review = with_files(&files);
    review.github.state().teams.insert(("acme/dba".to_owned(), "dba".to_owned()), "active");
    review.sandbox.write(".github/CODEOWNERS", "* @maintainer");
    destroy_in(&review, "db")
        .exits(3)
        .says("from `reader` or `@acme/dba`")
        .says("changes `.github/CODEOWNERS`");
    review.refuses("maintainer", &review.command(), "Only the users and teams");
    review.refuses("reader", &review.command(), "Only the users and teams");
    review.refuses("dba", &review.command(), "cannot see your membership");
    review.github.state().permissions.insert("members: read");
    review.says("dba", &review.command()).1.exits(0);

    let review = with_files(&files);
    destroy_in(&review, "web")
        .exits(3)
        .says("CODEOWNERS on the default branch names no user or team");
    review.refuses("admin", &review.command(), "names no user or team");
}

#[test]
fn the_owner_of_one_stack_cannot_approve_a_change_to_the_gate() {
    let review = with_files(&[
        (".plangate.yml", "approval: {from: [codeowners]}"),
        ("CODEOWNERS", "* @admin\n/web/ @maintainer"),
    ]);
    review.sandbox.write("CODEOWNERS", "* @author");
    destroy_in(&review, "web").says("1 approval from `admin`, for the change to the gate");
    review.says("maintainer", &review.command()).1.exits(3);
    review.says("admin", &review.command()).1.exits(0);
}

#[test]
fn a_stack_that_is_moved_needs_the_owners_of_its_former_directory() {
    let owners = "approval: {from: [codeowners]}";
    for more in [owners.to_owned(), format!("environments: {{prod: {{stacks: [db], {owners}}}}}")] {
        let config =
            |dir: &str| format!("stacks: [{{dir: web}}, {{dir: {dir}, name: db}}]\n{more}");
        let review = with_files(&[
            (".plangate.yml", &config("db")),
            ("CODEOWNERS", "* @maintainer\n/db/ @admin"),
        ]);
        review.sandbox.git(&["mv", "db", "data"]);
        review.sandbox.configure(config("data"));
        destroy_in(&review, "data").says("1 approval from `admin`, for the removed stack `db`");
        review.says("maintainer", &review.command()).1.exits(3);
        review.says("admin", &review.command()).1.exits(0);
    }
}

#[test]
fn a_new_stack_gets_the_approvers_of_a_pattern_even_with_an_entry_of_its_own() {
    let config =
        |more: &str| format!("stacks: [{{dir: web}}, {{dir: db}}, {{dir: 'prod/*', {DBA}}}{more}]");
    for own_entry in ["", ", {dir: prod/new}"] {
        let review = with_files(&[(".plangate.yml", &config("")), ("prod/a/main.tf", "")]);
        review.sandbox.configure(config(own_entry));
        let run =
            destroy_in(&review, "prod/new").says("1 approval from `dba`, for the stack `prod/new`");
        assert_eq!(run.stdout.contains("without the `approval`"), !own_entry.is_empty());
    }
}

#[test]
fn a_rule_can_name_an_environment_and_the_comment_warns_of_a_name_that_fits_nothing() {
    let config = format!(
        "environments: {{prod: {{stacks: [db]}}}}
policy: {{rules: [{{id: data, effect: approve, stacks: [prod], {DBA}}}]}}
checks: [{{id: scan, run: [missing], stacks: [porduction]}}]"
    );
    let review = with_files(&[(".plangate.yml", &config)]);
    destroy_in(&review, "db").says("1 approval from `dba`, for the rule `data`");
    review.says("maintainer", &review.command()).1.exits(3);
    let comment = &review.github.own_comments()[0].body;
    assert_eq!(comment.matches("matches no stack").count(), 1, "{comment}");
    assert_contains(comment, &["The check `scan` names `porduction`"]);
}

#[test]
fn a_stack_stays_under_a_rule_for_its_former_environment_or_directory() {
    for (selector, dir, environment) in [("prod", "db", "dev"), ("db", "data", "prod")] {
        let config = |dir: &str, environment: &str| {
            format!(
                "stacks: [{{dir: web}}, {{name: main, dir: {dir}, environment: {environment}}}]
policy: {{rules: [{{id: keep, effect: deny, actions: [destroy], stacks: [{selector}]}}]}}"
            )
        };
        let review = with_files(&[(".plangate.yml", &config("db", "prod"))]);
        std::fs::rename(review.sandbox.repo.join("db"), review.sandbox.repo.join(dir)).unwrap();
        review.sandbox.configure(config(dir, environment));
        destroy_in(&review, dir).exits(3).says("denied [keep]");
    }
}

#[test]
fn an_environment_can_ask_for_approval_of_any_change() {
    let review = Review::under(
        "stacks: [{dir: ., environment: prod}]\nenvironments: {prod: {approval: {any-change: true, count: 2}}}",
    );
    let adds = |size: u8| [create("cache.a", json!({"size": size}))];
    review.push([]).exits(0);
    review.push(adds(1)).exits(3).says("Any change in the environment `prod` needs approval.");
    review.says("maintainer", &review.command());
    assert!(review.github.only_comment_with("1 more approval from anyone with write access"));
    review.says("admin", &review.command()).1.exits(0);
    review.push(adds(1)).exits(0);
    review.push(adds(2)).exits(3);
}

#[test]
fn a_mistake_in_an_approval_is_named() {
    for (config, message) in [
        (
            "policy: {rules: [{id: a, effect: warn, approval: {count: 2}}]}",
            "line 1, column 23: `a` has an `approval`, so it needs `effect: approve`",
        ),
        (
            "policy: {defaults: {downtime: {approval: {count: 2}}}}",
            "`downtime` has an `approval`, so it needs `effect: approve`",
        ),
        ("policy: {defaults: {destroy: {aproval: {}}}}", "Did you mean `approval`?"),
        ("policy: {defaults: {policy-change: {effect: allow}}}", "unknown key `effect`"),
        ("approval: {from: [codeowners]}", "the repository has no file CODEOWNERS"),
        ("stacks: [{dir: ., approval: {from: [a], count: 2}}]", "`count` is larger than"),
        ("environments: {prod: {approval: {from: [a b]}}}", "write a user as `name`"),
    ] {
        let sandbox = Sandbox::without_engine();
        sandbox.configure(config);
        sandbox.plangate("stacks").exits(1).complains(message);
    }
}
