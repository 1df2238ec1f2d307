//! A script between Terragrunt and the engine. It does what Terragrunt has no setting for:
//!
//! - It keeps what `output -json` prints for each dependency, since only that has the sensitive flags.
//! - On request it keeps each dependency's state too, which shows what that unit has read from others.
//! - It gives the unit's engine a workspace and an environment that its dependencies do not get.
//! - It sets the arguments of `apply`. Terragrunt 1.0 drops the `-var` of `["-var", "a=b"]` there,
//!   and passes the value on as if it were a second plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

use super::syntax::json_in;
use crate::files;
use crate::plan::MAX_BYTES;
use crate::plan::outputs::PrintedOutputs;

/// The variable that tells Terragrunt which engine to run.
pub const ENGINE: &str = "TG_TF_PATH";
/// Tells the unit's own command from those that Terragrunt runs for its dependencies.
const MARKER: &str = "-plangate-unit";

pub struct Shim {
    directory: tempfile::TempDir,
}

impl Shim {
    /// Returns `None` where the script cannot run: on Windows, without Bash, or on a `noexec`
    /// mount.
    pub fn install() -> Result<Option<Self>> {
        let shim = Self { directory: files::private_scratch()? };
        files::create_private_dir(&shim.records())?;
        files::write_private(&shim.script(), include_bytes!("shim.sh"))?;
        #[cfg(unix)]
        std::fs::set_permissions(
            shim.script(),
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )?;
        let runs =
            cfg!(unix) && which::which("bash").is_ok() && which::which(shim.script()).is_ok();
        Ok(runs.then_some(shim))
    }

    pub fn script(&self) -> PathBuf {
        self.directory.path().join("engine")
    }

    fn records(&self) -> PathBuf {
        self.directory.path().join("outputs")
    }

    fn states(&self) -> PathBuf {
        self.directory.path().join("states")
    }

    pub fn record_states(&self) -> Result<()> {
        files::create_private_dir(&self.states())
    }

    /// Ends the recording. A state that could not be read is empty.
    pub fn take_states(&self) -> Result<Vec<(PrintedOutputs, String)>> {
        let mut states = Vec::new();
        for name in files::names_in(&self.states())? {
            let printed = files::read(&self.records().join(&name), MAX_BYTES)?;
            let state = files::read_text(&self.states().join(&name), MAX_BYTES)?;
            let outputs =
                PrintedOutputs::parse(json_in(&printed)).filter(|outputs| !outputs.is_empty);
            states.extend(outputs.map(|outputs| (outputs, state)));
        }
        std::fs::remove_dir_all(self.states())?;
        Ok(states)
    }

    pub fn put_before(&self, engine: &Path, terragrunt: &mut Command) {
        terragrunt.env(ENGINE, self.script()).env("PLANGATE_ENGINE", engine);
    }

    /// `terragrunt` must already have the engine's command. `words` replaces that command.
    pub fn adjust(
        terragrunt: &mut Command,
        variables: &BTreeMap<String, String>,
        words: Option<&[String]>,
    ) {
        let quoted = |word: &String| format!("'{}' ", word.replace('\'', r"'\''"));
        let pairs = variables.iter().map(|(name, value)| quoted(&format!("{name}={value}")));
        let mut setup = format!("variables=({})", pairs.collect::<String>());
        if let Some(words) = words {
            setup += &format!("; words=({})", words.iter().map(quoted).collect::<String>());
        }
        terragrunt.arg(MARKER).env("PLANGATE_SETUP", setup);
    }

    /// Every set of outputs that Terragrunt has fetched so far.
    pub fn fetched(&self) -> Result<Vec<PrintedOutputs>> {
        let mut fetched = Vec::new();
        for name in files::names_in(&self.records())? {
            let printed = files::read(&self.records().join(name), MAX_BYTES)?;
            fetched.extend(PrintedOutputs::parse(json_in(&printed)));
        }
        Ok(fetched)
    }
}
