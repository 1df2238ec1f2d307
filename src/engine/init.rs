//! `init`, in the stack's own workspace and without creating that workspace.

use anyhow::Result;

use super::Workdir;
use super::data_dir::{SELECTED_WORKSPACE, workspace_in};
use crate::files;

pub struct Init {
    pub result: Result<()>,
    /// The engine selects another workspace if the wanted one is missing and there is only one.
    pub workspace: String,
}

impl Workdir {
    pub(super) const INIT_FLAGS: [&str; 2] = ["-input=false", "-no-color"];

    /// Asks for the workspace as `workspace select` would. The engine then checks that it exists,
    /// whereas it may create the one that `TF_WORKSPACE` names. The user's own selection is put back.
    pub async fn init_selected(
        &self,
        backend_config: &[String],
        progress: impl FnMut(&str),
    ) -> Result<Init> {
        let file = self.data_dir().join(SELECTED_WORKSPACE);
        let earlier = file.exists().then(|| files::read(&file, files::MIB)).transpose()?;
        files::create_private_dir(&self.data_dir())?;
        files::write_private(&file, self.workspace.as_bytes())?;
        let result = self.init(None, backend_config, progress).await;
        let workspace = workspace_in(&file).unwrap_or_else(|| "default".to_owned());
        match earlier {
            Some(earlier) => files::write_private(&file, &earlier)?,
            None => files::remove_if_present(&file)?,
        }
        // Terragrunt treats a unit as initialised even if its data directory is empty.
        let _ = std::fs::remove_dir(self.data_dir());
        Ok(Init { result, workspace })
    }

    pub async fn init(
        &self,
        workspace: Option<&str>,
        backend_config: &[String],
        mut progress: impl FnMut(&str),
    ) -> Result<()> {
        let mut command = self.command(&[&["init"], &Self::INIT_FLAGS[..]].concat(), workspace);
        command.args(self.arguments.variables_in(self.code_dir()));
        // Without settings from plangate, the settings of an earlier manual `init` must stay.
        if !backend_config.is_empty() {
            command.arg("-reconfigure");
            command.args(backend_config.iter().map(|setting| format!("-backend-config={setting}")));
        }
        let output = self.run(command, |line| {
            // Lines about downloading a module are left out: its URL can hold credentials.
            let line = String::from_utf8_lossy(line);
            if line.starts_with("Initializing ") || line.starts_with("- Install") {
                progress(line.trim_end());
            }
            true
        });
        self.succeeded("init", output.await?).map(drop)
    }
}
