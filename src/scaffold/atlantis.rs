//! Reads the projects of an `atlantis.yaml` as entries under `stacks`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::layout::{Entry, Layout};
use crate::json::list;
use crate::paths::{self, DEFAULT_WORKSPACE, joined};
use crate::report::prose::{code, listed, plural};
use crate::version::is_version;

pub const NAMES: [&str; 2] = ["atlantis.yaml", "atlantis.yml"];

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    list(value).iter().filter_map(Value::as_str)
}

/// The values of a flag among the `extra_args` of a workflow's step, as `-flag=value` or `-flag value`.
fn flag_values(workflow: &Value, step: &str, flag: &str) -> Vec<String> {
    let steps = list(&workflow["plan"]["steps"]).iter();
    let words =
        steps.flat_map(|one| texts(&one[step]["extra_args"])).flat_map(str::split_whitespace);
    let words: Vec<_> = words
        .map(|word| word.strip_prefix('-').filter(|rest| rest.starts_with('-')).unwrap_or(word))
        .collect();
    let value = |(at, word): (usize, &&str)| match word.strip_prefix(flag)? {
        "" => words.get(at + 1).map(|next| (*next).to_owned()),
        rest => rest.strip_prefix('=').map(str::to_owned),
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// Whether a step has a flag in `extra_args` that no key of a stack takes over.
fn has_other_flags(workflow: &Value) -> bool {
    let steps = ["plan", "apply"].iter().flat_map(|stage| list(&workflow[stage]["steps"]));
    let arguments = steps.filter_map(Value::as_object).flat_map(|step| step.values());
    let words =
        arguments.flat_map(|step| texts(&step["extra_args"])).flat_map(str::split_whitespace);
    let mut flags =
        words.filter_map(|word| word.strip_prefix('-')?.trim_start_matches('-').split('=').next());
    flags.any(|flag| {
        !["var-file", "backend-config", "input", "no-color", "reconfigure"].contains(&flag)
    })
}

/// `files` are the repository's files. Returns the directories that now have an entry.
pub fn add_entries(config: &Value, files: &[String], layout: &mut Layout) -> Vec<String> {
    let mut not_carried_over = BTreeMap::<_, Vec<_>>::new();
    for project in list(&config["projects"]) {
        let Some(dir) = project["dir"].as_str().map(|dir| joined(".", dir)) else { continue };
        let workflow = &config["workflows"][project["workflow"].as_str().unwrap_or("default")];
        let (name, workspace) =
            (project["name"].as_str(), project["workspace"].as_str().unwrap_or(DEFAULT_WORKSPACE));
        let filled = |text: String| {
            let variables = [
                ("WORKSPACE", workspace),
                ("PROJECT_NAME", name.unwrap_or_default()),
                ("REPO_REL_DIR", &dir),
            ];
            let fill = |text: String, (name, value): (&str, &str)| {
                text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
            };
            variables.into_iter().fold(text.replace('"', ""), fill)
        };
        // Atlantis passes this file by itself.
        let of_workspace = Some(format!("env/{workspace}.tfvars"))
            .filter(|file| files.contains(&joined(&dir, file)));
        let mut var_files = Vec::from_iter(
            flag_values(workflow, "plan", "-var-file").into_iter().map(filled).chain(of_workspace),
        );
        var_files.dedup();
        // plangate finds the modules and the variable files by itself.
        let is_data = |pattern: &String| {
            !pattern.contains(".tf") && !pattern.contains(".hcl") && !pattern.contains('!')
        };
        let watched =
            texts(&project["autoplan"]["when_modified"]).map(|pattern| joined(&dir, pattern));
        let engine =
            if project["terraform_distribution"] == "opentofu" { "tofu" } else { "terraform" };
        let version = project["terraform_version"]
            .as_str()
            .map(|text| text.trim_start_matches('v'))
            .filter(|text| is_version(text));
        let entry = Entry {
            name: name.map(str::to_owned),
            workspace: Some(workspace.to_owned()).filter(|name| name != DEFAULT_WORKSPACE),
            var_files,
            backend_config: flag_values(workflow, "init", "-backend-config")
                .into_iter()
                .map(filled)
                .collect(),
            watch: watched.filter(is_data).filter(|pattern| !pattern.starts_with("..")).collect(),
            depends_on: texts(&project["depends_on"]).map(str::to_owned).collect(),
            engine: version
                .map(|version| format!("{engine}@{version}"))
                .or((engine == "tofu").then(|| engine.to_owned())),
            dir: dir.clone(),
            ..Entry::default()
        };
        let has_step = |kinds: &[&str]| {
            let mut steps =
                ["plan", "apply"].iter().flat_map(|stage| list(&workflow[stage]["steps"]));
            steps.any(|step| kinds.iter().any(|kind| !step[kind].is_null()))
        };
        let is_on_the_server = workflow.is_null() && project["workflow"].is_string();
        let losses = [
            (has_step(&["run"]), "commands of its own. Add them as steps to the workflows"),
            (has_step(&["env", "multienv"]), "environment variables. Add them under `env`"),
            (
                !project["execution_order_group"].is_null(),
                "an `execution_order_group`. Use `depends-on` or `after`",
            ),
            (
                has_other_flags(workflow),
                "other flags in `extra_args`. Put each `-var` in a variable file, and the rest in the Action's input `engine-args`",
            ),
            (
                !project["branch"].is_null(),
                "a `branch`. plangate plans it for every pull request, and applies only the default branch's",
            ),
            (
                project["autoplan"]["enabled"] == false,
                "`autoplan` turned off. plangate plans every stack that a change affects",
            ),
            (is_on_the_server, "a workflow on the server. Check its flags and steps"),
        ];
        let name = code(&entry.name.clone().unwrap_or_else(|| paths::stack_name(&dir, workspace)));
        for (_, what) in losses.into_iter().filter(|(applies, _)| *applies) {
            not_carried_over.entry(what).or_default().push(name.clone());
        }
        layout.entries.push(entry);
    }
    if !layout.entries.is_empty() {
        layout.guesses.push(format!(
            "The {} of atlantis.yaml became stacks.",
            plural(layout.entries.len(), "project")
        ));
        layout.guesses.push("Merging applies the plans. To apply before the merge as Atlantis does, set `apply.when: before-merge`, and run `plangate init --update`.".to_owned());
    }
    for (what, names) in not_carried_over {
        let subject = if names.len() > 1 { "each of " } else { "" };
        layout.guesses.push(format!("In Atlantis, {subject}{} has {what}.", listed(&names, 6)));
    }
    layout.entries.iter().map(|entry| entry.dir.clone()).collect()
}
