//! The routes that say whether a pull request may be merged: reviews, events, checks and rules.

use serde_json::json;

use super::http::{Reply, Request};
use super::rest::{Answer, may, page, pull};
use super::{State, shapes};

/// `None` for another route.
pub fn in_repository(state: &State, request: &Request, steps: &[&str]) -> Option<Answer> {
    let protection = &state.protection;
    Some(match (request.method.as_str(), steps) {
        ("GET", ["pulls", number, "reviews"]) => may(state, "pull-requests: read").and_then(|()| {
            let number = pull(state, number)?;
            let reviews = state.reviews.iter().filter(|review| review.pull == number);
            Ok(page(state, request, reviews.map(|review| shapes::review(state, review)).collect()))
        }),
        ("GET", ["issues", number, "events"]) => may(state, "pull-requests: read").and_then(|()| {
            let number = pull(state, number)?;
            let events = state.events.iter().filter(|(_, pull, _)| *pull == number);
            Ok(page(state, request, events.map(|(id, _, name)| shapes::event(state, *id, name)).collect()))
        }),
        ("GET", ["commits", commit, "check-runs"]) => may(state, "checks: read").map(|()| {
            let runs = state.check_runs.iter().filter(|(of, ..)| of == commit);
            let runs: Vec<_> = runs.map(|run| shapes::check_run(state, run)).collect();
            Reply::json(200, &json!({"total_count": runs.len(), "check_runs": runs}))
        }),
        ("GET", ["rules", "branches", "main"]) => {
            let checks: Vec<_> = protection.checks.iter().map(|name| json!({"context": name})).collect();
            let reviews = json!({"required_approving_review_count": protection.approvals, "require_code_owner_review": protection.code_owners});
            let rules = vec![
                json!({"type": "deletion"}),
                json!({"type": "pull_request", "parameters": reviews}),
                json!({"type": "required_status_checks", "parameters": {"required_status_checks": checks}}),
            ];
            Ok(page(state, request, rules))
        }
        ("GET", ["branches", "main"]) => may(state, "contents: read").map(|()| {
            let checks = json!({"enforcement_level": "everyone", "contexts": protection.classic_checks});
            Reply::json(200, &json!({"name": "main", "protected": true, "protection": {"required_status_checks": checks}}))
        }),
        _ => return None,
    })
}
