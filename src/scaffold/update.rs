//! Brings a workflow up to date with what `init` would write now, and keeps what the team has added.

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;

use super::blocks::{self, Block, find};
use crate::report::prose::code;
use crate::workflows::{is_plangate_step, takes_only_merged};

/// These keys of a job, and these inputs of plangate's step, tie the jobs to each other.
const WIRING: [&str; 4] = ["name", "needs", "strategy", "outputs"];
const WIRED_INPUTS: [&str; 6] = ["command", "environment", "stacks", "shard", "results", "except"];

/// `old` is the team's file, and `new` what `init` would write in its place.
pub fn updated(old: &str, new: &str) -> Result<String> {
    let before: Value = serde_saphyr::from_str(old).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("it is not valid YAML: {cause}")
    })?;
    ensure!(before["jobs"].is_object(), "it has no jobs. Delete it, and run `plangate init`");
    let (mut top, new) = (blocks::split(old), blocks::split(new));
    for block in &mut top {
        let Some(wanted) = find(&new, block.key()) else { continue };
        match block.key() {
            "jobs" => *block = block.with_inside(&jobs(&block.inside(), &wanted.inside())),
            // The job for a closed pull request needs its event.
            "on" if wanted.text.contains("types: [closed]") => {
                *block = with_missing(block, wanted, &[])
            }
            "on" => *block = with_missing(block, wanted, &["workflow_dispatch", "inputs"]),
            _ => {}
        }
    }
    let text = blocks::join(&top);
    let after: Value = serde_saphyr::from_str(&text).unwrap_or_default();
    if let Some(id) = job_that_loses_a_step(&before, &after) {
        bail!(
            "the job {} would lose a step. If its environment is gone or renamed, delete or rename that job yourself. If the file has YAML anchors, write them out. Then run this again",
            code(id)
        );
    }
    Ok(if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

/// Adds the keys that `new` has at this path and `old` lacks.
fn with_missing(old: &Block, new: &Block, path: &[&str]) -> Block {
    let (mut own, wanted) = (old.inside(), new.inside());
    let before = blocks::join(&own);
    for block in wanted {
        match (own.iter_mut().find(|own| own.key() == block.key()), path) {
            (Some(own), [key, rest @ ..]) if *key == block.key() => {
                *own = with_missing(own, &block, rest)
            }
            (None, []) => own.push(block),
            _ => {}
        }
    }
    if blocks::join(&own) == before { old.clone() } else { old.with_inside(&own) }
}

fn is_job_of_an_environment(job: &Value) -> bool {
    job["if"].as_str().is_some_and(|condition| condition.contains("needs.environments.outputs.all"))
}

/// The job from which a new environment's job gets the team's steps: the other environments' jobs if
/// they agree, and otherwise the job that applies the rest.
fn model_in(old: &[Block]) -> Option<&Block> {
    let content = |job: &Block| (own_steps(&job.value()), job.value()["env"].clone());
    match &Vec::from_iter(old.iter().filter(|job| is_job_of_an_environment(&job.value())))[..] {
        [first, others @ ..]
            if !others.is_empty() && others.iter().all(|job| content(job) == content(first)) =>
        {
            Some(first)
        }
        _ => find(old, "apply"),
    }
}

fn own_steps(job: &Value) -> Vec<Value> {
    let steps = job["steps"].as_array().into_iter().flatten();
    steps.filter(|step| !is_plangate_step(step)).cloned().collect()
}

fn jobs(old: &[Block], new: &[Block]) -> Vec<Block> {
    let is_own =
        |job: &&Block| find(new, job.key()).is_none() && !is_job_of_an_environment(&job.value());
    let own: Vec<_> = old.iter().filter(is_own).cloned().collect();
    let updated = new.iter().map(|job| {
        let id = job.key();
        let model = find(old, id).or_else(|| model_in(old).filter(|_| id.starts_with("apply-")));
        match model {
            Some(model) => {
                let keys = job_keys(model, job, &own);
                if model.key() == id { model.with_inside(&keys) } else { job.with_inside(&keys) }
            }
            None => {
                let runner = old.iter().find_map(|job| find(&job.inside(), "runs-on").cloned());
                let mut keys = job.inside();
                keys.iter_mut()
                    .filter(|key| key.key() == "runs-on")
                    .zip(runner)
                    .for_each(|(key, own)| *key = own);
                job.with_inside(&keys)
            }
        }
    });
    updated.chain(own.iter().cloned()).collect()
}

fn job_keys(old: &Block, new: &Block, own_jobs: &[Block]) -> Vec<Block> {
    let (mut keys, is_same_job) = (old.inside(), old.key() == new.key());
    keys.retain(|key| is_same_job || !WIRING.contains(&key.key()));
    // A job that joins a matrix only plans from now on, and must not keep a token that can write.
    if find(&keys, "strategy").is_none()
        && new.inside().iter().any(|key| key.text.contains("matrix.shard"))
    {
        keys.iter_mut()
            .filter(|key| key.key() == "permissions")
            .for_each(|key| *key = read_only(key));
    }
    let needed = find(&keys, "needs").map(Block::value).unwrap_or_default();
    let needed = needed.as_array().map_or(std::slice::from_ref(&needed), Vec::as_slice);
    let own_needs: Vec<_> =
        needed.iter().filter_map(Value::as_str).filter(|id| find(own_jobs, id).is_some()).collect();
    for mut wanted in new.inside() {
        let Some(key) = keys.iter_mut().find(|key| key.key() == wanted.key()) else {
            let place = keys.iter().position(|key| ["runs-on", "steps"].contains(&key.key()));
            keys.insert(place.unwrap_or(keys.len()), wanted);
            continue;
        };
        let is_wired = wanted.text.contains("needs.") || wanted.text.contains("matrix.");
        wanted.above.clone_from(&key.above);
        match wanted.key() {
            "steps" => *key = key.with_inside(&steps(&key.inside(), &wanted.inside(), is_same_job)),
            "permissions" => *key = permissions(key, &wanted),
            "needs" if !own_needs.is_empty() => {
                let ids = wanted.text.trim_start_matches("needs:").trim().trim_matches(['[', ']']);
                *key = Block::new(format!("needs: [{ids}, {}]\n", own_needs.join(", ")));
            }
            "if" if is_wired => {
                // `!cancelled()` would let the job run although one of the team's own jobs has failed.
                let passed: String = own_needs
                    .iter()
                    .map(|id| format!(" && needs.{id}.result == 'success'"))
                    .collect();
                *key =
                    Block { text: wanted.text.replace(" }}", &format!("{passed} }}}}")), ..wanted };
            }
            "if" if wanted.text.contains("'/plangate apply'")
                && takes_only_merged(&wanted.text) != takes_only_merged(&key.text) =>
            {
                *key = wanted
            }
            "environment" if is_wired || !is_same_job => *key = wanted,
            "name" if !is_wired => {}
            name if WIRING.contains(&name) => *key = wanted,
            _ => {}
        }
    }
    keys
}

fn read_only(permissions: &Block) -> Block {
    let text = permissions.text.replace("pull-requests: write", "pull-requests: read");
    let text = text.replace(", statuses: write", "").replace("statuses: write", "statuses: read");
    Block { text, ..permissions.clone() }
}

/// The team's permissions, raised where plangate needs more.
fn permissions(old: &Block, new: &Block) -> Block {
    let (Value::Object(mut own), Value::Object(needed)) = (old.value(), new.value()) else {
        return old.clone();
    };
    let before = own.clone();
    for (scope, level) in needed {
        if own.get(&scope).is_none_or(|own| own != "write") {
            own.insert(scope, level);
        }
    }
    let scopes =
        own.iter().map(|(scope, level)| format!("{scope}: {}", level.as_str().unwrap_or_default()));
    if own == before {
        old.clone()
    } else {
        Block {
            text: format!("permissions: {{{}}}\n", Vec::from_iter(scopes).join(", ")),
            ..old.clone()
        }
    }
}

/// The team's steps stay as they are, its logins included. Only mise is added, and plangate's inputs.
fn steps(old: &[Block], new: &[Block], is_same_job: bool) -> Vec<Block> {
    let installs_mise = |step: &&Block| {
        step.value()["uses"].as_str().is_some_and(|action| action.starts_with("jdx/mise-action@"))
    };
    let is_ours = |step: &Block| is_plangate_step(&step.value());
    let mut steps = old.to_vec();
    let Some((at, wanted)) =
        old.iter().position(is_ours).zip(new.iter().find(|step| is_ours(step)))
    else {
        return steps;
    };
    let mut keys = steps[at].inside();
    for key in wanted.inside() {
        match keys.iter_mut().find(|own| own.key() == key.key()) {
            Some(own) if key.key() == "with" => *own = inputs(own, &key, is_same_job),
            Some(_) => {}
            None if key.key() == "env" => {}
            None => keys.push(key),
        }
    }
    steps[at] = steps[at].with_inside(&keys);
    if !old.iter().any(|step| installs_mise(&step)) {
        steps.splice(at.min(1)..at.min(1), new.iter().filter(installs_mise).cloned());
    }
    steps
}

fn inputs(old: &Block, new: &Block, is_same_job: bool) -> Block {
    let mut inputs = old.inside();
    inputs.retain(|input| is_same_job || !["stacks", "dir"].contains(&input.key()));
    for wanted in new.inside() {
        match inputs.iter_mut().find(|own| own.key() == wanted.key()) {
            Some(own) if WIRED_INPUTS.contains(&wanted.key()) => *own = wanted,
            Some(_) => {}
            None => inputs.push(wanted),
        }
    }
    old.with_inside(&inputs)
}

/// The job of an environment that is gone may disappear, if another job has all its steps.
fn job_that_loses_a_step<'v>(before: &'v Value, after: &Value) -> Option<&'v String> {
    let jobs = || after["jobs"].as_object().into_iter().flatten();
    let is_kept = |id: &String, job: &Value| {
        let has_them = |now: &Value| own_steps(job).iter().all(|one| own_steps(now).contains(one));
        match after["jobs"].get(id) {
            Some(now) => has_them(now),
            None => is_job_of_an_environment(job) && jobs().any(|(_, now)| has_them(now)),
        }
    };
    let mut old = before["jobs"].as_object().into_iter().flatten();
    old.find(|(id, job)| !is_kept(id, job)).map(|(id, _)| id)
}
