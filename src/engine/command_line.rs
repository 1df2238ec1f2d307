//! Puts together the command line and the environment of one run of the engine.

use std::path::Path;

use tokio::process::Command;

use super::{Workdir, data_dir, process, variables};

impl Workdir {
    /// Without a `workspace`, the engine takes the one that is selected in its data directory.
    pub(super) fn command(&self, words: &[&str], workspace: Option<&str>) -> Command {
        let mut command = self.launcher(words[0]);
        command.args(words);
        self.set_workspace(&mut command, words[0], workspace, None);
        command
    }

    /// The engine lets a later flag win. A unit's own flags stand between `defaults` and `flags`.
    pub(super) fn apply_command(
        &self,
        defaults: Option<String>,
        flags: Vec<String>,
        plan: &Path,
    ) -> Command {
        let mut command = self.launcher("apply");
        command.arg("apply").args(&defaults).args(&flags);
        let mut words = vec!["apply".to_owned()];
        words.extend(defaults);
        words.extend(self.unit.iter().flat_map(|unit| unit.apply_flags.borrow().clone()));
        words.extend(flags.into_iter().chain([plan.to_string_lossy().into_owned()]));
        self.set_workspace(&mut command, "apply", Some(&self.workspace), Some(&words));
        command.arg(plan);
        command
    }

    /// Runs the engine in `dir` with the stack's login, but with none of its backend's settings. It
    /// starts in the stack's directory, where a version manager looks for the engine's version.
    pub(super) fn command_elsewhere(&self, dir: &Path, workspace: &str) -> Command {
        let mut command = match &self.unit {
            Some(unit) => self.prepared(unit.exec_command(&self.engine.program)),
            None => self.prepared(process::command(&self.engine.program)),
        };
        command.arg(format!("-chdir={}", dir.display()));
        let own =
            [("TF_DATA_DIR", ".terraform"), ("TF_CLI_ARGS_init", ""), ("TF_CLI_ARGS_state", "")];
        let own =
            own.into_iter().chain([("TF_CLI_ARGS_state_pull", ""), ("TF_WORKSPACE", workspace)]);
        match &self.unit {
            Some(unit) => unit.set_for_engine(&mut command, "state", own, None),
            None => _ = command.envs(own),
        }
        command
    }

    fn launcher(&self, name: &str) -> Command {
        let Some(unit) = &self.unit else {
            return self.prepared(process::command(&self.engine.program));
        };
        let mut command = unit.command(&self.engine.program);
        // The output of an automatic `init` would come before the JSON.
        command.arg("run").args((name != "init").then_some("--no-auto-init")).arg("--");
        self.prepared(command)
    }

    fn set_workspace(
        &self,
        command: &mut Command,
        name: &str,
        workspace: Option<&str>,
        exact_words: Option<&[String]>,
    ) {
        let variable = workspace.map(|workspace| ("TF_WORKSPACE", workspace));
        match &self.unit {
            Some(unit) => unit.set_for_engine(command, name, variable, exact_words),
            None => _ = command.env_remove("TF_WORKSPACE").envs(variable),
        }
    }

    pub(super) fn prepared(&self, mut command: Command) -> Command {
        command.current_dir(&self.dir);
        command.envs(self.plugin_cache.iter().map(|cache| ("TF_PLUGIN_CACHE_DIR", cache)));
        // The path is relative, since a downloaded module's path can end up in the plan.
        command.envs(
            self.own_data.iter().map(|own| ("TF_DATA_DIR", data_dir(Path::new(""), Some(own)))),
        );
        if let Some(environment) = &self.environment {
            for name in variables(|_| true).keys() {
                command.env_remove(format!("TF_VAR_{name}"));
            }
            command.envs(environment.iter().map(|(name, value)| (format!("TF_VAR_{name}"), value)));
        }
        // What plangate has set for this command takes precedence.
        let is_set = |name: &str| command.as_std().get_envs().any(|(set, _)| set == name);
        let own = self.env.iter().filter(|(name, _)| name.starts_with("TF_VAR_") || !is_set(name));
        command.envs(own.collect::<Vec<_>>());
        command
    }
}
