//! Evaluates a unit's configuration as Terragrunt does for `plan` or `apply`. Under `render`,
//! `get_terraform_command()` and `get_terraform_cli_args()` tell of `render` itself.
//!
//! So Terragrunt gets the real command, but for a stand-in unit. The stand-in reads the
//! configuration, writes it to a file, and has a hook that fails before any engine starts.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Rendered, literal, quoted};
use crate::engine::Workdir;
use crate::files;
use crate::plan::MAX_BYTES;

impl Workdir {
    /// `config` is a configuration file, or the unit's directory.
    pub async fn render_for_plan(&self, config: &Path) -> Result<Rendered> {
        let mut words = vec!["plan".to_owned(), "-lock=false".to_owned()];
        words.extend(self.arguments.all().chain(Self::PLAN_FLAGS.map(str::to_owned)));
        self.render_for(config, words).await
    }

    pub(super) async fn render_for_apply(&self, config: &Path) -> Result<Rendered> {
        self.render_for(
            config,
            ["apply"].iter().chain(&Self::APPLY_FLAGS).map(ToString::to_string).collect(),
        )
        .await
    }

    async fn render_for(&self, config: &Path, words: Vec<String>) -> Result<Rendered> {
        let Some(unit) = &self.unit else { return Ok(Rendered::default()) };
        let scratch = files::private_scratch()?;
        files::create_private_folder(&scratch.path().join("empty"))?;
        // `get_original_terragrunt_dir()` returns the directory of this file.
        let stand_in =
            tempfile::Builder::new().prefix(".plangate-").suffix(".hcl").tempfile_in(&self.dir);
        let mut stand_in = stand_in
            .context("cannot write a temporary file in the unit's directory; make it writable")?;
        let mut code = stand_in_code(&std::path::absolute(config)?, scratch.path());
        // `read_terragrunt_config` misses the features of included files, but passes on its caller's.
        for (name, default) in unit.features.borrow().iter() {
            code += &format!("feature {name:?} {{\n  default = {}\n}}\n", literal(default));
        }
        stand_in.write_all(code.as_bytes())?;

        let mut command = self.prepared(unit.command(&self.engine.program));
        command.env("TG_CONFIG", stand_in.path()).args(["run", "--no-auto-init", "--"]);
        command.args(&words).arg("saved.tfplan");
        let output = self.run(command, |_| true).await?;
        let failed = || {
            format!(
                "Terragrunt cannot evaluate the unit's configuration for `{}`; check the code that depends \
                 on `get_terraform_command()` or `get_terraform_cli_args()`",
                words[0]
            )
        };
        let Ok(json) = files::read(&scratch.path().join("answer.json"), MAX_BYTES) else {
            self.succeeded(&words[0], output).with_context(failed)?;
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
    commands = ["plan", "apply"]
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
