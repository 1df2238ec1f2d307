//! The `.terraform` directory that the engine keeps beside a stack's code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Workdir;
use crate::freshness::Backend;
use crate::paths::portable;
use crate::state_address::{BackendSettings, StateAddress};
use crate::{digest, files};

/// The file in the data directory that `workspace select` writes.
pub(super) const SELECTED_WORKSPACE: &str = "environment";

/// The workspace that the engine would use in `dir`, if anyone has chosen one.
pub fn selected_workspace(dir: &Path) -> Option<String> {
    let from_file = || workspace_in(&data_dir(dir, None).join(SELECTED_WORKSPACE));
    std::env::var("TF_WORKSPACE").ok().and_then(named).or_else(from_file)
}

pub(super) fn workspace_in(file: &Path) -> Option<String> {
    files::read_text(file, files::MIB).ok().and_then(named)
}

fn named(name: String) -> Option<String> {
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

pub fn data_dir(dir: &Path, own_data: Option<&str>) -> PathBuf {
    let moved = std::env::var_os("TF_DATA_DIR").filter(|path| !path.is_empty());
    let mut path = dir.join(moved.unwrap_or_else(|| ".terraform".into()));
    path.extend(own_data.map(|name| format!("plangate-{name}")));
    path
}

/// Whether a file with this path from the root would choose the workspace or the backend.
pub fn selects_state(file: &str) -> bool {
    let file = format!("/{file}");
    ["/.terraform/plangate", "/.terragrunt-cache/"].iter().any(|dir| file.contains(dir))
        || ["/.terraform/environment", "/.terraform/terraform.tfstate"]
            .iter()
            .any(|name| file.ends_with(name))
}

/// The provider cache for one of the workers that run at once.
pub fn plugin_cache(root: &Path, job: usize) -> Result<PathBuf> {
    let dir = match std::env::var_os("TF_PLUGIN_CACHE_DIR").filter(|path| !path.is_empty()) {
        Some(given) if job == 0 => std::path::absolute(given)?,
        Some(given) => std::path::absolute(given)?.join(format!("plangate-{job}")),
        None => {
            files::write_inside(root, ".terraform/plangate-plugins/.gitignore", b"*\n")?;
            root.join(format!(".terraform/plangate-plugins/{job}"))
        }
    };
    files::create_private_dir(&dir).map(|()| dir)
}

impl Workdir {
    pub(super) fn data_dir(&self) -> PathBuf {
        match self.unit.as_ref().and_then(|unit| unit.plan_variable("TF_DATA_DIR")) {
            Some(moved) => self.code_dir().join(moved),
            None => data_dir(self.code_dir(), self.own_data.as_deref()),
        }
    }

    /// Whether an `init` has got as far as setting up a backend.
    pub fn has_backend(&self) -> bool {
        self.data_dir().join("terraform.tfstate").exists()
    }

    /// The backend that the directory is initialised for.
    pub fn backend(&self) -> Result<Backend> {
        let BackendSettings { kind, settings } = self.backend_settings()?;
        let set = settings.into_iter().filter(|(_, value)| !value.is_null());
        let settings =
            set.map(|(name, value)| (name, digest::of_parts([value.to_string()]))).collect();
        Ok(Backend { kind, settings })
    }

    /// Where the initialised directory keeps its state. `root` is the repository's root.
    pub fn state_address(&self, root: &Path) -> Result<StateAddress> {
        let dir = self.code_dir().strip_prefix(root).unwrap_or(self.code_dir());
        Ok(self.backend_settings()?.address(&self.workspace, root, &portable(dir)))
    }

    pub(super) fn backend_settings(&self) -> Result<BackendSettings> {
        #[derive(Default, Deserialize)]
        struct Initialised {
            backend: Option<Settings>,
        }
        #[derive(Deserialize)]
        struct Settings {
            #[serde(rename = "type")]
            kind: String,
            #[serde(default)]
            config: serde_json::Map<String, serde_json::Value>,
        }
        let Initialised { backend } = self.read_data("terraform.tfstate")?;
        Ok(backend.map_or_else(BackendSettings::local, |Settings { kind, config }| {
            BackendSettings { kind, settings: config }
        }))
    }

    /// The directory of each module that `init` installed, by the names of its calls.
    pub fn installed_modules(&self) -> Result<BTreeMap<String, PathBuf>> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Installed {
            modules: Vec<Record>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Record {
            key: String,
            dir: String,
        }
        let Installed { modules } = self.read_data("modules/modules.json")?;
        Ok(modules
            .into_iter()
            .map(|record| (record.key, self.code_dir().join(record.dir)))
            .collect())
    }

    /// The parse error is dropped, since serde's message could quote a secret.
    fn read_data<T: Default + DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.data_dir().join(name);
        if !path.exists() {
            return Ok(T::default());
        }
        let parsed = serde_json::from_slice(&files::read(&path, 16 * files::MIB)?);
        parsed.ok().with_context(|| {
            format!(
                "{} is damaged; delete the directory that contains it, and try again",
                path.display()
            )
        })
    }
}
