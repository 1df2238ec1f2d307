//! Finds the engine's real binary.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::{Cancel, Flavor, pin, process};

#[derive(Clone)]
pub struct Engine {
    pub(super) program: PathBuf,
    pub flavor: Flavor,
}

impl Engine {
    /// Picks the engine that the repository's files ask for, else an engine that a setup action
    /// installed, else an engine on PATH.
    pub fn detect(dir: &Path, root: &Path, has_tofu_files: bool) -> Result<Self> {
        if let Some(flavor) =
            has_tofu_files.then_some(Flavor::Tofu).or_else(|| pin::flavor_for(dir, root))
        {
            return Self::from_flavor(flavor)
                .with_context(|| format!("the stack's files are for `{}`", flavor.name()));
        }
        let set_up =
            Flavor::ALL.into_iter().filter(|flavor| flavor.setup_action_binary().is_some());
        set_up.chain(Flavor::ALL).find_map(|flavor| Self::from_flavor(flavor).ok()).ok_or_else(
            || {
                anyhow!(
                    "neither `tofu` nor `terraform` is on PATH. Install one (in a workflow, with \
                 opentofu/setup-opentofu or hashicorp/setup-terraform), or pass `--engine PATH`"
                )
            },
        )
    }

    /// `choice` is `tofu`, `terraform`, another program's name, or a path from `base`.
    pub async fn chosen(choice: &str, base: &Path, cancel: &Cancel) -> Result<Self> {
        if let Some(flavor) = Flavor::named(choice) {
            return Self::from_flavor(flavor);
        }
        let program = behind_wrapper(find(choice, base)?);
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        let flavor = match Flavor::named(name.trim_end_matches("-bin")) {
            Some(flavor) => flavor,
            None => ask_flavor(&program, cancel).await?,
        };
        Ok(Self { program, flavor })
    }

    /// Runs in `dir`, since a version manager picks the version by directory.
    pub async fn version(&self, dir: &Path, cancel: &Cancel) -> Result<String> {
        let mut command = process::command(&self.program);
        command.current_dir(dir).args(["version", "-json"]).env("CHECKPOINT_DISABLE", "1");
        let output = process::run(command, cancel, |_| true).await?;
        let printed: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        printed["terraform_version"].as_str().map(str::to_owned).with_context(|| {
            format!(
                "`{} version -json` printed no version ({}); is it a wrapper script?",
                self.program.display(),
                output.status
            )
        })
    }

    pub fn at(program: PathBuf, flavor: Flavor) -> Self {
        Self { program, flavor }
    }

    pub fn from_flavor(flavor: Flavor) -> Result<Self> {
        let on_path = || find(flavor.name(), Path::new(".")).map(behind_wrapper);
        Ok(Self { program: flavor.setup_action_binary().map_or_else(on_path, Ok)?, flavor })
    }
}

pub(super) fn find(program: &str, base: &Path) -> Result<PathBuf> {
    let found = which::which_in(program, std::env::var_os("PATH"), base).map_err(|_| {
        anyhow!("the engine `{program}` is not found. Install it, or choose another engine with `--engine`")
    })?;
    Ok(std::path::absolute(found)?)
}

/// The setup actions' wrappers copy secrets to `GITHUB_OUTPUT` and forward no signals. They keep the
/// real binary beside them, as `NAME-bin`.
fn behind_wrapper(program: PathBuf) -> PathBuf {
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    which::which(program.with_file_name(format!("{name}-bin"))).unwrap_or(program)
}

async fn ask_flavor(program: &Path, cancel: &Cancel) -> Result<Flavor> {
    let mut command = process::command(program);
    command.arg("version");
    let output = process::run(command, cancel, |_| true).await?;
    let says = |name: &str| {
        String::from_utf8_lossy(&output.stdout).lines().any(|line| line.starts_with(name))
    };
    if says("OpenTofu v") {
        Ok(Flavor::Tofu)
    } else if says("Terraform v") {
        Ok(Flavor::Terraform)
    } else {
        bail!(
            "`{} version` names neither OpenTofu nor Terraform; check `--engine`",
            program.display()
        )
    }
}
