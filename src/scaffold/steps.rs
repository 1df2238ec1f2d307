//! What only a person can do after `init`.

use super::{PLACEHOLDER_ACTION, Repository};
use crate::report::prose::{code, listed};

/// Returns the steps in the order in which to do them.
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
        "Create and store the key that encrypts saved plans: `plangate keygen | gh secret set PLANGATE_KEY`. If you use Dependabot, give it the same secret.".to_owned(),
        for_environments(repository),
        format!("Commit these files to {branch}, because the policy and the approval job are read from that branch."),
        format!("Under Settings > Rules, make the status `plangate` a required check for {branch}. Until then, a red status blocks nothing. On GitHub Free, only a public repository has rules and environments."),
    ]);
    steps
}

/// The GitHub environments that the workflows use.
pub fn for_environments(repository: &Repository) -> String {
    let branch = code(&repository.default_branch);
    if repository.environments.is_empty() {
        return format!(
            "Under Settings > Environments, create the environment `production`, and limit it to {branch}."
        );
    }
    let shared = (!repository.without_environment.is_empty()).then_some("shared");
    let names = repository.environments.keys().map(String::as_str).chain(shared);
    let names = listed(&Vec::from_iter(names.map(code)), 12);
    let about_shared = shared.map(|_| {
        let stacks = Vec::from_iter(repository.without_environment.iter().map(|name| code(name)));
        format!(" `shared` is for the stacks that have no environment: {}.", listed(&stacks, 3))
    });
    format!(
        "Under Settings > Environments, create two environments for each of {names}. `NAME` has the variables of the login that can write: limit it to {branch}. `NAME-plan` has those of the login that can only read, and no limit.{}",
        about_shared.unwrap_or_default()
    )
}

/// The OIDC subjects with which the workflows' jobs log in.
fn subjects(Repository { name, default_branch, environments, .. }: &Repository) -> String {
    let subject =
        |end: &str| code(&format!("repo:{}:{end}", name.as_deref().unwrap_or("OWNER/REPOSITORY")));
    let of_jobs = if !environments.is_empty() {
        vec![
            "Each environment needs its own two identities. Let them trust these OIDC subjects:"
                .to_owned(),
            format!("- to plan: {}", subject("environment:NAME-plan")),
            format!("- to apply: {}", subject("environment:NAME")),
        ]
    } else {
        vec![
            "Let the two identities trust these OIDC subjects:".to_owned(),
            format!("- to plan pull requests: {}", subject("pull_request")),
            format!(
                "- to plan for drift and recovery: {}",
                subject(&format!("ref:refs/heads/{default_branch}"))
            ),
            format!(
                "- to plan in a merge queue: {}",
                subject(&format!("ref:refs/heads/gh-readonly-queue/{default_branch}/*"))
            ),
            format!(
                "- to apply (the only subject for the identity that can write): {}",
                subject("environment:production")
            ),
        ]
    };
    let with_ids = [
        "In a repository that was made, renamed or transferred after 2026-07-15, each subject starts with `repo:OWNER@OWNER_ID/REPOSITORY@REPOSITORY_ID`.".to_owned(),
        "`gh api repos/{owner}/{repo} --jq '.owner.id, .id'` prints the two numbers.".to_owned(),
    ];
    [&of_jobs[..], &with_ids].concat().join("\n")
}

/// What would keep the workflows from working as they are.
fn obstacles(repository: &Repository) -> [Option<String>; 11] {
    let names = |names: &[String]| {
        (!names.is_empty())
            .then(|| listed(&names.iter().map(|name| code(name)).collect::<Vec<_>>(), 3))
    };
    let kept = repository.kept_config.as_ref();
    [
        (repository.action == PLACEHOLDER_ACTION).then(|| format!("In the new workflows, replace `{PLACEHOLDER_ACTION}` with your copy of plangate on GitHub.")),
        (repository.stacks == 0).then(|| "Add your Terraform or OpenTofu code, since there is no stack yet. `plangate stacks` lists the stacks that plangate finds.".to_owned()),
        names(&repository.with_local_state).map(|names| format!("Give {names} a remote backend, such as `s3`, `azurerm` or `gcs`. With a local state, a workflow sees only the state file that is committed, and would lose any change to it when the job ends, so plangate refuses to apply.")),
        names(&repository.with_remote_runs).map(|names| format!("Set the execution mode of the remote workspaces of {names} to Local: a plan that runs on the server leaves no file that plangate could check.")),
        names(&repository.other_plangate_workflows).map(|names| format!("Delete either the new workflows or {names}. With both, plangate runs twice.")),
        kept.filter(|kept| !kept.applies).map(|kept| format!("Add `apply: {{}}` to {}, so that the status fails before the merge if the plan could not be applied afterwards.", kept.name)),
        kept.filter(|kept| repository.solo && !kept.allows_author).map(|kept| format!("Set `approval.allow-author: true` in {}, to approve your own pull requests.", kept.name)),
        names(&repository.without_engine).map(|names| format!("Set `engine` for {names} in the configuration, to `tofu` or `terraform`. Nothing in their files says which they use.")),
        repository.outdated_terragrunt.as_ref().map(|pin| format!("Raise Terragrunt's version, which is {pin}. plangate needs 1.0 or later.")),
        names(&repository.without_workspace).map(|names| format!("List {names} under `stacks`, each with its `workspace`. Their `cloud` block selects workspaces by tags, and does not name one.")),
        names(&repository.loose_var_files).map(|names| format!("No stack uses {names}. Add each to a stack's `var-files`, or list it under `ignore`. Until then, a change to it needs approval.")),
    ]
}
