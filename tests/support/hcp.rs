//! A stand-in on loopback for the part of HCP Terraform's API that stores and locks states.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{Method, StatusCode, Uri};
use base64::prelude::*;
use serde_json::{Value, json};

use super::Sandbox;

pub const HOST: &str = "hcp.localhost";

#[derive(Default)]
pub struct Workspace {
    pub runs_remotely: bool,
    pub state: Vec<u8>,
}

#[derive(Default)]
pub struct Organization {
    pub workspaces: BTreeMap<String, Workspace>,
    /// The requests that it does not serve, such as those that start a run.
    pub refused: Vec<String>,
}

/// Serves the organization `acme`, and points the sandbox's engines at it.
pub fn start(sandbox: &mut Sandbox, workspaces: &[&str]) -> Arc<Mutex<Organization>> {
    let workspaces = workspaces.iter().map(|name| ((*name).to_owned(), Workspace::default()));
    let organization = Organization { workspaces: workspaces.collect(), refused: Vec::new() };
    let organization = Arc::new(Mutex::new(organization));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let services = ["tfe.v2", "tfe.v2.1"].map(|name| format!("\"{name}\" = \"{url}/api/v2/\"\n"));
    let settings = format!(
        "host \"{HOST}\" {{\nservices = {{\n{}}}\n}}\ncredentials \"{HOST}\" {{ token = \"test\" }}\n",
        services.concat()
    );
    let file = sandbox.write(sandbox.outside("hcp.tfrc"), settings);
    sandbox.set("TF_CLI_CONFIG_FILE", file);
    // An engine that ignores those settings must fail here, and not look the host up.
    sandbox.set("HTTPS_PROXY", &url);

    let served = organization.clone();
    let app = axum::Router::new().fallback(async move |method: Method, uri: Uri, body: Bytes| {
        let (status, reply) = served.lock().unwrap().answer(&url, &method, uri.path(), &body);
        (status, [("TFP-API-Version", "2.6")], reply)
    });
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        })
    });
    organization
}

impl Organization {
    fn answer(
        &mut self,
        url: &str,
        method: &Method,
        path: &str,
        body: &[u8],
    ) -> (StatusCode, Vec<u8>) {
        let path = path.trim_start_matches("/api/v2").replace("/organizations/acme/", "/");
        let path = path.replace("/ws-", "/");
        let missing = (StatusCode::NOT_FOUND, Vec::new());
        let data = match (method.as_str(), &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
            ("GET", ["ping"]) => Value::Null,
            ("GET", ["entitlement-set"]) => {
                resource("entitlement-sets", "acme", json!({"operations": true}))
            }
            ("GET", ["workspaces"]) => {
                self.workspaces.keys().map(|name| self.workspace(name)).collect()
            }
            (_, ["workspaces", name, ..]) if !self.workspaces.contains_key(*name) => {
                return missing;
            }
            ("GET", ["workspaces", name])
            | ("POST", ["workspaces", name, "actions", "lock" | "unlock"]) => self.workspace(name),
            ("GET", ["workspaces", _, "vars" | "all-vars"]) => json!([]),
            ("GET", ["workspaces", _, "tag-bindings"]) => return missing,
            ("GET", ["workspaces", name, "current-state-version"]) => {
                if self.workspaces[*name].state.is_empty() {
                    return missing;
                }
                state_version(url, name)
            }
            ("POST", ["workspaces", name, "state-versions"]) => {
                let sent: Value = serde_json::from_slice(body).unwrap();
                // Newer engines leave the state out here, and upload it afterwards.
                if let Some(state) = sent["data"]["attributes"]["state"].as_str() {
                    self.store(name, BASE64_STANDARD.decode(state).unwrap());
                }
                state_version(url, name)
            }
            ("GET", ["state-versions", name]) => state_version(url, name),
            ("GET", ["states", name]) => {
                return (StatusCode::OK, self.workspaces[*name].state.clone());
            }
            ("PUT", ["states", name]) => {
                self.store(name, body.to_vec());
                Value::Null
            }
            ("PUT", ["json-states", _]) => Value::Null,
            _ => {
                self.refused.push(format!("{method} {path}"));
                return missing;
            }
        };
        let pages = json!({"pagination": {"current-page": 1, "total-pages": 1}});
        (StatusCode::OK, json!({"data": data, "meta": pages}).to_string().into_bytes())
    }

    fn store(&mut self, name: &str, state: Vec<u8>) {
        self.workspaces.get_mut(name).unwrap().state = state;
    }

    fn workspace(&self, name: &str) -> Value {
        let runs_remotely = self.workspaces[name].runs_remotely;
        let attributes = json!({
            "name": name,
            "execution-mode": if runs_remotely { "remote" } else { "local" },
            "operations": runs_remotely,
            "terraform-version": "latest",
            "tag-names": ["lanterns"],
            "permissions": {"can-queue-run": true, "can-update": true},
        });
        resource("workspaces", &format!("ws-{name}"), attributes)
    }
}

fn state_version(url: &str, workspace: &str) -> Value {
    let attributes = json!({
        "hosted-state-download-url": format!("{url}/states/{workspace}"),
        "hosted-state-upload-url": format!("{url}/states/{workspace}"),
        "hosted-json-state-upload-url": format!("{url}/json-states/{workspace}"),
    });
    resource("state-versions", workspace, attributes)
}

fn resource(kind: &str, id: &str, attributes: Value) -> Value {
    json!({"type": kind, "id": id, "attributes": attributes})
}
