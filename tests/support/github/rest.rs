//! The REST routes, with GitHub's limits and permissions.

use serde_json::Value;

use super::http::{Reply, Request};
use super::{REPOSITORY, State, Status, TOKEN, access, graphql, issues, merging, shapes};

pub type Answer = Result<Reply, Reply>;

pub fn route(state: &mut State, request: &Request) -> Reply {
    if request.header("authorization") != format!("Bearer {TOKEN}") {
        return Reply::error(401, "Bad credentials");
    }
    if request.header("user-agent").is_empty()
        || request.header("x-github-api-version") != "2022-11-28"
    {
        state.violations.push(format!("no user agent or API version: {request:?}"));
    }
    if request.method == "POST" && request.path == state.graphql_path() {
        return graphql::answer(state, &request.json());
    }
    let path: Vec<&str> = request.path.trim_start_matches(state.prefix).split('/').collect();
    if let ["", "orgs", organization, "teams", slug, "memberships", login] = path[..] {
        return access::membership(state, &format!("{organization}/{slug}"), login)
            .unwrap_or_else(|refusal| refusal);
    }
    let within = request.path.strip_prefix(&format!("{}/repos/{REPOSITORY}/", state.prefix));
    let steps: Vec<&str> = within.unwrap_or_default().split('/').collect();
    in_repository(state, request, &steps).unwrap_or_else(|refusal| refusal)
}

fn in_repository(state: &mut State, request: &Request, steps: &[&str]) -> Answer {
    match (request.method.as_str(), steps) {
        ("GET", ["pulls", number]) => {
            may(state, "pull-requests: read")?;
            Ok(Reply::json(200, &shapes::pull(state, pull(state, number)?)))
        }
        ("GET", ["pulls"] | ["commits", _, "pulls"]) => {
            may(state, "pull-requests: read")?;
            // The closed ones, the open ones, or those that a commit merged.
            let wants_closed = request.query.get("state").is_some_and(|state| state == "closed");
            let found = state.pulls.iter().filter(|(_, pull)| match wants_closed {
                true => !pull.is_open(),
                false if steps.len() == 1 => pull.is_open(),
                false => pull.merged_as.as_deref() == steps.get(1).copied(),
            });
            Ok(page(
                state,
                request,
                found.map(|(number, _)| shapes::pull(state, *number)).collect(),
            ))
        }
        ("GET", ["pulls", number, "files"]) => {
            may(state, "pull-requests: read")?;
            let files = &state.pulls[&pull(state, number)?].files;
            Ok(page(state, request, files.iter().map(|path| shapes::file(state, path)).collect()))
        }
        ("GET", ["issues"]) => issues::list(state, request),
        ("POST", ["issues"]) | ("PATCH", ["issues", _]) => {
            issues::write(state, steps.get(1).copied(), request)
        }
        ("GET", ["issues", number, "comments"]) => {
            may(state, "pull-requests: read")?;
            let number = pull(state, number)?;
            let comments = state.comments.iter().filter(|comment| comment.issue == number);
            Ok(page(
                state,
                request,
                comments.map(|comment| shapes::comment(state, comment)).collect(),
            ))
        }
        ("POST", ["issues", number, "comments"]) => {
            may(state, "pull-requests: write")?;
            state.add_comment(pull(state, number)?, state.viewer, &comment_body(request)?);
            Ok(Reply::json(201, &shapes::comment(state, state.comments.last().unwrap())))
        }
        // As on GitHub, a writer can change anyone's comment.
        ("PATCH", ["issues", "comments", id]) => {
            may(state, "pull-requests: write")?;
            let position = comment(state, id)?;
            state.comments[position].body = comment_body(request)?;
            state.comments[position].edits += 1;
            state.comments[position].editor = state.viewer.to_owned();
            Ok(Reply::json(200, &shapes::comment(state, &state.comments[position])))
        }
        ("DELETE", ["issues", "comments", id]) => {
            may(state, "pull-requests: write")?;
            state.comments.remove(comment(state, id)?);
            Ok(Reply::bytes(204, Vec::new()))
        }
        ("POST", ["issues", number, "labels"]) => {
            may(state, "pull-requests: write")?;
            let number = pull(state, number)?;
            let added: Vec<String> =
                serde_json::from_value(request.json()["labels"].take()).unwrap();
            state.pulls.get_mut(&number).unwrap().labels.extend(added);
            Ok(Reply::json(200, &shapes::labels(state, number)))
        }
        ("DELETE", ["issues", number, "labels", name]) => {
            may(state, "pull-requests: write")?;
            let (number, name) = (
                pull(state, number)?,
                percent_encoding::percent_decode_str(name).decode_utf8_lossy(),
            );
            let labels = &mut state.pulls.get_mut(&number).unwrap().labels;
            labels.remove(labels.iter().position(|label| *label == name).ok_or_else(not_found)?);
            Ok(Reply::json(200, &shapes::labels(state, number)))
        }
        ("GET", ["commits", commit, "statuses"]) => {
            may(state, "statuses: read")?;
            let statuses = state.statuses.iter().rev().filter(|status| status.commit == *commit);
            Ok(page(state, request, statuses.map(|status| shapes::status(state, status)).collect()))
        }
        ("POST", ["statuses", commit]) => add_status(state, commit, &request.json()),
        _ => access::in_repository(state, request, steps)
            .or_else(|| merging::in_repository(state, request, steps))
            .unwrap_or_else(|| {
                state
                    .violations
                    .push(format!("no such route: {} {}", request.method, request.path));
                Err(not_found())
            }),
    }
}

