//! What only a person can do after `init`.

use super::{Repository, SOME_ACTION};
use crate::report::prose::{code, listed};

/// In the order in which to do them.
pub fn remaining(repository: &Repository) -> Vec<String> {
    let branch = code(&repository.default_branch);
    let mut steps: Vec<_> = obstacles(repository).into_iter().flatten().collect();
    steps.extend(repository.clouds.iter().map(|cloud| cloud.setup().to_owned()));
    if repository.clouds.is_empty() {
        steps.push("If your providers or your backend need credentials, add a step where the workflows say \"Log in here\".".to_owned());
    } else {
        steps.push(subjects(repository));
    }
    steps.extend([
        "Store the key that seals saved plans: `plangate keygen | gh secret set PLANGATE_KEY`. If you use Dependabot, give it the same secret.".to_owned(),
        format!("Under Settings > Environments, make `production`, and limit it to {branch}."),
        format!("Commit these files to {branch}: the policy and the approval job are read from there."),
        format!("Under Settings > Rules, make the status `plangate` a required check for {branch}. Until then, a red status blocks nothing. On GitHub Free, only a public repository has rules and environments."),
    ]);
    steps
}

/// The OIDC subjects with which the workflows' jobs log in.
fn subjects(Repository { name, default_branch, .. }: &Repository) -> String {
    let subject =
        |end: &str| code(&format!("repo:{}:{end}", name.as_deref().unwrap_or("OWNER/REPOSITORY")));
    [
        "Let the two identities trust these OIDC subjects:".to_owned(),
        format!("- to plan pull requests: {}", subject("pull_request")),
        format!("- to plan for drift and recovery: {}", subject(&format!("ref:refs/heads/{default_branch}"))),
        format!("- to plan in a merge queue: {}", subject(&format!("ref:refs/heads/gh-readonly-queue/{default_branch}/*"))),
        format!("- to apply, and no other: {}", subject("environment:production")),
        "In a repository that was made, renamed or transferred after 2026-07-15, each starts with `repo:OWNER@OWNER_ID/REPOSITORY@REPOSITORY_ID`.".to_owned(),
        "`gh api repos/{owner}/{repo} --jq '.owner.id, .id'` prints the two numbers.".to_owned(),
    ]
    .join("\n")
}

/// What would keep the workflows from working as they are.
fn obstacles(repository: &Repository) -> [Option<String>; 10] {
    let names = |names: &[String]| {
        (!names.is_empty())
            .then(|| listed(&names.iter().map(|name| code(name)).collect::<Vec<_>>(), 3))
    };
    let kept = repository.kept_config.as_ref();
    [
        (repository.action == SOME_ACTION).then(|| format!("In the workflows that were just written, put the address of your copy of plangate in place of `{SOME_ACTION}`.")),
        (repository.stacks == 0).then(|| "Add your code: there is no stack yet. `plangate stacks` shows those that plangate finds.".to_owned()),
        names(&repository.with_local_state).map(|names| format!("Give {names} a backend that stores state, such as `s3`, `azurerm` or `gcs`. A runner sees only a state that is committed, and keeps none that it writes.")),
        names(&repository.with_remote_runs).map(|names| format!("Set the execution mode of the remote workspaces of {names} to Local: a plan that runs on the server leaves no file that plangate could check.")),
        names(&repository.rival_workflows).map(|names| format!("Keep either the new workflows or {names}, or plangate runs twice.")),
        kept.filter(|kept| !kept.applies).map(|kept| format!("Add `apply: {{}}` to {}, so that a plan that could not be applied is red before the merge.", kept.name)),
        kept.filter(|kept| repository.solo && !kept.allows_author).map(|kept| format!("Set `approval.allow-author: true` in {}, to approve your own pull requests.", kept.name)),
        repository.has_units.then(|| "Add a step where the workflows say \"Install Terragrunt\".".to_owned()),
        repository.has_several_versions().then(|| "The stacks need several versions of one engine, and only the version that made a plan can apply it. Copy the jobs of the apply and drift workflows for each version, with the input `stacks`.".to_owned()),
        repository.has_environments.then(|| "For other credentials in each environment, log in by `matrix.environment`, and copy the jobs of the apply and drift workflows with the input `environment`.".to_owned()),
    ]
}
