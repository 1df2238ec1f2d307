//! Says what a text that is not a plan seems to be. It never quotes the text, which may be secret.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

const MAKE_A_PLAN: &str = "Make the right file with `tofu plan -out=tfplan` and then \
    `tofu show -json tfplan > plan.json` (or the same with `terraform`)";

pub fn explain(text: &str, error: Option<sonic_rs::Error>) -> String {
    if has_wrapper_lines(text) {
        return "it has lines such as `[command]` or `::debug::` around the JSON, which the wrapper \
            script of setup-terraform or setup-opentofu prints. Set `terraform_wrapper: false` \
            (or `tofu_wrapper: false`) in that step, or run `terraform-bin show -json tfplan`"
            .to_owned();
    }
    let plans = text.matches("\"planned_values\":").count();
    if plans > 1 {
        return format!(
            "it holds {plans} plans, as the output of `terragrunt show --all -json` does, and `plangate check` takes one plan at a time. \
             Check each unit's plan with its own `--dir`, or run `plangate plan`, which plans and checks every unit"
        );
    }
    format!("{}. {MAKE_A_PLAN}", seems_to_be(text.trim(), error))
}

fn has_wrapper_lines(text: &str) -> bool {
    let marks = ["[command]", "::debug::", "::set-output", "::error::"];
    text.lines().any(|line| marks.iter().any(|mark| line.starts_with(mark)))
}

fn seems_to_be(text: &str, error: Option<sonic_rs::Error>) -> String {
    let first_object = serde_json::Deserializer::from_str(text).into_iter().next();
    let keys: BTreeMap<String, IgnoredAny> = first_object.and_then(Result::ok).unwrap_or_default();
    let has = |key| keys.contains_key(key);
    let known = if text.is_empty() {
        "it is empty"
    } else if has("@level") {
        "it seems to be the event stream of `plan -json`, which is a log and not a plan"
    } else if has("lineage") || has("serial") {
        "it seems to be a state file, not a plan"
    } else if has("values") || (has("format_version") && keys.len() == 1) {
        "it seems to be a state, which `show -json` prints when it is given no plan file"
    } else if text.contains('\0') {
        "it seems to be binary, or UTF-16 without a byte order mark, not UTF-8 JSON"
    } else if !text.starts_with('{') && is_plan_text(text) {
        "it seems to be the human-readable text of a plan, not its JSON"
    } else if !text.starts_with('{') && text.contains("\"format_version\"") {
        "it has other text before the plan's JSON, such as a warning or a wrapper script's output"
    } else if !text.starts_with('{') {
        "it is not a JSON object"
    } else {
        return error.map_or_else(|| "it is JSON, but not a plan".to_owned(), |e| broken_json(&e));
    };
    known.to_owned()
}

fn is_plan_text(text: &str) -> bool {
    [
        "will perform the following",
        " to add, ",
        "No changes.",
        "Changes to Outputs",
        "Planning failed",
    ]
    .iter()
    .any(|phrase| text.contains(phrase))
}

/// The parser's own message is not used, because it quotes the text around the error.
fn broken_json(error: &sonic_rs::Error) -> String {
    let place = format!("line {}, column {}", error.line(), error.column());
    if error.is_eof() {
        format!("it is truncated: the JSON stops short at {place}")
    } else if error.is_unmatched_type() {
        format!("it is JSON, but does not have the shape of a plan at {place}")
    } else {
        format!("it is not valid JSON at {place}")
    }
}
