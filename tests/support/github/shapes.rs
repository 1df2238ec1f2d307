//! The fake's state as GitHub's JSON, with every field that the API promises.

use serde_json::{Value, json};

use super::{BOT, Comment, Issue, REPOSITORY, Review, State, Status};

pub const CREATED: &str = "2026-01-01T00:00:00Z";

/// The fake's clock moves by a second with each id that it gives out.
pub fn time_of(id: u64) -> jiff::Timestamp {
    CREATED.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_secs(id.cast_signed())
}

/// Sets the space-separated fields that no test cares about, with `suffix` after each name.
fn fill(object: &mut Value, names: &str, suffix: &str, value: &Value) {
    for name in names.split_whitespace() {
        object[format!("{name}{suffix}")] = value.clone();
    }
}

fn entity(state: &State, id: u64, links: &str, mut fields: Value) -> Value {
    fill(&mut fields, links, "_url", &json!(state.url));
    fill(&mut fields, "url node_id", "", &json!(state.url));
    fields["id"] = json!(id);
    fields
}

pub fn user_id(login: &str) -> u64 {
    match login {
        BOT => 41_898_282,
        _ => login.bytes().fold(7, |id, byte| (id * 31 + u64::from(byte)) % 1_000_003),
    }
}

pub fn user(state: &State, login: &str) -> Value {
    if login.is_empty() {
        return Value::Null;
    }
    let kind = if login.ends_with("[bot]") { "Bot" } else { "User" };
    let links = "avatar events followers following gists html organizations received_events repos starred subscriptions";
    entity(
        state,
        user_id(login),
        links,
        json!({"login": login, "type": kind, "site_admin": false, "gravatar_id": ""}),
    )
}

pub fn repository(state: &State, fork: bool) -> Value {
    let links = "archive assignees blobs branches collaborators comments commits compare contents contributors \
        deployments downloads events forks git_commits git_refs git_tags hooks html issue_comment issue_events issues \
        keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers \
        subscription tags teams trees clone git mirror ssh svn";
    let full_name = if fork { "stranger/infra" } else { REPOSITORY };
    let (owner, name) = full_name.split_once('/').unwrap();
    let fields = json!({"name": name, "full_name": full_name, "owner": user(state, owner), "fork": fork, "default_branch": "main"});
    let mut repository = entity(state, 1 + u64::from(fork), links, fields);
    let counts = "forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count";
    fill(&mut repository, counts, "", &json!(0));
    let flags =
        "private has_issues has_projects has_wiki has_pages has_downloads archived disabled";
    fill(&mut repository, flags, "", &json!(false));
    fill(
        &mut repository,
        "license description homepage language pushed_at created_at updated_at",
        "",
        &Value::Null,
    );
    repository
}

pub fn pull(state: &State, number: u64) -> Value {
    let known = &state.pulls[&number];
    let base_commit = known.base_commit.clone().unwrap_or("b".repeat(40));
    let branch = |name: &str, sha: &str, fork| json!({"label": name, "ref": name, "sha": sha, "repo": repository(state, fork), "user": user(state, "acme")});
    let fields = json!({
        "number": number, "state": "open", "draft": known.is_draft, "title": "A change", "user": user(state, known.author.unwrap_or("author")),
        "head": branch("change", &known.head, known.from_fork), "base": branch(known.base.unwrap_or("main"), &base_commit, false),
        "labels": labels(state, number), "author_association": "MEMBER", "mergeable_state": "clean", "_links": {},
        "created_at": CREATED, "updated_at": CREATED,
    });
    let links = "comments commits diff html issue patch review_comment review_comments statuses";
    let mut pull = entity(state, number, links, fields);
    let nulls = "assignee body closed_at merge_commit_sha merged_at milestone auto_merge mergeable merged_by";
    fill(&mut pull, nulls, "", &Value::Null);
    fill(
        &mut pull,
        "additions changed_files comments commits deletions review_comments",
        "",
        &json!(0),
    );
    fill(&mut pull, "locked merged maintainer_can_modify", "", &json!(false));
    let relations = "comments commits statuses html issue review_comments review_comment self";
    pull["merge_commit_sha"] = json!(known.test_merge);
    if known.is_closed_unmerged {
        pull["state"] = json!("closed");
    }
    if let Some(commit) = &known.merged_as {
        (pull["state"], pull["merged_at"], pull["merge_commit_sha"]) = (
            json!("closed"),
            json!(jiff::Timestamp::from_second(known.merged_at).unwrap()),
            json!(commit),
        );
    }
    fill(&mut pull["_links"], relations, "", &json!({"href": state.url}));
    pull
}

