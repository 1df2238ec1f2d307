//! Runs `init` in the stack's workspace, and names the cause if a missing state makes it fail.

use anyhow::Result;

use crate::console::Log;
use crate::engine::{self, Init, Workdir};
use crate::paths::DEFAULT_WORKSPACE;
use crate::report::prose::code;
use crate::stack::Module;

/// These backends store an empty state as soon as `init` finds none.
const CREATING_BACKENDS: [&str; 6] = ["azurerm", "gcs", "oss", "cos", "oci", "kubernetes"];

#[derive(Debug, thiserror::Error)]
#[error(
    "the workspace {} does not exist, and planning would create it. Check its name, or create it with `{engine} workspace new`",
    code(.name)
)]
pub struct MissingWorkspace {
    name: String,
    engine: &'static str,
}

/// `declared` is the code as far as it is known before `init`. A stack that names no workspace takes
/// the one that the backend picks, as `cloud` does.
pub async fn run(
    workdir: &mut Workdir,
    declared: &Module,
    backend_config: &[String],
    log: &Log,
) -> Result<()> {
    let progress = |line: &str| log.say(&format!("  {line}"));
    let is_named = workdir.workspace != DEFAULT_WORKSPACE;
    let is_known = workdir.unit.is_none() && !declared.incomplete;
    match declared.backend.as_deref() {
        // A local workspace is only a directory, which the first apply may create.
        None | Some("local") if is_known => {
            return workdir.init(Some(DEFAULT_WORKSPACE), backend_config, progress).await;
        }
        // The block may leave its workspace to `TF_WORKSPACE`.
        Some("cloud") if is_named => {
            return workdir.init(Some(&workdir.workspace), backend_config, progress).await;
        }
        _ => {}
    }
    let Init { result, workspace } = workdir.init_selected(backend_config, progress).await?;
    let is_replaced = workspace != workdir.workspace;
    match result {
        _ if is_named && is_replaced && workdir.backend()?.kind != "local" => Err(missing(workdir)),
        Ok(()) if is_named => Ok(()),
        Ok(()) => {
            workdir.workspace = workspace;
            Ok(())
        }
        Err(error) => after_failure(workdir, backend_config, error).await,
    }
}

async fn after_failure(
    workdir: &Workdir,
    backend_config: &[String],
    error: anyhow::Error,
) -> Result<()> {
    // Terragrunt has generated a unit's backend by now.
    let backend = Module::read(workdir.code_dir()).backend.unwrap_or_else(|| "local".to_owned());
    let is_named = workdir.workspace != DEFAULT_WORKSPACE;
    if is_named && backend == "cloud" {
        return workdir.init(Some(&workdir.workspace), backend_config, |_| {}).await;
    }
    // An `init` that misses its workspace keeps no backend that could list the others.
    if is_named && engine::opens_without_creating(&backend) {
        let in_default = workdir.init(Some(DEFAULT_WORKSPACE), backend_config, |_| {}).await;
        if backend == "local" {
            return in_default;
        }
    }
    let creates_states = CREATING_BACKENDS.contains(&backend.as_str());
    if backend == "local" || !(is_named || creates_states) {
        return Err(error);
    }
    let engine = workdir.engine.flavor.name();
    Err(match workdir.lists_workspace().await {
        Ok(false) => missing(workdir),
        Ok(true) if creates_states && workdir.state().await.is_err() => error.context(format!(
            "these credentials can list the states, but cannot open this stack's state. The `{backend}` backend creates a missing state during `init`, which read-only credentials cannot do. If the stack is new, run `{engine} init` in its directory once with credentials that can write"
        )),
        Err(_) if is_named && !workdir.has_backend() => error.context(format!(
            "cannot open the workspace {}. If it does not exist, check its name, or create it with \
             `{engine} workspace new`",
            code(&workdir.workspace)
        )),
        Ok(true) | Err(_) => error,
    })
}

fn missing(workdir: &Workdir) -> anyhow::Error {
    MissingWorkspace { name: workdir.workspace.clone(), engine: workdir.engine.flavor.name() }
        .into()
}
