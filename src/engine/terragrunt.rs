//! Runs the engine through Terragrunt, which works in a copy of the code under its cache.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;
use tokio::sync::Mutex;

use super::process::{self, Output};
use super::{Workdir, locate};

pub const NAME: &str = "terragrunt";

const ENGINE: &str = "TG_TF_PATH";

/// With these it would run other units too, or keep quiet about mocks.
const UNWANTED: [&str; 4] = ["TG_ALL", "TG_GRAPH", "TG_LOG_DISABLE", "TG_LOG_CUSTOM_FORMAT"];

const SETTINGS: [(&str, &str); 6] = [
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_TF_FORWARD_STDOUT", "true"),
    ("TG_NO_AUTO_RETRY", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_LOG_FORMAT", "json"),
    ("TG_LOG_LEVEL", "warn"),
];

const NO_OUTPUTS: &str = "Apply it first, or if both were destroyed, delete them. To plan on `mock_outputs`, \
    `mock_outputs_allowed_terraform_commands` must be unset or have init, plan, show, state, print and render.";

pub struct Terragrunt {
    program: PathBuf,
    /// The repository's root as its messages have it, and as a path from the unit.
    root: (String, String),
    pub(super) code_dir: OnceCell<PathBuf>,
    has_mocked: Cell<bool>,
    /// Each run writes the generated files anew, under any other that reads them.
    pub(super) turn: Mutex<()>,
}

#[derive(Default, Deserialize)]
struct Rendered {
    inputs: Option<BTreeMap<String, Value>>,
    dependency: Option<BTreeMap<String, Dependency>>,
    exclude: Option<Exclude>,
}

#[derive(Deserialize)]
struct Exclude {
    #[serde(rename = "if")]
    holds: bool,
    actions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Dependency {
    config_path: String,
    skip: Option<bool>,
    mock_outputs: Option<BTreeMap<String, Value>>,
    mock_outputs_merge_strategy_with_state: Option<String>,
    mock_outputs_merge_with_state: Option<bool>,
}

#[derive(Deserialize)]
struct LogLine {
    level: String,
    msg: String,
}

impl Terragrunt {
    /// `program` is a name, or a path from `base`.
    pub fn find(program: &str, base: &Path, root: &Path, unit: &str) -> Result<Self> {
        let program = locate::find(program, base).context("the stack is a Terragrunt unit")?;
        let depth = unit.split('/').filter(|step| *step != ".").count();
        Ok(Self {
            root: (format!("{}/", root.display()), "../".repeat(depth)),
            program,
            code_dir: OnceCell::new(),
            has_mocked: Cell::new(false),
            turn: Mutex::new(()),
        })
    }

    pub fn is_named_by(choice: &str) -> bool {
        Path::new(choice).file_stem().is_some_and(|name| name.to_string_lossy().starts_with(NAME))
    }

    /// The engine that the environment tells it to run.
    pub fn chosen_engine() -> Option<String> {
        std::env::var(ENGINE).ok().filter(|path| !path.is_empty())
    }

    pub(super) fn command(&self, engine: &Path) -> Command {
        let mut command = process::command(&self.program);
        UNWANTED.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(SETTINGS).env(ENGINE, engine);
        command
    }

    /// Notes any use of mocks, and leaves on stderr what the engine would have put there. Terragrunt 1.0
    /// tells these only in prose; `tests/it/terragrunt.rs` holds it to each phrase.
    pub(super) fn read_log(&self, output: &mut Output) {
        let (mut engine, mut own) = (String::new(), String::new());
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            self.has_mocked.set(self.has_mocked.get() || line.contains("mock outputs provided"));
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
            // That only repeats the engine's command line, which may have secrets in it.
            _ if own.contains("Failed to execute")
                && (engine.contains("Error: ") || !output.stdout.is_empty()) =>
            {
                engine
            }
            _ if own.contains("Error: ") || own.is_empty() => engine + &own,
            _ => format!("{engine}Error: Terragrunt failed\n{own}"),
        }
        .into();
    }
}

impl Workdir {
    /// A unit's inputs, by name.
    pub async fn unit_inputs(&self) -> Result<BTreeMap<String, Value>> {
        Ok(self.rendered().await?.inputs.unwrap_or_default())
    }

    /// The same after `init`, which also finds the folder that Terragrunt works in. `is_read` says whether the
    /// unit uses a dependency's output of that name.
    pub async fn inspect_unit(
        &self,
        is_read: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Value>> {
        #[derive(Deserialize)]
        struct Info {
            working_dir: PathBuf,
        }
        let Some(unit) = &self.unit else { return Ok(BTreeMap::new()) };
        let Info { working_dir } = self.ask_terragrunt(unit, &self.dir, &["info", "print"]).await?;
        unit.code_dir.get_or_init(|| working_dir);
        let Rendered { inputs, dependency, .. } = self.rendered().await?;
        for dependency in dependency.unwrap_or_default().into_values() {
            let is_used =
                self.silent_mocks(unit, dependency).await?.iter().any(|name| is_read(name));
            unit.has_mocked.set(unit.has_mocked.get() || is_used);
        }
        Ok(inputs.unwrap_or_default())
    }

    /// Terragrunt's `run --all` would leave it out of a plan or an apply.
    pub async fn is_excluded(&self) -> Result<bool> {
        let actions = self
            .rendered()
            .await?
            .exclude
            .filter(|exclude| exclude.holds)
            .and_then(|exclude| exclude.actions);
        Ok(actions
            .iter()
            .flatten()
            .any(|action| action.starts_with("all") || action == "plan" || action == "apply"))
    }

    async fn rendered(&self) -> Result<Rendered> {
        let Some(unit) = &self.unit else { return Ok(Rendered::default()) };
        self.ask_terragrunt(unit, &self.dir, &["render", "--json"]).await
    }

    pub fn has_mocked(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.has_mocked.get())
    }

    /// The outputs that mocks stand in for. Terragrunt warns only when a dependency has no outputs at all, and not when mocks fill a gap.
    async fn silent_mocks(&self, unit: &Terragrunt, dependency: Dependency) -> Result<Vec<String>> {
        let mut mocks = dependency.mock_outputs.unwrap_or_default();
        let is_deep =
            dependency.mock_outputs_merge_strategy_with_state.as_deref() == Some("deep_map_only");
        let merges = dependency.mock_outputs_merge_with_state == Some(true)
            || dependency
                .mock_outputs_merge_strategy_with_state
                .is_some_and(|how| how != "no_merge");
        if dependency.skip != Some(true) {
            if !merges || mocks.is_empty() || unit.has_mocked.get() {
                return Ok(Vec::new());
            }
            let dir = self.dir.join(dependency.config_path.trim_end_matches("terragrunt.hcl"));
            let real: BTreeMap<String, Value> =
                self.ask_terragrunt(unit, &dir, &["run", "--", "output", "-json"]).await?;
            mocks.retain(|name, mock| {
                real.get(name).is_none_or(|real| is_deep && fills_a_gap(mock, &real["value"]))
            });
        }
        Ok(mocks.into_keys().collect())
    }

    async fn ask_terragrunt<T: serde::de::DeserializeOwned>(
        &self,
        unit: &Terragrunt,
        dir: &Path,
        words: &[&str],
    ) -> Result<T> {
        let mut command = self.prepared(unit.command(&self.engine.program), &self.workspace);
        command.current_dir(dir).args(words);
        let printed = self.succeeded(words[0], self.run(command, |_| true).await?)?;
        // serde's own message could quote a secret.
        serde_json::from_slice(json_in(&printed)).ok().with_context(|| {
            format!("`{NAME} {}` printed no JSON; plangate needs Terragrunt 1.0 or later", words[0])
        })
    }
}

/// The object that was asked for, if there is one: hooks and `run_cmd` print around it.
pub(super) fn json_in(printed: &[u8]) -> &[u8] {
    let start = printed.windows(2).rposition(|pair| pair == b"\n{").map(|at| at + 1);
    let json = &printed
        [start.or(printed.iter().position(|byte| *byte == b'{')).unwrap_or(printed.len())..];
    let mut values =
        serde_json::Deserializer::from_slice(json).into_iter::<serde::de::IgnoredAny>();
    if let Some(Ok(_)) = values.next() { &json[..values.byte_offset()] } else { json }
}

/// As a word of its own, and not in a path such as `webhooks/main.tf`.
fn is_about_a_hook(line: &str) -> bool {
    line.split_whitespace().any(|word| word.trim_end_matches(':').eq_ignore_ascii_case("hook"))
}

fn fills_a_gap(mock: &Value, real: &Value) -> bool {
    let mut entries = mock.as_object().into_iter().flatten();
    entries.any(|(key, mock)| real.get(key).is_none_or(|real| fills_a_gap(mock, real)))
}
