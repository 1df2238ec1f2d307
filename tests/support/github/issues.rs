//! The routes for issues.

use serde_json::json;

use super::http::{Reply, Request};
use super::rest::{Answer, may, not_found, page};
use super::{Issue, State, shapes};

/// As on GitHub, the list has the open pull requests too.
pub fn list(state: &State, request: &Request) -> Answer {
    may(state, "issues: read")?;
    let open = state.issues.iter().filter(|(_, issue)| issue.is_open);
    let mut all: Vec<_> =
        open.map(|(number, issue)| shapes::issue(state, *number, issue)).collect();
    for mut pull in all.first().cloned().into_iter().collect::<Vec<_>>() {
        pull["number"] = json!(999);
        pull["pull_request"] =
            json!({"url": null, "html_url": null, "diff_url": null, "patch_url": null});
        all.insert(0, pull);
    }
    Ok(page(state, request, all))
}

pub fn write(state: &mut State, number: Option<&str>, request: &Request) -> Answer {
    may(state, "issues: write")?;
    if state.issues_are_off {
        return Err(Reply::error(410, "Issues are disabled for this repo"));
    }
    let (fields, status) = (request.json(), if number.is_some() { 200 } else { 201 });
    let number = number.map_or_else(|| state.next_id(), |number| number.parse().unwrap());
    let mut issue = match status {
        200 => state
            .issues
            .get(&number)
            .map(|old| Issue { edits: old.edits + 1, ..old.clone() })
            .ok_or_else(not_found)?,
        _ => Issue {
            author: state.viewer.to_owned(),
            title: String::new(),
            body: String::new(),
            is_open: true,
            edits: 0,
        },
    };
    issue.title = fields["title"].as_str().map_or(issue.title, str::to_owned);
    issue.body = fields["body"].as_str().map_or(issue.body, str::to_owned);
    issue.is_open = fields["state"].as_str().map_or(issue.is_open, |state| state == "open");
    if !(1..=256).contains(&issue.title.chars().count()) || issue.body.len() > 65_536 {
        return Err(Reply::error(422, "Validation Failed"));
    }
    state.issues.insert(number, issue.clone());
    Ok(Reply::json(status, &shapes::issue(state, number, &issue)))
}
