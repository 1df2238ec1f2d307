//! Evaluates a unit's configuration as Terragrunt does for `init`, `plan` or `apply`. Under `render`,
//! `get_terraform_command()` and `get_terraform_cli_args()` tell of `render` itself.
//!
//! So Terragrunt gets the real command, but for a stand-in unit. The stand-in reads the
//! configuration, writes it to a file, and has a hook that fails before any engine starts.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::syntax::{literal, quoted};
use super::{Rendered, Terragrunt};
use crate::engine::Workdir;
use crate::files;
use crate::plan::MAX_BYTES;

impl Terragrunt {
    /// Adopts the feature defaults that Terragrunt has evaluated. Returns whether any has changed.
    pub(super) fn adopt_features(&self, rendered: &Rendered) -> bool {
        let (mut features, mut is_new) = (self.features.borrow_mut(), false);
        for (name, feature) in rendered.feature.iter().flatten() {
            let default = literal(&feature["default"]);
            is_new |= features.insert(name.clone(), default.clone()) != Some(default);
        }
        is_new
    }
}

impl Workdir {
    /// `config` is a configuration file, or the unit's directory.
    pub(super) async fn render_for(&self, name: &str, config: &Path) -> Result<Rendered> {
        let Some(unit) = &self.unit else { return Ok(Rendered::default()) };
        let flags = match name {
            "plan" => {
                let own = ["-lock=false".to_owned()].into_iter().chain(self.arguments.all());
                own.chain(Self::PLAN_FLAGS.map(str::to_owned)).collect()
            }
            "apply" => Vec::from(Self::APPLY_FLAGS.map(str::to_owned)),
            _ => Vec::from(Self::INIT_FLAGS.map(str::to_owned)),
        };
        let rendered = self.run_stand_in(unit, name, &flags, config).await?;
        // The answer has the defaults for this command, but was made with those of the stand-in.
        if config == self.dir && unit.adopt_features(&rendered) {
            return self.run_stand_in(unit, name, &flags, config).await;
        }
        Ok(rendered)
    }

    /// The file must be in the unit's directory, since `get_original_terragrunt_dir()` and the
    /// cache are relative to it.
    pub(super) fn temporary_config(&self, code: &str) -> Result<NamedTempFile> {
        let mut file = (tempfile::Builder::new().prefix(".plangate-").suffix(".hcl"))
            .tempfile_in(&self.dir)
            .context("cannot write a temporary file in the unit's directory; make it writable")?;
        file.write_all(code.as_bytes())?;
        Ok(file)
    }

    async fn run_stand_in(
        &self,
        unit: &Terragrunt,
        name: &str,
        flags: &[String],
        config: &Path,
    ) -> Result<Rendered> {
        let scratch = files::private_scratch()?;
        files::create_private_dir(&scratch.path().join("empty"))?;
        let mut code = stand_in_code(&std::path::absolute(config)?, scratch.path());
        // `read_terragrunt_config` misses the features of included files, but passes on its caller's.
        for (name, default) in unit.features.borrow().iter() {
            code += &format!("feature {name:?} {{\n  default = {default}\n}}\n");
        }
        let stand_in = self.temporary_config(&code)?;

        let mut command = self.prepared(unit.command(&self.engine.program));
        command.env("TG_CONFIG", stand_in.path()).args(["run", "--no-auto-init", "--"]);
        command.arg(name).args(flags).args((name != "init").then_some("saved.tfplan"));
        let output = self.run(command, |_| true).await?;
        let failed = || {
            format!(
                "Terragrunt cannot evaluate the unit's configuration for `{name}`; check the code that depends \
                 on `get_terraform_command()` or `get_terraform_cli_args()`"
            )
        };
        let Ok(json) = files::read(&scratch.path().join("answer.json"), MAX_BYTES) else {
            self.succeeded(name, output).with_context(failed)?;
            anyhow::bail!(failed());
        };
        // serde's own message could quote a secret.
        serde_json::from_slice(&json).ok().with_context(failed)
    }
}

fn stand_in_code(config: &Path, scratch: &Path) -> String {
    let [cache, empty, missing, answer] =
        ["cache", "empty", "missing", "answer.json"].map(|name| quoted(&scratch.join(name)));
    let config = quoted(config);
    format!(
        r#"download_dir = {cache}
terraform {{
  source = {empty}
  before_hook "stop" {{
    commands = ["init", "plan", "apply"]
    execute  = [{missing}]
  }}
}}
generate "answer" {{
  path              = {answer}
  if_exists         = "overwrite"
  disable_signature = true
  contents          = jsonencode(read_terragrunt_config({config}))
}}
"#
    )
}
