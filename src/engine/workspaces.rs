//! The workspaces that a stack's backend has.

use anyhow::Result;

use super::{Workdir, opens_without_creating};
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
                // The default workspace is listed even if it has no state.
                kind if name == DEFAULT_WORKSPACE && !opens_without_creating(kind) => continue,
                _ => self
                    .capture(&["state", "pull", "-no-color"], None, &name)
                    .await
                    .and_then(files::into_text),
            };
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