pub fn run(state: &State, id: u64) -> Value {
    let run = &state.runs[&id];
    let fields = json!({
        "event": run.event, "head_sha": run.head, "path": run.path, "head_branch": run.branch, "actor": user(state, &run.actor), "run_number": 1, "run_attempt": run.reruns + 1,
        "display_title": "A change", "status": run.status, "conclusion": "success", "workflow_id": 1,
        "created_at": CREATED, "updated_at": CREATED, "head_commit": null, "pull_requests": [],
        "repository": minimal(repository(state, false)), "head_repository": minimal(repository(state, run.from_fork)),
    });
    entity(state, id, "html jobs logs check_suite cancel rerun artifacts workflow", fields)
}

fn minimal(mut repository: Value) -> Value {
    repository
        .as_object_mut()
        .unwrap()
        .retain(|name, value| !value.is_null() || name == "description");
    repository
}

pub fn labels(state: &State, number: u64) -> Value {
    let label = |name: &String| {
        entity(
            state,
            user_id(name),
            "",
            json!({"name": name, "description": null, "archived_at": null, "archived_by": null, "color": "ededed", "default": false}),
        )
    };
    state.pulls[&number].labels.iter().map(label).collect()
}

pub fn comment(state: &State, comment: &Comment) -> Value {
    let mut reactions = json!({"url": state.url, "total_count": comment.reactions.len()});
    for name in ["+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"] {
        reactions[name] = json!(u8::from(comment.reactions.contains(name)));
    }
    let fields = json!({
        "body": comment.body, "user": user(state, &comment.author), "author_association": "MEMBER",
        "created_at": time_of(comment.id), "updated_at": updated_at(comment), "reactions": reactions,
    });
    let mut shape = entity(state, comment.id, "html issue", fields);
    shape["node_id"] = node_id(comment);
    shape
}

pub fn node_id(comment: &Comment) -> Value {
    json!(format!("IC_{}", comment.id))
}

pub fn updated_at(comment: &Comment) -> jiff::Timestamp {
    let seconds = comment.updated_after.unwrap_or(if comment.edits == 0 { 0 } else { 9 });
    time_of(comment.id) + jiff::SignedDuration::from_secs(seconds)
}

pub fn status(state: &State, status: &Status) -> Value {
    let fields = json!({
        "state": status.state, "context": status.context, "description": status.description,
        "target_url": status.target_url, "creator": user(state, status.creator), "created_at": time_of(status.id), "updated_at": time_of(status.id),
    });
    entity(state, status.id, "avatar", fields)
}

pub fn issue(state: &State, number: u64, issue: &Issue) -> Value {
    let fields = json!({
        "number": number, "title": issue.title, "body": issue.body, "user": user(state, &issue.author), "labels": [],
        "state": if issue.is_open { "open" } else { "closed" }, "locked": false, "comments": 0, "author_association": "MEMBER",
        "assignee": null, "milestone": null, "closed_at": null, "created_at": CREATED, "updated_at": CREATED,
    });
    entity(state, number, "comments events html labels repository", fields)
}

pub fn file(state: &State, path: &str) -> Value {
    let mut file = json!({"filename": path, "sha": "0", "status": "modified", "additions": 1, "deletions": 1, "changes": 2});
    fill(&mut file, "blob raw contents", "_url", &json!(state.url));
    file
}

pub fn review(state: &State, review: &Review) -> Value {
    let link = json!({"href": state.url});
    let fields = json!({
        "body": review.body, "user": user(state, &review.author), "state": review.state, "commit_id": review.commit,
        "author_association": "MEMBER", "_links": {"html": link, "pull_request": link},
    });
    let mut shape = entity(state, review.id, "html pull_request", fields);
    shape["node_id"] = json!(format!("PRR_{}", review.id));
    if review.state != "PENDING" {
        shape["submitted_at"] = json!(time_of(review.id));
    }
    shape
}

pub fn event(state: &State, id: u64, name: &str) -> Value {
    let mut fields =
        json!({"event": name, "actor": user(state, "author"), "created_at": time_of(id)});
    if let Some((review, former)) = state.dismissals.get(&id) {
        fields["dismissed_review"] =
            json!({"review_id": review, "state": former.to_lowercase(), "dismissal_message": null});
    }
    fill(
        &mut fields,
        "commit_id commit_url performed_via_github_app lock_reason",
        "",
        &Value::Null,
    );
    entity(state, id, "", fields)
}

pub fn check_run(
    state: &State,
    (commit, name, conclusion): &(String, &str, Option<&str>),
) -> Value {
    let mut output = json!({"annotations_count": 0, "annotations_url": state.url});
    fill(&mut output, "title summary text", "", &Value::Null);
    let status = if conclusion.is_some() { "completed" } else { "in_progress" };
    let mut fields = json!({"head_sha": commit, "name": name, "status": status, "conclusion": conclusion, "output": output, "pull_requests": []});
    fill(&mut fields, "started_at completed_at external_id check_suite app", "", &Value::Null);
    entity(state, 1, "html details", fields)
}
