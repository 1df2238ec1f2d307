//! Which uploaded report an approval is counted against.

use crate::support::github::State;
use crate::support::plans::destroy;
use crate::support::review::Review;

#[test]
fn only_the_report_of_this_repositorys_plan_run_is_believed() {
    type Tamper = fn(&mut State);
    let cases: [(Tamper, &str); 11] = [
        (|state| state.plan_run().from_fork = true, "a run that plangate does not trust"),
        (|state| state.plan_run().head = "e".repeat(40), "a run that plangate does not trust"),
        (|state| state.plan_run().event = "push".to_owned(), "a run that plangate does not trust"),
        (
            |state| state.plan_run().path = ".github/workflows/new.yml".to_owned(),
            "a run that plangate does not trust",
        ),
        (|state| state.artifacts[1].run = 1, "missing or has expired"),
        (|state| state.artifacts[1].expired = true, "missing or has expired"),
        (
            |state| state.artifacts[1].zip = state.artifacts[0].zip.clone(),
            "another commit or pull request",
        ),
        (|state| state.downloads_are_damaged = true, "digest"),
        (|state| state.pulls.get_mut(&1).unwrap().from_fork = true, "fork"),
        (|state| state.statuses.last_mut().unwrap().state = "pending".to_owned(), "still running"),
        (
            |state| state.statuses.last_mut().unwrap().state = "error".to_owned(),
            "last plan run failed",
        ),
    ];
    for (tamper, reason) in cases {
        let review = Review::blocked("");
        review.push([destroy("cache.a")]).exits(3);
        tamper(&mut review.github.state());
        review.refuses("maintainer", &review.command(), reason);
    }
}
