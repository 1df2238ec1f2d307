//! What a repository's workflows apply with plangate, as far as their text tells.

use serde_json::Value;

use crate::json::list;

#[derive(Default)]
pub struct Workflows {
    apply_steps: Vec<Selection>,
    uses_the_action: bool,
    /// Some step also plans the stacks that a change does not affect.
    pub plan_every_stack: bool,
    /// A job starts for `/plangate apply` only on a merged pull request.
    pub apply_only_merged: bool,
    /// Some workflow cannot be read, calls another workflow, or runs plangate in a way of its own.
    may_hide_steps: bool,
}

/// The stacks that one step applies. An empty setting selects any.
#[derive(Default)]
struct Selection {
    environments: Vec<String>,
    except_environments: Vec<String>,
    stacks: Vec<String>,
    dirs: Vec<String>,
}

/// Whether a step's `uses` names plangate's Action, whatever its owner calls the copy.
pub fn is_plangate_step(step: &Value) -> bool {
    let with = &step["with"];
    let has_our_inputs = with["key"].as_str().is_some_and(|key| key.contains("PLANGATE_KEY"));
    step["uses"]
        .as_str()
        .is_some_and(|action| action.to_lowercase().contains("plangate") || has_our_inputs)
}

/// Whether a job's condition takes `/plangate apply` only from a merged pull request.
pub fn takes_only_merged(condition: &str) -> bool {
    condition.contains("merged_at && startsWith(github.event.comment.body, '/plangate apply')")
}

impl Workflows {
    /// `None` stands for a file that could not be read.
    pub fn read(texts: impl Iterator<Item = Option<String>>) -> Self {
        let mut all = Self::default();
        for text in texts {
            match text.and_then(|text| serde_saphyr::from_str::<Value>(&text).ok()) {
                Some(workflow) => all.add(&workflow),
                None => all.may_hide_steps = true,
            }
        }
        all
    }

    fn add(&mut self, workflow: &Value) {
        let jobs = || workflow["jobs"].as_object().into_iter().flat_map(|jobs| jobs.values());
        let steps =
            || jobs().flat_map(|job| list(&job["steps"]).iter().map(move |step| (job, step)));
        self.may_hide_steps |= jobs().any(|job| job["uses"].is_string());
        self.apply_only_merged |=
            jobs().filter_map(|job| job["if"].as_str()).any(takes_only_merged);
        let except = steps().filter_map(|(_, step)| step["with"]["except"].as_str());
        let except: Vec<_> = except.flat_map(str::split_whitespace).map(str::to_owned).collect();
        for (job, step) in steps() {
            let script = step["run"].as_str().unwrap_or_default();
            self.may_hide_steps |= script.contains("plangate")
                || step["uses"].as_str().is_some_and(|action| action.starts_with("./"));
            self.apply_steps.extend(script.contains("plangate apply").then(Selection::default));
            self.plan_every_stack |= script.contains("plangate") && script.contains("--all");
            if !is_plangate_step(step) {
                continue;
            }
            self.uses_the_action = true;
            let all = &step["with"]["all"];
            self.plan_every_stack |= !(all.is_null() || all == false || all == "false");
            let command = step["with"]["command"].as_str().unwrap_or_default();
            if command.eq_ignore_ascii_case("apply") || command.contains("${{") {
                let input = |name: &str| values_of(&step["with"][name], job);
                let takes_the_others = job["strategy"].to_string().contains(".outputs.others");
                self.apply_steps.push(Selection {
                    environments: input("environment"),
                    except_environments: if takes_the_others { except.clone() } else { Vec::new() },
                    stacks: input("stacks"),
                    dirs: input("dir"),
                });
            }
        }
    }

    pub fn have_an_apply_step(&self) -> bool {
        !self.apply_steps.is_empty()
    }

    /// Whether it is certain that no job would apply this stack.
    pub fn leave_out(&self, name: &str, dir: &str, environment: &str) -> bool {
        let selects =
            |values: &[String], own: &str| values.is_empty() || values.iter().any(|one| one == own);
        let is_dir = |given: &String| crate::paths::joined(".", given) == dir;
        let applies = |step: &Selection| {
            selects(&step.environments, environment)
                && !step.except_environments.iter().any(|one| one == environment)
                && selects(&step.stacks, name)
                && (step.dirs.is_empty() || step.dirs.iter().any(is_dir))
        };
        match &self.apply_steps[..] {
            [] => self.uses_the_action && !self.may_hide_steps,
            steps => !steps.iter().any(applies),
        }
    }
}

/// The values that an input can have. The list is empty if it is not set, or cannot be told.
fn values_of(input: &Value, job: &Value) -> Vec<String> {
    let text = input.as_str().unwrap_or_default().trim();
    let lines = |text: &str| {
        Vec::from_iter(
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned),
        )
    };
    if !text.contains("${{") {
        return lines(text);
    }
    let key = text.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}"));
    let Some(key) = key.and_then(|key| key.trim().strip_prefix("matrix.")) else {
        return Vec::new();
    };
    let matrix = &job["strategy"]["matrix"];
    if matrix.to_string().contains("${{") {
        return Vec::new();
    }
    let included = list(&matrix["include"]).iter().map(|entry| &entry[key]);
    list(&matrix[key]).iter().chain(included).filter_map(Value::as_str).flat_map(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_is_left_out_only_if_no_step_can_apply_it() {
        let step = |with: &str| format!("steps: [{{uses: a/plangate@v1, with: {{{with}}}}}]");
        let apply = |with: &str| step(&format!("command: apply, {with}"));
        let in_matrix = |values: &str| {
            let apply = apply("environment: '${{ matrix.e }}'");
            format!("strategy: {{matrix: {{e: {values}}}}}, {apply}")
        };
        let others = in_matrix("'${{ fromJSON(needs.a.outputs.others) }}'");
        for (job, is_left_out) in [
            (apply(""), false),
            (apply("environment: prod"), false),
            (apply("environment: dev"), true),
            (apply("stacks: \"a\\napp\""), false),
            (apply("stacks: a"), true),
            (apply("dir: ./live/app/"), false),
            (apply("dir: live"), true),
            (apply("environment: '${{ inputs.which }}'"), false),
            (in_matrix("[dev, prod]"), false),
            (in_matrix("[dev]"), true),
            (format!("{others}}}, b: {{{}", step("except: dev")), false),
            (format!("{others}}}, b: {{{}", step("except: dev prod")), true),
            (step("command: plan"), true),
            (
                format!("{}}}, b: {{uses: a/b/.github/workflows/c.yml@v1", step("command: plan")),
                false,
            ),
            ("steps: [{run: plangate apply --pr}]".to_owned(), false),
            ("steps: [{run: make}]".to_owned(), false),
        ] {
            let workflows = Workflows::read([Some(format!("jobs: {{a: {{{job}}}}}"))].into_iter());
            assert_eq!(workflows.leave_out("app", "live/app", "prod"), is_left_out, "{job}");
        }
    }
}
