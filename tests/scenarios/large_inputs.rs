//! Plans that are too large for one comment. These tests need no engine, but they are slow.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::github::{Fault, GitHub};
use crate::support::job::Job;
use crate::support::plans::{self, destroy, entry, update_note};
use crate::support::{PAUSE_DIVISOR, Sandbox, markdown};

#[test]
fn four_thousand_updates_do_not_crowd_out_one_destroy() {
    let updates =
        (0..4000).map(|n| update_note(&format!("app.n{n}"), "größe 🌍", &format!("大小 {n}")));
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    let published = job.publish(&plans::with(updates.chain([destroy("zone.last")]))).exits(3);
    let comment = github.only_comment().body;
    let page = markdown::read(&comment);
    assert_eq!(
        (page.headings[0].as_str(), page.rows[0][1].as_str()),
        ("plangate: blocked, approval needed", "zone.last")
    );
    assert!(page.prose.contains("4000 to change"));
    assert!(
        page.prose.contains("Left out to fit GitHub's size limit: the attributes of 4000 updates")
    );
    assert!(page.links[0].contains("/actions/runs/"));
    assert!(job.summary().contains("大小 3999") && job.summary().len() < 1 << 20);
    published.says("大小 3999");
}

#[test]
fn detail_goes_in_order_and_destructive_changes_go_last() {
    let sandbox = Sandbox::without_engine();
    let mut stages = Vec::new();
    for size in [100, 400, 500, 800, 1200, 4000] {
        let create =
            |n| plans::create(&format!("new.n{n}"), json!({"created": "a value of some length"}));
        let entries = (0..size).flat_map(|n| {
            [create(n), update_note(&format!("app.n{n}"), "the old value", "the new value")]
        });
        let comment =
            sandbox.check(&plans::with(entries.chain([destroy("db.main")])), "markdown").stdout;
        markdown::read(&comment);
        let parts = ["id = \"kept\"", "created = ", "note = ", "~ app.n1\n", "id = \"db.main\""]
            .map(|part| comment.contains(part));
        assert!(parts.is_sorted(), "{size}: {parts:?}");
        assert_eq!(comment.contains("Left out to fit"), !parts[0]);
        stages.push(parts.iter().filter(|shown| **shown).count());
    }
    stages.dedup();
    assert_eq!(stages, [5, 4, 3, 2, 1]);
}

#[test]
fn check_shows_every_diff_that_fits_although_it_keeps_only_some() {
    let updates = (0..900).map(|n| update_note(&format!("a.n{n}"), "x", &format!("new{n}")));
    let comment =
        Sandbox::without_engine().check(&plans::with(updates), "markdown").exits(0).stdout;
    assert!((0..900).all(|n| comment.contains(&format!("\"new{n}\""))), "{comment}");
}

#[test]
fn ten_thousand_destroys_are_all_accounted_for_by_block() {
    let instance = |n: usize| {
        let mut entry = entry(
            &format!("db.block{}[\"instance-{n}\"]", n % 40),
            &["delete", "create"],
            json!({"v": n}),
            json!({"v": 0}),
        );
        entry["change"]["replace_paths"] = json!([["v"]]);
        entry
    };
    let comment =
        Sandbox::without_engine().check(&plans::with((0..10_000).map(instance)), "markdown");
    let rows = markdown::read(&comment.stdout).rows;
    assert_eq!(rows.len(), 40);
    assert!(
        rows.iter().all(|row| row[1].ends_with("… 248 more] (250 instances)")),
        "{:?}",
        rows[0]
    );
}

#[test]
fn one_huge_value_does_not_cost_the_others_their_detail() {
    let text = |word: &str| (0..100_000).map(|n| format!("{word} {n}\n")).collect::<String>();
    let long = |end: &str| format!("{}{end}", "x".repeat(100_000));
    let plan = plans::with([
        update_note("app.text", &text("old"), &text("new")),
        update_note("app.line", &long("A"), &long("B")),
        update_note("app.small", "a", "b"),
    ]);
    let comment = Sandbox::without_engine()
        .check(&plan, "markdown")
        .says("\"a\" -> \"b\"")
        .says("more lines are in the full report");
    markdown::read(&comment.says("xxA\" -> \"…xx").stdout);
}

