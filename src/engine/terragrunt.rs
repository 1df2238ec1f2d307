//! Runs the engine through Terragrunt, which works in a copy of the code under its cache.

mod by_command;
mod extra_arguments;
mod inspect;
mod mocks;
mod rendered;
mod shim;
mod syntax;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use tokio::process::Command;
use tokio::sync::Mutex;

pub use self::inspect::DependenciesInCode;
pub use self::rendered::Rendered;
pub use self::syntax::json_in;

use self::extra_arguments::ExtraArguments;
use self::shim::{ENGINE, Shim};
use super::process::{self, Output};
use super::{Cancel, Engine, Failure, locate};
use crate::plan::events::Diagnostic;

pub const NAME: &str = super::tool::TERRAGRUNT;

/// With these variables Terragrunt would run other units too, or hide the cause of a failure.
const UNWANTED: [&str; 6] = [
    "TG_ALL",
    "TG_GRAPH",
    "TG_LOG_DISABLE",
    "TG_LOG_CUSTOM_FORMAT",
    "TERRAGRUNT_LOG_DISABLE",
    "TERRAGRUNT_LOG_CUSTOM_FORMAT",
];

const SETTINGS: [(&str, &str); 7] = [
    // Outputs that Terragrunt read straight from a state would bypass the shim.
    ("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true"),
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_TF_FORWARD_STDOUT", "true"),
    ("TG_NO_AUTO_RETRY", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_LOG_FORMAT", "json"),
    ("TG_LOG_LEVEL", "warn"),
];

const NO_OUTPUTS: &str = "Apply the dependency first. If both units were destroyed, delete their directories. To plan with `mock_outputs`, leave `mock_outputs_allowed_terraform_commands` unset, or list init, plan, show, state, print and render in it.";

/// The code of each feature's default.
pub type Features = BTreeMap<String, String>;

pub struct Terragrunt {
    program: PathBuf,
    /// The repository's root as it appears in Terragrunt's messages, and as a path from the unit.
    root: (String, String),
    pub(super) code_dir: OnceCell<PathBuf>,
    /// The workspace that the stack was given. The dependencies are read in it too.
    workspace: String,
    shim: Option<Shim>,
    extra_arguments: OnceCell<ExtraArguments>,
    /// What `extra_arguments` has for `apply`, apart from variables.
    pub(super) apply_flags: RefCell<Vec<String>>,
    has_mocked: Cell<bool>,
    /// The features that the stand-in unit in `by_command` must declare.
    features: RefCell<Features>,
    /// Commands run one at a time, since each rewrites the generated files that another may be
    /// reading.
    pub(super) turn: Mutex<()>,
}

#[derive(Deserialize)]
struct LogLine {
    level: String,
    msg: String,
}

impl Terragrunt {
    /// `program` is a name, or a path from `base`.
    pub fn find(
        program: &str,
        base: &Path,
        root: &Path,
        unit: &str,
        workspace: &str,
    ) -> Result<Self> {
        let program = locate::find(program, base).context("the stack is a Terragrunt unit")?;
        let depth = unit.split('/').filter(|step| *step != ".").count();
        Ok(Self {
            root: (format!("{}/", root.display()), "../".repeat(depth)),
            program,
            code_dir: OnceCell::new(),
            workspace: workspace.to_owned(),
            shim: Shim::install()?,
            extra_arguments: OnceCell::new(),
            apply_flags: RefCell::default(),
            has_mocked: Cell::new(false),
            features: RefCell::default(),
            turn: Mutex::new(()),
        })
    }

    pub fn is_named_by(choice: &str) -> bool {
        Path::new(choice).file_stem().is_some_and(|name| name.to_string_lossy().starts_with(NAME))
    }

    /// The engine that `TG_TF_PATH` tells Terragrunt to run.
    pub fn chosen_engine() -> Option<String> {
        std::env::var(ENGINE).ok().filter(|path| !path.is_empty())
    }

    pub(super) fn command(&self, engine: &Path) -> Command {
        let mut command = process::command(&self.program);
        UNWANTED.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(SETTINGS).env(ENGINE, engine).env_remove("TF_WORKSPACE");
        command.envs((self.workspace != "default").then_some(("TF_WORKSPACE", &self.workspace)));
        self.shim.iter().for_each(|shim| shim.put_before(engine, &mut command));
        command
    }

    /// Writes the units of the `terragrunt.stack.hcl` in `dir`.
    pub async fn generate_units(&self, dir: &Path, engine: &Engine, cancel: &Cancel) -> Result<()> {
        let mut command = self.command(&engine.program);
        command.args(["stack", "generate"]).current_dir(dir);
        let mut output = process::run(command, cancel, |_| true).await?;
        self.read_log(&mut output);
        if output.status.success() {
            return Ok(());
        }
        Err(Failure {
            command: format!("{NAME} stack generate"),
            ending: output.status.to_string(),
            diagnostics: Diagnostic::errors_in(&String::from_utf8_lossy(&output.stderr))
                .into_iter()
                .collect(),
            partial_plan: None,
            was_killed: false,
        }
        .into())
    }

    /// Runs the engine with the unit's login and inputs, but not on the unit's code.
    pub(super) fn exec_command(&self, engine: &Path) -> Command {
        let mut command = self.command(engine);
        command
            .args(["exec", "--"])
            .arg(self.shim.as_ref().map_or(engine.to_owned(), Shim::script));
        command
    }

    /// Sets these variables for the engine's command `name`, and adds the variables that only
    /// `plan` has.
    pub(super) fn set_for_engine<'v>(
        &self,
        command: &mut Command,
        name: &str,
        variables: impl IntoIterator<Item = (&'v str, &'v str)>,
        exact_words: Option<&[String]>,
    ) {
        let extra = self.extra_arguments.get();
        let mut all = extra.map(|extra| extra.missing_environment(name)).unwrap_or_default();
        all.extend(variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        match self.shim {
            Some(_) => Shim::adjust(command, &all, exact_words),
            None => _ = command.env_remove("TF_WORKSPACE").envs(all),
        }
    }

    /// A variable that `extra_arguments` sets for `plan`.
    pub(super) fn plan_variable(&self, name: &str) -> Option<String> {
        self.extra_arguments.get()?.environment("plan").remove(name)
    }

    /// Replaces Terragrunt's JSON log on stderr with errors in the engine's format. The phrases
    /// that it looks for only choose the wording of a failure.
    pub(super) fn read_log(&self, output: &mut Output) {
        let (mut engine, mut own) = (String::new(), String::new());
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            match serde_json::from_str::<LogLine>(line) {
                Ok(LogLine { level, .. }) if level == "warn" => {}
                Ok(LogLine { msg, .. }) => {
                    // A hook's command line may have secrets in it.
                    let msg = msg.split(" (command: ").next().unwrap_or_default();
                    own.extend([msg.replace(&self.root.0, &self.root.1).trim_end(), "\n"]);
                }
                Err(_) => engine.extend([line, "\n"]),
            }
        }
        output.stderr = match own {
            _ if let Some(line) = own.lines().find(|line| line.contains("detected no outputs")) => {
                let which = line.split(" but ").next().unwrap_or_default().trim_start_matches("* ");
                format!("Error: A dependency has no outputs yet\n{which}. {NO_OUTPUTS}")
            }
            _ if let Some(line) = own.lines().find(|line| is_about_a_hook(line)) => {
                format!("{engine}Error: A hook failed\n{line}")
            }
            // Terragrunt's message only repeats the engine's command line, which may contain
            // secrets.
            _ if own.contains("Failed to execute")
                && (!engine.trim().is_empty() || !output.stdout.is_empty()) =>
            {
                engine
            }
            _ if own.contains("Error: ") || own.is_empty() => engine + &own,
            _ => format!("{engine}Error: Terragrunt failed\n{own}"),
        }
        .into();
    }
}

/// Matches "hook" as a whole word, and not in a path such as `webhooks/main.tf`.
fn is_about_a_hook(line: &str) -> bool {
    line.split_whitespace().any(|word| word.trim_end_matches(':').eq_ignore_ascii_case("hook"))
}
