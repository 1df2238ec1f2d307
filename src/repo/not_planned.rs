//! What a change touches and no stack covers: a root module, a variable file or a live workspace. No
//! plan would show what happens there.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Repo;
use crate::config::StackConfig;
use crate::digest;
use crate::paths::{self, ancestors, is_automatic_var_file, name_of};
use crate::policy::StateFinding;
use crate::report::prose::{code, in_yaml, listed};
use crate::report::rule::StateRule;
use crate::stack::{self, Changed, Stack, Survey, sources};

/// The findings about root modules and variable files. `given` are the variable files of the command
/// line, or `None` for a plan that was made elsewhere, with any of them.
pub fn in_change(repo: &Repo, given: Option<&[String]>) -> Result<Vec<StateFinding>> {
    let Some(change) = repo.change() else { return Ok(Vec::new()) };
    let (survey, mut stacks) = (repo.survey()?, repo.stacks().all()?);
    stacks
        .iter_mut()
        .for_each(|stack| stack.var_files.extend_from_slice(given.unwrap_or_default()));
    let covered: BTreeSet<_> = stacks.iter().map(|stack| stack.dir.as_str()).collect();
    let mut roots = if repo.config.discovers() { Default::default() } else { survey.roots()? };
    roots.retain(|dir, _| !covered.contains(dir.as_str()) && !repo.config.ignored.has(dir));
    let changed = Changed::new(survey, &change.paths, &stacks);
    let mut found = Vec::new();
    for dir in roots.keys() {
        let root = Stack::declared_by(&StackConfig::bare(dir.clone()));
        if changed.cause(&root).is_some() {
            let what =
                format!("This change affects the root module {}, which is no stack", code(dir));
            found.push(finding(
                &what,
                &format!("{{dir: {}}}", in_yaml(dir)),
                dir,
                &edits_to(repo, &root)?,
            ));
        }
    }
    let is_loose = |path: &&String| {
        !ancestors(path).any(|dir| dir != "." && roots.contains_key(dir))
            && is_loose_var_file(repo, survey, &stacks, path)
    };
    for path in change.paths.iter().filter(|_| given.is_some()).filter(is_loose) {
        // A deleted file is no longer used by anyone.
        let Some(content) = sources::digest_of(&repo.root().join(path))? else { continue };
        let dir = ancestors(path).skip(1).find(|dir| survey.code_in(dir).has_code());
        let file = in_yaml(&dir.map_or("PATH".to_owned(), |dir| paths::relative(dir, path)));
        let (dir, workspace) = (in_yaml(dir.unwrap_or("DIR")), in_yaml(paths::stem_of(path)));
        let entry = format!("{{dir: {dir}, workspace: {workspace}, var-files: [{file}]}}");
        let what =
            format!("This change edits the variable file {}, which no stack uses", code(path));
        found.push(finding(&what, &entry, path, &content));
    }
    Ok(found)
}

/// Whether the path is a variable file that none of the stacks uses.
pub fn is_loose_var_file(repo: &Repo, survey: &Survey, stacks: &[Stack], path: &String) -> bool {
    let is_beside_code = || survey.code_in(&paths::parent_dir(path)).has_code();
    let is_used = || {
        let only_this = Changed::new(survey, std::slice::from_ref(path), &[]);
        stacks.iter().any(|stack| stack.given_files().contains(path))
            || stacks.iter().any(|stack| only_this.is_named_by(stack))
    };
    paths::is_var_file(path)
        && !(is_automatic_var_file(name_of(path)) && is_beside_code())
        && stack::is_deployed(path)
        && !repo.config.ignored.has(path)
        && !is_used()
}

/// Tells the workspaces of the stack's backend that no stack plans from the others. Returns `None` if the
/// change leaves the code that they share alone.
pub fn uncovered_workspaces<'r>(
    repo: &'r Repo<'r>,
    stack: &'r Stack,
) -> Result<Option<impl Fn(&str) -> bool + 'r>> {
    let Some(change) = repo.change() else { return Ok(None) };
    let (survey, all) = (repo.survey()?, repo.stacks().all()?);
    let is_for_its_workspace = |path: &String| {
        stack.given_files().contains(path)
            && path.split('/').any(|step| paths::stem_of(step) == stack.workspace)
    };
    let mut shared = change.paths.clone();
    shared.retain(|path| !is_for_its_workspace(path));
    if Changed::new(survey, &shared, &all).cause(stack).is_none() {
        return Ok(None);
    }
    Ok(Some(move |workspace: &str| {
        // Several root modules may keep their workspaces under one prefix.
        let address =
            repo.state_address(&Stack { workspace: workspace.to_owned(), ..stack.clone() });
        let covers = |other: &Stack| {
            other.workspace == workspace
                && (other.dir == stack.dir
                    || matches!((&address, repo.state_address(other)), (Ok(ours), Ok(theirs)) if *ours == theirs))
        };
        !all.iter().any(covers) && !repo.config.ignored.has(&ignore_entry(&stack.dir, workspace))
    }))
}

/// A digest of the changed files that affect the stack, as they are now.
fn edits_to(repo: &Repo, stack: &Stack) -> Result<String> {
    let (survey, mut parts) = (repo.survey()?, Vec::new());
    for path in repo.change().iter().flat_map(|change| &change.paths) {
        if Changed::new(survey, std::slice::from_ref(path), &[]).cause(stack).is_some() {
            let content = sources::digest_of(&repo.root().join(path))?;
            parts.extend([path.clone(), content.unwrap_or_default()]);
        }
    }
    Ok(digest::of_parts(parts))
}

fn ignore_entry(dir: &str, workspace: &str) -> String {
    format!("{dir}:{workspace}")
}

pub fn for_workspaces(
    repo: &Repo,
    stack: &Stack,
    names: &[String],
) -> Result<Option<StateFinding>> {
    let (Some(first), dir) = (names.first(), &stack.dir) else { return Ok(None) };
    let shown: Vec<_> = names.iter().map(|name| code(name)).collect();
    let what = format!(
        "This change affects {}, whose backend also has resources in the workspace {}, which no stack plans",
        code(dir),
        listed(&shown, 10)
    );
    let list = Vec::from_iter(names.iter().take(10).map(|name| in_yaml(name))).join(", ");
    let entry = format!("{{dir: {}, each: [{list}], workspace: \"{{each}}\"}}", in_yaml(dir));
    let content = digest::of_parts(names.iter().chain([&edits_to(repo, stack)?]));
    Ok(Some(finding(&what, &entry, &ignore_entry(dir, first), &content)))
}

/// An approval covers `content`, so it does not hold for a later edit.
fn finding(what: &str, entry: &str, to_ignore: &str, content: &str) -> StateFinding {
    let message = format!(
        "{what}, so no plan shows what happens there. In .plangate.yml, add {} under `stacks`. If plangate is not meant to plan it, add {} under `ignore`.",
        code(&format!("- {entry}")),
        code(&format!("- {}", in_yaml(to_ignore)))
    );
    StateFinding::new(StateRule::NotPlanned, &[to_ignore, content], message)
}