#[test]
fn more_destroys_than_fit_are_counted() {
    let plan = plans::with((0..5000).map(|n| destroy(&format!("db.number_{n}"))));
    let comment =
        Sandbox::without_engine().check(&plan, "markdown").exits(3).says("**5000 to destroy**");
    let shown = markdown::read(&comment.stdout).rows.len();
    assert!(shown > 500);
    comment.says(&format!(
        "Left out to fit GitHub's size limit: {} destructive changes",
        5000 - shown
    ));
}

/// Returns the comment, and how many requests publishing took.
fn publish(stacks: usize, destroys_in: impl Fn(usize) -> usize) -> (markdown::Page, usize) {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    let mut made = std::collections::HashMap::new();
    for number in 0..stacks {
        let report = made.entry(destroys_in(number)).or_insert_with_key(|count| {
            let create = plans::create("app.new", json!({"size": 1}));
            let entries =
                (0..*count).map(|index| plans::destroy(&format!("aws_sqs_queue.NAME_{index}")));
            sandbox.write("../plan.json", plans::with(entries.chain([create])).to_string());
            job.plangate("check ../plan.json --format json").stdout
        });
        let mut report: Value =
            serde_json::from_str(&report.replace("NAME", &format!("s{number}"))).unwrap();
        report["stacks"][0]["name"] = json!(format!("live/eu-west-1/service-{number}"));
        sandbox.write(format!("../shards/{number}/report.json"), report.to_string());
    }
    job.plangate("publish --from ../shards").exits(3);
    (markdown::read(&github.only_comment().body), github.requests("", "").len())
}

#[test]
fn three_hundred_stacks_fit_one_comment_and_none_crowds_out_anothers_destroys() {
    let (_, requests_for_three) = publish(3, |_| 1);
    for destroys_in in [
        |_| 1,
        |number| usize::from(number == 299),
        |number| if number == 0 { 3000 } else { usize::from(number % 2 == 1) },
    ] {
        let (page, requests) = publish(300, destroys_in);
        let shown = page.rows.concat().join(" ");
        for number in (0..300).filter(|number| destroys_in(*number) > 0) {
            assert!(shown.contains(&format!("aws_sqs_queue.s{number}_0")), "{number}");
        }
        assert!(page.rows[0][1].contains("approval needed"));
        assert!(page.code["text"].contains("/plangate approve"));
        assert_eq!(requests, requests_for_three);
    }
    let (page, _) = publish(1500, |_| 1);
    assert!(page.prose.contains("Left out to fit") && page.prose.contains("destructive changes"));
}

#[test]
fn sixty_stacks_under_a_rate_limit_take_few_writes_and_wait_as_told() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    for n in 0..60 {
        job.add_report(
            &format!("root-{n}"),
            &plans::tofu(if n == 59 { "lanterns" } else { "ephemeral" }),
        );
    }
    github.fail("POST", "/comments", 1, Fault::RateLimit(403, 90));
    github.fail("POST", "/statuses/", 1, Fault::RateLimit(429, 45));
    let run = job.publish_reports().exits(3);
    run.complains("trying again in 90 s").complains("trying again in 45 s");
    for (path, seconds) in [("/comments", 90), ("/statuses/", 45)] {
        let [refused, repeated] = &github.requests("POST", path)[..] else { panic!("{path}") };
        assert!(repeated.at - refused.at >= Duration::from_secs(seconds) / PAUSE_DIVISOR);
    }
    crate::support::assert_contains(
        &github.only_comment().body,
        &["| `root-59` |", "and 56 more |"],
    );
    assert_eq!(github.states(), ["failure"]);
}