fn add_status(state: &mut State, commit: &str, body: &Value) -> Answer {
    may(state, "statuses: write")?;
    let text = |name: &str| body[name].as_str().map(str::to_owned);
    let status = Status {
        id: state.next_id(),
        creator: state.viewer,
        commit: commit.to_owned(),
        context: text("context").unwrap_or_else(|| "default".to_owned()),
        state: text("state").unwrap_or_default(),
        description: text("description").unwrap_or_default(),
        target_url: text("target_url"),
    };
    let earlier =
        state.statuses.iter().filter(|old| old.commit == commit && old.context == status.context);
    if commit.len() != 40
        || earlier.count() >= 1000
        || !["error", "failure", "pending", "success"].contains(&status.state.as_str())
        || status.description.chars().count() > 140
        || status.description.chars().any(|c| c.len_utf8() == 4)
    {
        return Err(Reply::error(422, "Validation Failed"));
    }
    let deleted = state.deleted_at_next_status.take();
    state.comments.retain(|comment| Some(comment.id) != deleted);
    state.statuses.push(status.clone());
    Ok(Reply::json(201, &shapes::status(state, &status)))
}

pub fn not_found() -> Reply {
    Reply::error(404, "Not Found")
}

pub fn may(state: &State, permission: &str) -> Result<(), Reply> {
    let granted = |name: &str| state.permissions.contains(name);
    let allowed = granted(permission) || granted(&permission.replace("read", "write"));
    allowed.then_some(()).ok_or_else(|| Reply::error(403, "Resource not accessible by integration"))
}

pub fn pull(state: &State, number: &str) -> Result<u64, Reply> {
    number.parse().ok().filter(|number| state.pulls.contains_key(number)).ok_or_else(not_found)
}

pub fn comment(state: &State, id: &str) -> Result<usize, Reply> {
    state.comments.iter().position(|comment| comment.id.to_string() == id).ok_or_else(not_found)
}

fn comment_body(request: &Request) -> Result<String, Reply> {
    let body = request.json()["body"].as_str().map(str::to_owned);
    body.filter(|body| (1..=65_536).contains(&body.len()))
        .ok_or_else(|| Reply::error(422, "Validation Failed"))
}

pub fn page(state: &State, request: &Request, items: Vec<Value>) -> Reply {
    let number = |name: &str, default| {
        request.query.get(name).map_or(default, |text| text.parse::<usize>().unwrap())
    };
    let (size, page) = (number("per_page", 30).min(100), number("page", 1));
    let more = items.len() > size * page;
    let reply = Reply::json(200, &items.into_iter().skip(size * (page - 1)).take(size).collect());
    let link = |page: usize, name: &str| {
        let kept = request.query.iter().filter(|(name, _)| !name.ends_with("page"));
        let kept: String = kept.map(|(name, value)| format!("&{name}={value}")).collect();
        format!("<{}{}?per_page={size}&page={page}{kept}>; rel=\"{name}\"", state.url, request.path)
    };
    if more {
        reply.with("link", format!("{}, {}", link(1, "first"), link(page + 1, "next")))
    } else {
        reply
    }
}
