//! Runs the steps of the real `action.yml`, many times faster than act. It knows only the few kinds
//! of expression that the file has, and fails on any other.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::github::{GitHub, TOKEN};
use super::job::Job;
use super::{PLANGATE, Run, project};

/// The value of each expression that is known so far, such as `steps.start.outputs.out`.
struct Values(HashMap<String, String>);

impl Values {
    fn get(&self, name: &str) -> &str {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        assert!(name.chars().all(is_plain), "unknown kind of expression: {name}");
        self.0.get(name).map_or("", String::as_str)
    }

    fn expand(&self, value: &Value) -> String {
        let text = value.as_str().unwrap_or_default();
        let Some(expression) = text.strip_prefix("${{ ") else { return text.to_owned() };
        let choices = expression.trim_end_matches(" }}").split(" || ");
        choices.map(|name| self.get(name)).find(|text| !text.is_empty()).unwrap_or("").to_owned()
    }

    fn step_runs(&self, condition: &str, has_failed: bool) -> bool {
        let terms = condition.trim_start_matches("${{ ").trim_end_matches(" }}").split(" && ");
        let (status, tests): (Vec<_>, Vec<_>) = terms
            .filter(|term| !term.is_empty())
            .partition(|term| ["always()", "!cancelled()"].contains(term));
        let holds = |test: &&str| match test.split(' ').collect::<Vec<_>>()[..] {
            [name, "==", text] => self.get(name) == text.trim_matches('\''),
            [name, "!=", text] => self.get(name) != text.trim_matches('\''),
            _ => panic!("unknown kind of condition: {test}"),
        };
        (!has_failed || !status.is_empty()) && tests.iter().all(holds)
    }
}

/// The result has the exit code of the last step that failed. Its `stdout` is the job's whole log.
pub fn run(job: &Job, github: &GitHub, checkout: &Path, inputs: &[(&str, &str)]) -> Run {
    let text = std::fs::read_to_string(project("action.yml")).unwrap();
    let action: Value = serde_saphyr::from_str(&text).unwrap();
    let mut values = Values(HashMap::from([
        ("github.token".to_owned(), TOKEN.to_owned()),
        ("github.action_path".to_owned(), project("").display().to_string()),
        ("env.PLANGATE_KEY".to_owned(), job.variable("PLANGATE_KEY")),
    ]));
    for (name, input) in action["inputs"].as_object().unwrap() {
        values.0.insert(format!("inputs.{name}"), values.expand(&input["default"]));
    }
    for (name, value) in inputs.iter().chain([&("binary", PLANGATE)]) {
        assert!(values.0.insert(format!("inputs.{name}"), (*value).to_owned()).is_some(), "{name}");
    }
    let mut whole = Run { code: Some(0), stdout: String::new(), stderr: String::new() };
    for step in action["runs"]["steps"].as_array().unwrap() {
        let id = step["id"].as_str().unwrap_or_default();
        let mut outcome = "success";
        if !values.step_runs(step["if"].as_str().unwrap_or_default(), whole.code != Some(0)) {
            outcome = "skipped";
        } else if let Some(script) = step["run"].as_str() {
            let env = step["env"].as_object().unwrap();
            let env = env.iter().map(|(name, value)| (name, values.expand(value)));
            let earlier_outputs = job.outputs().len();
            let run = Run::of(job.shell(script).envs(env).current_dir(checkout));
            for (name, value) in job.outputs().split_off(earlier_outputs) {
                values.0.insert(format!("steps.{id}.outputs.{name}"), value);
            }
            whole.stdout += &run.all();
            whole.stderr += &run.stderr;
            if run.code != Some(0) {
                (whole.code, outcome) = (run.code, "failure");
            }
        } else {
            assert!(
                step["uses"].as_str().unwrap().starts_with("actions/upload-artifact@"),
                "{step}"
            );
            let [name, path] = ["name", "path"].map(|key| values.expand(&step["with"][key]));
            upload(job, github, &name, Path::new(&path));
        }
        values.0.insert(format!("steps.{id}.outcome"), outcome.to_owned());
    }
    whole
}

pub fn upload(job: &Job, github: &GitHub, name: &str, dir: &Path) {
    let entries = std::fs::read_dir(dir).unwrap().map(Result::unwrap);
    let files: Vec<_> = entries
        .filter(|file| file.file_name() != ".gitignore")
        .map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap()))
        .collect();
    if !files.is_empty() {
        github.upload(job.run(), name, &files);
    }
}
