//! The workspaces that a stack's backend has.

use anyhow::Result;

use super::{Failure, Workdir};
use crate::files;
use crate::paths::DEFAULT_WORKSPACE;
use crate::plan::StateContents;
use crate::plan::outputs::StateLocation;

impl Workdir {
    /// Whether the backend has the stack's workspace.
    pub async fn lists_workspace(&self) -> Result<bool> {
        Ok(self.listed_workspaces(DEFAULT_WORKSPACE).await?.contains(&self.workspace))
    }

    /// Asking this opens no state.
    async fn listed_workspaces(&self, selected: &str) -> Result<Vec<String>> {
        let listed = self.capture(&["workspace", "list"], None, selected).await?;
        let listed = String::from_utf8_lossy(&listed);
        // Each name follows two columns for the mark of the selected one, and remarks have none.
        let names =
            listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        Ok(names.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect())
    }

    /// The other workspaces of the initialised backend that `is_wanted`, and that manage something.
    pub async fn other_live_workspaces(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let backend = self.backend_settings()?;
        let names = match backend.kind.as_str() {
            "local" => {
                let dir = backend.settings.get("workspace_dir").and_then(|dir| dir.as_str());
                let named =
                    files::names_in(&self.code_dir().join(dir.unwrap_or("terraform.tfstate.d")))?;
                named.into_iter().chain([DEFAULT_WORKSPACE.to_owned()]).collect()
            }
            _ if backend.has_one_state() => Vec::new(),
            _ => self.listed_workspaces(&self.workspace).await?,
        };
        let mut live = Vec::new();
        for name in names.into_iter().filter(|name| *name != self.workspace && is_wanted(name)) {
            let state = match backend.kind.as_str() {
                "local" => {
                    let (backend, settings) = (backend.kind.clone(), backend.settings.clone());
                    let location = StateLocation { backend, settings, workspace: name.clone() };
                    super::other_state::read_local_state(self.code_dir(), &location)
                        .unwrap_or(Ok(String::new()))
                }
                _ => self
                    .capture(&["state", "pull", "-no-color"], None, &name)
                    .await
                    .and_then(files::into_text),
            };
            // The default workspace is listed even if it has no state.
            if name == DEFAULT_WORKSPACE && state.as_ref().is_err_and(failed_to_create_state) {
                continue;
            }
            // A state that this login cannot read may well be production's.
            let is_empty = |text: String| {
                text.trim().is_empty()
                    || StateContents::parse(&text).is_some_and(|all| all.objects == 0)
            };
            live.extend((!state.is_ok_and(is_empty)).then_some(name));
        }
        Ok(live)
    }
}

/// Backends such as `azurerm` and `gcs` take a lock while opening a state only in order to create it,
/// which a read-only login cannot do. The engine has no other way to say that the state is missing.
fn failed_to_create_state(error: &anyhow::Error) -> bool {
    let says_so = |text: &str| {
        let text = text.to_lowercase();
        ["failed to lock", ".tflock", "resource \"leases\""].iter().any(|sign| text.contains(sign))
    };
    let diagnostics = error.downcast_ref::<Failure>().into_iter().flat_map(|one| &one.diagnostics);
    diagnostics.flat_map(|one| [&one.summary, &one.detail]).any(|text| says_so(text))
}
