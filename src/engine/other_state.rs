//! Reads another stack's state, to learn which of its outputs are sensitive.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Flavor, Workdir, terragrunt};
use crate::files;
use crate::plan::MAX_BYTES;
use crate::plan::outputs::{StateLocation, StateOutputs};

/// These backends leave a missing state of the default workspace missing. Most others create it as
/// soon as it is opened, and nearly all create a missing named workspace.
pub fn opens_without_creating(backend: &str) -> bool {
    ["local", "s3", "pg", "consul", "http"].contains(&backend)
}

/// Reads a state of the `local` backend without the engine. Its path is relative to `dir`.
pub fn local_state(dir: &Path, location: &StateLocation) -> Option<String> {
    read_local_state(dir, location)?.ok()
}

/// Returns `None` if there is no such state, and an error if it cannot be read.
pub(super) fn read_local_state(
    dir: &Path,
    location: &StateLocation,
) -> Option<anyhow::Result<String>> {
    let setting = |name: &str| location.settings.get(name).and_then(Value::as_str);
    let file = match location.workspace.as_str() {
        "default" => dir.join(setting("path").unwrap_or("terraform.tfstate")),
        named => {
            let workspaces = setting("workspace_dir").unwrap_or("terraform.tfstate.d");
            dir.join(workspaces).join(named).join("terraform.tfstate")
        }
    };
    let is_there = location.backend == "local" && file.is_file();
    is_there.then(|| files::read_text(&file, MAX_BYTES))
}

/// The ways in which a stack decrypts the states that it reads.
pub struct Decryption {
    /// Code for a module whose own state is encrypted in one of those ways.
    pub modules: Vec<String>,
    /// The variable files that the engine would read by itself in the stack's directory.
    pub automatic_files: Vec<String>,
}

impl Workdir {
    /// Returns `None` if the state cannot be read. The caller must know that opening it creates
    /// nothing.
    pub async fn other_state(
        &self,
        location: &StateLocation,
        decryption: impl FnOnce() -> Decryption,
    ) -> Result<Option<StateOutputs>> {
        if location.backend == "local" {
            let Some(text) = local_state(self.code_dir(), location) else { return Ok(None) };
            if let Some(state) = StateOutputs::parse(&text) {
                return Ok(Some(state));
            }
        }
        let scratch = files::private_scratch()?;
        let write =
            |name, code: &str| files::write_private(&scratch.path().join(name), code.as_bytes());
        let run = async |words: &[String], decrypts: bool| {
            let mut command = self.command_elsewhere(scratch.path(), &location.workspace);
            if !decrypts {
                command.env_remove("TF_ENCRYPTION");
            }
            command.args(words);
            let printed = self.run(command, |_| true).await?.stdout;
            anyhow::Ok(StateOutputs::parse(&String::from_utf8_lossy(terragrunt::json_in(&printed))))
        };
        write("backend.tf.json", &self.backend_code(location))?;
        // `init` sets the backend up, and then fails to find the state's providers in the empty
        // directory. That spares their download, and `state pull` does not need them.
        run(&["init", "-input=false", "-plugin-dir=."].map(str::to_owned), false).await?;
        let mut pull = vec!["state".to_owned(), "pull".to_owned()];
        let mut state = run(&pull, false).await?;
        if state.is_none() && self.engine.flavor == Flavor::Tofu {
            let Decryption { modules, automatic_files } = decryption();
            pull.extend(self.arguments.variables_from_anywhere(self.code_dir(), &automatic_files));
            for code in modules {
                write("encryption.tf", &code)?;
                state = run(&pull, true).await?;
                if state.is_some() {
                    break;
                }
            }
        }
        Ok(state)
    }

    fn backend_code(&self, location: &StateLocation) -> String {
        let mut settings = location.settings.clone();
        for (name, value) in &mut settings {
            let is_path = location.backend == "local"
                || name == "credentials"
                || ["_file", "_files", "_path", "_bundle"].iter().any(|end| name.ends_with(end));
            if is_path {
                make_absolute(value, self.code_dir());
            }
        }
        let code = json!({"terraform": {"backend": {&location.backend: settings}}}).to_string();
        match self.engine.flavor {
            // Only OpenTofu treats a backend's strings as templates.
            Flavor::Tofu => code.replace("${", "$${").replace("%{", "%%{"),
            Flavor::Terraform => code,
        }
    }
}

fn make_absolute(setting: &mut Value, dir: &Path) {
    match setting {
        Value::Array(items) => items.iter_mut().for_each(|item| make_absolute(item, dir)),
        Value::String(path) if !path.is_empty() && dir.join(&*path).exists() => {
            *path = dir.join(&*path).display().to_string();
        }
        _ => {}
    }
}
