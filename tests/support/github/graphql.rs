//! The GraphQL queries that plangate sends. Any other query fails the test.

use serde_json::{Value, json};

use super::http::Reply;
use super::{Comment, State, shapes};

const VIEWER: &str = "query { viewer { login databaseId } }";
const QUEUE: &str = "mergeQueue(branch: $branch) { entries(first: 100) { nodes { position pullRequest { number } } } }";
const LAST_EDIT: &str = "node(id: $id) { ... on IssueComment { lastEditedAt } }";
const LAST_EDIT_OF_REVIEW: &str = "node(id: $id) { ... on PullRequestReview { lastEditedAt } }";
const REVIEW_DECISION: &str = "pullRequest(number: $number) { reviewDecision \
    baseRef { refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews } } }";
const OPEN_PULLS: &str = "pullRequests(states: OPEN, first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { number headRefOid isCrossRepository \
    commits(last: 1) { nodes { commit { status { context(name: \"plangate\") { state description targetUrl } } } } } \
    comments(first: 100) { nodes { body lastEditedAt author { ...id } editor { ...id } } } } } } } \
    fragment id on Actor { ... on Bot { databaseId } ... on User { databaseId } }";
const HEAD: &str = "pullRequest(number: $number) { headRefOid }";

pub fn answer(state: &mut State, body: &Value) -> Reply {
    let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
    let is_for_repository = variables["owner"] == "acme" && variables["name"] == "infra";
    if query.contains(QUEUE) && is_for_repository && variables["branch"] == "main" {
        data(&json!({"repository": {"mergeQueue": queue(state)}}))
    } else if query.contains(OPEN_PULLS) && is_for_repository {
        data(&json!({"repository": {"pullRequests": open_pulls(state, &variables["after"])}}))
    } else if query.contains(HEAD) && is_for_repository {
        let head = &state.pulls[&variables["number"].as_u64().unwrap()].head;
        data(&json!({"repository": {"pullRequest": {"headRefOid": head}}}))
    } else if query.contains(LAST_EDIT) {
        last_edit(state, &variables["id"])
    } else if query.contains(LAST_EDIT_OF_REVIEW) {
        let review =
            state.reviews.iter().find(|one| variables["id"] == format!("PRR_{}", one.id)).unwrap();
        data(
            &json!({"node": {"lastEditedAt": review.is_edited.then(|| shapes::time_of(review.id))}}),
        )
    } else if query.contains(REVIEW_DECISION) && is_for_repository {
        let decision = state.pulls[&variables["number"].as_u64().unwrap()].review_decision;
        let pull = json!({"reviewDecision": decision, "baseRef": {"refUpdateRule": null}});
        data(&json!({"repository": {"pullRequest": pull}}))
    } else if query == VIEWER {
        // GraphQL spells a bot's login without the suffix.
        let login = state.viewer.trim_end_matches("[bot]");
        data(&json!({"viewer": {"login": login, "databaseId": shapes::user_id(state.viewer)}}))
    } else {
        state.violations.push(format!("an unknown query: {body}"));
        error("UNKNOWN_QUERY", "The fake does not know this query")
    }
}

/// GraphQL reports every failure with the status 200.
pub fn error(kind: &str, message: &str) -> Reply {
    Reply::json(200, &json!({"data": null, "errors": [{"type": kind, "message": message}]}))
}

fn data(data: &Value) -> Reply {
    Reply::json(200, &json!({"data": data}))
}

fn queue(state: &State) -> Value {
    let entry =
        |(position, number)| json!({"position": position, "pullRequest": {"number": number}});
    let nodes: Vec<_> = state.queue.iter().enumerate().rev().map(entry).collect();
    json!((!nodes.is_empty()).then(|| json!({"entries": {"nodes": nodes}})))
}

fn open_pulls(state: &State, cursor: &Value) -> Value {
    let after: u64 = cursor.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let open = state.pulls.iter().filter(|(number, pull)| pull.is_open() && **number > after);
    let numbers: Vec<_> = open.map(|(number, _)| *number).collect();
    let page = &numbers[..numbers.len().min(100)];
    let node = |number: &u64| {
        let comments = state.comments.iter().filter(|comment| comment.issue == *number);
        let pull = &state.pulls[number];
        let mut statuses = state.statuses.iter().rev();
        let status = statuses.find(|one| one.commit == pull.head && one.context == "plangate");
        let status = status.map(|one| {
            json!({"context": {"state": one.state.to_uppercase(), "description": one.description, "targetUrl": one.target_url}})
        });
        json!({
            "number": number, "headRefOid": pull.head, "isCrossRepository": pull.from_fork,
            "commits": {"nodes": [{"commit": {"status": status}}]},
            "comments": {"nodes": comments.take(100).map(comment).collect::<Vec<_>>()},
        })
    };
    json!({
        "pageInfo": {"hasNextPage": numbers.len() > 100, "endCursor": page.last().map(u64::to_string)},
        "nodes": page.iter().map(node).collect::<Vec<_>>(),
    })
}

fn comment(comment: &Comment) -> Value {
    let actor =
        |login: &str| (!login.is_empty()).then(|| json!({"databaseId": shapes::user_id(login)}));
    let edited = (comment.edits > 0).then(|| shapes::updated_at(comment));
    json!({"body": comment.body, "lastEditedAt": edited, "author": actor(&comment.author), "editor": actor(&comment.editor)})
}

fn last_edit(state: &State, id: &Value) -> Reply {
    match state.comments.iter().find(|comment| shapes::node_id(comment) == *id) {
        Some(comment) => {
            let edited = (comment.edits > 0).then(|| shapes::updated_at(comment));
            data(&json!({"node": {"lastEditedAt": edited}}))
        }
        None => error("NOT_FOUND", "Could not resolve to a node with this global id"),
    }
}
