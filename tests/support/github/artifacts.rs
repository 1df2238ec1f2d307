//! The service behind `@actions/artifact`, and the blob storage that it signs URLs for.

use base64::Engine;
use serde_json::json;

use super::State;
use super::http::{Reply, Request};
use super::state::Artifact;

const SERVICE: &str = "/twirp/github.actions.results.api.v1.ArtifactService/";

/// The library reads the run's id out of this token.
pub fn runtime_token(run: u64) -> String {
    let claims = json!({"scp": format!("Actions.Results:{run}:1")}).to_string();
    format!("e30.{}.x", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(claims))
}

/// `None` for a request that is not for these services.
pub fn storage(state: &mut State, request: &Request) -> Option<Reply> {
    if let Some(id) = request.path.strip_prefix("/storage/blobs/") {
        let artifact = state.artifacts.iter_mut().find(|artifact| artifact.id.to_string() == id)?;
        if request.method == "GET" {
            let damage = if state.downloads_are_damaged { &b"x"[..] } else { b"" };
            let has_token = !request.header("authorization").is_empty();
            state
                .violations
                .extend(has_token.then(|| "the token was sent to blob storage".to_owned()));
            return Some(
                Reply::bytes(200, [&artifact.zip, damage].concat())
                    .with("content-type", "application/zip"),
            );
        }
        if request.query.get("comp").is_some_and(|part| part == "block") {
            artifact.zip.extend(&request.body);
        }
        return Some(Reply::bytes(201, Vec::new()));
    }
    let call = request.path.strip_prefix(SERVICE)?;
    let body = request.json();
    let run: u64 = body["workflow_run_backend_id"].as_str()?.parse().ok()?;
    if call == "ListArtifacts" {
        let is_wanted = |artifact: &&Artifact| {
            artifact.run == run
                && body["name_filter"].as_str().is_none_or(|name| name == artifact.name)
                && body["id_filter"].as_str().is_none_or(|id| id == artifact.id.to_string())
        };
        let shape = |artifact: &Artifact| json!({"workflow_run_backend_id": run.to_string(), "workflow_job_run_backend_id": "1", "database_id": artifact.id.to_string(), "name": artifact.name});
        let listed: Vec<_> = state.artifacts.iter().filter(is_wanted).map(shape).collect();
        return Some(Reply::json(200, &json!({"artifacts": listed})));
    }
    let name = body["name"].as_str()?;
    let existing =
        state.artifacts.iter().position(|artifact| artifact.run == run && artifact.name == name);
    Some(match (call, existing) {
        ("CreateArtifact", None) => {
            let id = state.add_artifact(run, name, Vec::new());
            Reply::json(
                200,
                &json!({"ok": true, "signed_upload_url": format!("{}/storage/blobs/{id}?sig=x1y2z3", state.url)}),
            )
        }
        ("FinalizeArtifact", Some(position)) => {
            state.artifacts[position].finalized = true;
            Reply::json(
                200,
                &json!({"ok": true, "artifact_id": state.artifacts[position].id.to_string()}),
            )
        }
        ("GetSignedArtifactURL", Some(position)) => Reply::json(
            200,
            &json!({"signed_url": format!("{}/storage/blobs/{}?sig=x1y2z3", state.url, state.artifacts[position].id)}),
        ),
        ("DeleteArtifact", Some(position)) => Reply::json(
            200,
            &json!({"ok": true, "artifact_id": state.artifacts.remove(position).id.to_string()}),
        ),
        _ => Reply::error(409, "Conflict"),
    })
}
