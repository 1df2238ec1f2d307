//! The routes for who may do what, for reactions, and for runs and their artifacts.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::http::{Reply, Request};
use super::rest::{Answer, comment, may, not_found, page};
use super::state::Artifact;
use super::{State, shapes};

/// `None` for another route.
pub fn in_repository(state: &mut State, request: &Request, steps: &[&str]) -> Option<Answer> {
    Some(match (request.method.as_str(), steps) {
        ("GET", ["collaborators", login, "permission"]) => permission(state, login),
        ("POST", ["issues", "comments", id, "reactions"]) => react(state, id, &request.json()),
        ("POST", ["actions", "runs", id, "rerun"]) => may(state, "actions: write").and_then(|()| {
            let run = id.parse().ok().and_then(|id| state.runs.get_mut(&id));
            let run = run.ok_or_else(not_found)?;
            if run.is_a_month_old {
                let why =
                    "Unable to retry this workflow run because it was created over a month ago";
                return Err(Reply::error(403, why));
            }
            run.reruns += 1;
            Ok(Reply::json(201, &json!({})))
        }),
        ("GET", ["actions", rest @ ..]) => {
            may(state, "actions: read").and_then(|()| actions(state, request, rest))
        }
        _ => return None,
    })
}

/// Only an app's token can see a team.
pub fn membership(state: &State, team: &str, login: &str) -> Answer {
    may(state, "members: read").map_err(|_| not_found())?;
    let standing = state.teams.get(&(team.to_owned(), login.to_owned())).ok_or_else(not_found)?;
    Ok(Reply::json(200, &json!({"role": "member", "state": standing, "url": state.url})))
}

fn permission(state: &State, login: &str) -> Answer {
    let role = *state.roles.get(login).ok_or_else(not_found)?;
    let permission = match role {
        "maintain" => "write",
        "triage" => "read",
        other => other,
    };
    Ok(Reply::json(200, &json!({"permission": permission, "role_name": role, "user": null})))
}

fn react(state: &mut State, id: &str, body: &Value) -> Answer {
    may(state, "pull-requests: write")?;
    let position = comment(state, id)?;
    state.comments[position].reactions.insert(body["content"].as_str().unwrap().to_owned());
    Ok(Reply::json(
        201,
        &json!({"id": 1, "node_id": "r", "user": null, "content": body["content"], "created_at": shapes::CREATED}),
    ))
}

fn actions(state: &mut State, request: &Request, steps: &[&str]) -> Answer {
    let run =
        |id: &str| id.parse().ok().filter(|id| state.runs.contains_key(id)).ok_or_else(not_found);
    match steps {
        ["runs"] => {
            let commit = request.query.get("head_sha");
            let runs = state.runs.iter().rev().filter(|(_, run)| Some(&run.head) == commit);
            let runs: Vec<_> = runs.map(|(id, _)| shapes::run(state, *id)).collect();
            Ok(Reply::json(200, &json!({"total_count": runs.len(), "workflow_runs": runs})))
        }
        ["runs", id] => Ok(Reply::json(200, &shapes::run(state, run(id)?))),
        ["artifacts"] | ["runs", _, "artifacts"] => {
            let run = steps.get(1).map(|id| run(id)).transpose()?;
            let is_late = state.artifact_listings_to_miss > 0;
            state.artifact_listings_to_miss -= usize::from(is_late);
            let all = state.artifacts.iter().filter(|artifact| {
                let is_named = request.query.get("name").is_none_or(|name| *name == artifact.name);
                run.is_none_or(|run| artifact.run == run)
                    && is_named
                    && artifact.finalized
                    && !is_late
            });
            let all: Vec<_> = all.map(|one| artifact(state, one)).collect();
            let (total, mut reply) = (all.len(), page(state, request, all));
            let listed: Value = serde_json::from_slice(&reply.body).unwrap();
            reply.body = json!({"total_count": total, "artifacts": listed}).to_string().into();
            Ok(reply)
        }
        ["artifacts", id, "zip"] => match state
            .artifacts
            .iter()
            .find(|one| one.id.to_string() == *id)
        {
            Some(artifact) if artifact.expired => Err(Reply::error(410, "Artifact has expired")),
            Some(_) => Ok(Reply::bytes(302, Vec::new())
                .with("location", format!("{}/storage/blobs/{id}?sig=FAKE_SIGNATURE", state.url))),
            None => Err(not_found()),
        },
        _ => Err(not_found()),
    }
}

fn artifact(state: &State, artifact: &Artifact) -> Value {
    let run = state.runs.get(&artifact.run).map(|run| {
        json!({"id": artifact.run, "repository_id": 1, "head_repository_id": 1 + u8::from(run.from_fork), "head_branch": run.branch, "head_sha": run.head})
    });
    json!({
        "workflow_run": run,
        "id": artifact.id, "node_id": "a", "name": artifact.name, "size_in_bytes": artifact.zip.len(),
        "url": state.url, "archive_download_url": state.url, "expired": artifact.expired,
        "created_at": shapes::time_of(artifact.id), "expires_at": null, "updated_at": null,
        "digest": format!("sha256:{}", hex::encode(Sha256::digest(&artifact.zip))),
    })
}
