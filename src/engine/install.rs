//! Gets the release of an engine or of Terragrunt that a stack asks for. mise does the installing: it
//! downloads each release from its maker, and checks it against the maker's checksums.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::Mutex;

use super::{Cancel, Engine, Tool, locate, process};
use crate::files;
use crate::version::Wanted;

impl Tool {
    /// The program on `PATH`, with its version. A version manager picks that by the directory.
    async fn on_path(self, dir: &Path, cancel: &Cancel) -> Result<(PathBuf, String)> {
        let Self::Engine(flavor) = self else {
            let program = locate::find(self.program(), Path::new("."))?;
            let mut command = process::command(&program);
            command.arg("--version").current_dir(dir);
            let printed = process::run(command, cancel, |_| true).await?.stdout;
            let printed = String::from_utf8_lossy(&printed);
            let version = printed.split_whitespace().last().unwrap_or_default();
            return Ok((program, version.trim_start_matches('v').to_owned()));
        };
        let engine = Engine::from_flavor(flavor)?;
        let version = engine.version(dir, cancel).await?;
        Ok((engine.program, version))
    }
}

#[derive(Default)]
pub struct Installer {
    /// Without this, a release that is not on `PATH` is an error.
    may_install: bool,
    /// For github.com, which limits anonymous requests for the releases that it hosts.
    token: Option<String>,
    /// Locked during an install, so that stacks which run at once do not install one release twice.
    found: Mutex<Vec<(Tool, Wanted, PathBuf)>>,
}

impl Installer {
    pub fn new(may_install: bool, token: Option<String>) -> Self {
        Self { may_install, token, ..Self::default() }
    }

    /// The path of a release that fits. One on `PATH` is preferred. `dir` is the stack's directory.
    pub async fn get(
        &self,
        tool: Tool,
        wanted: &Wanted,
        dir: &Path,
        cancel: &Cancel,
    ) -> Result<PathBuf> {
        let mut found = self.found.lock().await;
        if let Some((.., program)) =
            found.iter().find(|known| (known.0, &known.1) == (tool, wanted))
        {
            return Ok(program.clone());
        }
        let (name, demands) = (tool.program(), wanted.described());
        let dir = dir.ancestors().find(|dir| dir.exists()).unwrap_or(dir);
        let program = match tool.on_path(dir, cancel).await {
            Ok((program, version)) if wanted.accepts(&version) => program,
            _ if self.may_install => {
                let installed = self.install(tool, wanted, cancel).await;
                installed.with_context(|| format!("cannot install `{name}` for {demands}"))?
            }
            Ok((_, version)) => bail!(
                "`{name}` on PATH has the version {version}, but the stack needs {demands}. Pass `--install` to have plangate install it, or set the Action's input `install`"
            ),
            Err(error) => return Err(error),
        };
        found.push((tool, wanted.clone(), program.clone()));
        Ok(program)
    }

    async fn install(&self, tool: Tool, wanted: &Wanted, cancel: &Cancel) -> Result<PathBuf> {
        let version = match wanted.exact() {
            Some(exact) => exact.to_owned(),
            None => {
                let releases = self.mise(&["ls-remote", tool.package()], cancel).await?;
                ensure!(
                    !releases.trim().is_empty(),
                    "mise could not list its releases. Check the network, or name an exact version"
                );
                let chosen = wanted.choose(releases.lines().map(str::trim));
                chosen.context("no release fits. Correct the version")?.to_owned()
            }
        };
        let release = format!("{}@{version}", tool.package());
        let installed = self.mise(&["install", &release], cancel).await;
        installed.with_context(|| format!("check that the version {version} exists"))?;
        let dirs = self.mise(&["bin-paths", &release], cancel).await?;
        let dirs: OsString = std::env::join_paths(dirs.lines())?;
        which::which_in(tool.program(), Some(dirs), ".")
            .with_context(|| format!("mise has installed {release}, but does not say where"))
    }

    /// mise runs away from the checkout and reads no configuration, since a pull request's own
    /// `mise.toml` could choose other downloads, or run commands.
    async fn mise(&self, words: &[&str], cancel: &Cancel) -> Result<String> {
        let program = which::which("mise").ok().context(
            "plangate installs with mise, which is not on PATH. In a workflow, run `plangate init --update` to add the step for it",
        )?;
        let (mut command, elsewhere) = (process::command(&program), files::private_scratch()?);
        command.args(words).current_dir(elsewhere.path());
        command.envs([("MISE_NO_CONFIG", "1"), ("MISE_YES", "1"), ("NO_COLOR", "1")]);
        command.envs(self.token.iter().map(|token| ("MISE_GITHUB_TOKEN", token)));
        let output = process::run(command, cancel, |_| true).await?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        let first = complaints.lines().find_map(|line| line.strip_prefix("mise ERROR "));
        ensure!(output.status.success(), "mise says: {}", first.unwrap_or(complaints.trim()));
        files::into_text(output.stdout)
    }
}
