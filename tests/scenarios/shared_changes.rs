//! One edit that reaches many stacks is read once, and approved with one code.

use serde_json::{Value, json};

use crate::support::job::Job;
use crate::support::review::Review;
use crate::support::{assert_contains, plans};

fn resize(to: &str) -> Value {
    plans::update(
        "aws_instance.web",
        json!({"instance_type": "small"}),
        json!({"instance_type": to}),
    )
}

/// Every stack destroys `cache.a` and resizes its server. The last one takes `last_size`.
fn publish(review: &Review, stacks: usize, last_size: &str, more: Option<Value>) -> Value {
    let job = Job::for_push(&review.sandbox, &review.github);
    let report_of = |number: usize| -> Value {
        let is_last = number + 1 == stacks;
        let entries =
            [plans::destroy("cache.a"), resize(if is_last { last_size } else { "medium" })];
        let plan = plans::with(entries.into_iter().chain(more.clone().filter(|_| is_last)));
        serde_json::from_str(&job.add_report(&format!("live/s{number:02}"), &plan)).unwrap()
    };
    let reports: Vec<_> = (0..stacks).map(report_of).collect();
    let published = job.plangate(&format!("publish --format json --from ../run-{}/out", job.run()));
    let whole = published.exits(3).says("needs-approval").stdout.into_bytes();
    review.github.upload(job.run(), "plangate-report", &[("report.json".to_owned(), whole)]);
    reports.iter().map(|report| report["stacks"][0]["approval_code"].clone()).collect()
}

#[test]
fn the_same_change_in_81_stacks_is_shown_once_and_one_short_code_approves_all() {
    let review = Review::under("");
    publish(&review, 81, "huge", None);
    let (comment, command) = (review.github.only_comment().body, review.command());
    assert_contains(&comment, &["81 stacks", "80 stacks", "huge"]);
    assert_eq!(comment.matches("-> \"medium\"").count(), 1, "{comment}");
    assert!(comment.lines().count() < 200, "{comment}");
    assert!(command.len() < 60, "{command}");
    review.says("maintainer", &command).1.exits(0);
    assert_eq!(review.state(), "success");
}

#[test]
fn the_one_code_does_not_cover_a_later_destroy_and_each_stacks_own_code_still_counts() {
    let review = Review::under("");
    publish(&review, 3, "medium", None);
    review.says("maintainer", &review.command()).1.exits(0);
    let codes = publish(&review, 3, "medium", Some(plans::destroy("cache.b")));
    assert_eq!(review.state(), "failure");
    let codes = Vec::from_iter(codes.as_array().unwrap().iter().filter_map(Value::as_str));
    review.says("maintainer", &format!("/plangate approve {}", codes.join(" "))).1.exits(0);
    assert_eq!(review.state(), "success");
}
