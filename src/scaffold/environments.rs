//! Guesses the environments, and their order, from the names of directories, files and workspaces.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Environment, Layout};
use crate::paths::{ancestors, name_of};
use crate::pattern::Pattern;
use crate::report::prose::{code, listed};

/// The usual names, from the first to be applied to the last.
const TIERS: [&[&str]; 6] = [
    &["sandbox", "sbx", "dev", "devel", "develop", "development"],
    &["test", "testing", "tst"],
    &["qa", "int", "integration"],
    &["stage", "staging", "stg", "uat", "acceptance", "nonprod", "non-prod", "non-production"],
    &["preprod", "pre-prod", "preproduction", "pre-production"],
    &["prod", "prd", "production"],
];

/// A stack, as far as it tells its environment.
pub struct Named<'n> {
    pub name: &'n str,
    pub dir: &'n str,
    pub workspace: &'n str,
    /// The environment that its entry gives it.
    pub environment: Option<&'n str>,
}

pub fn tier(word: &str) -> Option<usize> {
    TIERS.iter().position(|names| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
}

/// The environment in a name such as `prod`, `prod-eu` or `app_non-prod`.
pub fn in_name(name: &str) -> Option<&str> {
    let cuts = name.match_indices(['-', '_', '.']).map(|(at, _)| at);
    let parts = cuts.flat_map(|at| [&name[..at], &name[at + 1..]]).chain([name]);
    parts.filter(|part| tier(part).is_some()).max_by_key(|part| part.len())
}

/// The innermost directory of the path that has an environment's name.
pub fn in_dir(dir: &str) -> Option<&str> {
    dir.rsplit('/').find(|step| tier(step).is_some())
}

/// `marked` are the directories that a Terragrunt tree marks as an environment or an account.
fn environment_of<'n>(
    stack: &Named<'n>,
    all: &[Named],
    marked: &BTreeSet<String>,
) -> Option<&'n str> {
    // A word such as `test` in a longer name counts only if another environment has the same name.
    let with_a_twin = |step: &'n str| {
        let (own, mut steps) = (in_name(step)?, all.iter().flat_map(|other| other.name.split('/')));
        let is_twin = |other: &str| {
            in_name(other).is_some_and(|its| its != own && other.replace(its, own) == step)
        };
        steps.any(is_twin).then_some(own)
    };
    (stack.environment)
        .or_else(|| in_name(stack.name.rsplit_once(':')?.1))
        .or_else(|| in_name(stack.workspace))
        .or_else(|| in_dir(stack.dir))
        .or_else(|| stack.name.rsplit('/').find_map(with_a_twin))
        .or_else(|| {
            ancestors(stack.dir).find(|dir| *dir != "." && marked.contains(*dir)).map(name_of)
        })
}

/// Patterns that select the stack by the place of the environment in its name, the widest first.
fn patterns_for(name: &str, environment: &str) -> Vec<String> {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_ascii_alphanumeric());
    let found = name.rmatch_indices(environment).find(|(at, _)| {
        is_edge(name[..*at].chars().last())
            && is_edge(name[at + environment.len()..].chars().next())
    });
    let Some((start, _)) = found else { return vec![name.to_owned()] };
    let (before, after) = (&name[..start], &name[start + environment.len()..]);
    let end = after.chars().next().map(|edge| format!("{edge}*")).unwrap_or_default();
    let any_start = before.chars().last().map(|edge| format!("*{edge}")).unwrap_or_default();
    vec![
        format!("{any_start}{environment}{end}"),
        format!("{before}{environment}{end}"),
        name.to_owned(),
    ]
}

pub fn add_environments(stacks: &[Named], marked: &BTreeSet<String>, layout: &mut Layout) {
    let found: Vec<_> = stacks.iter().map(|stack| environment_of(stack, stacks, marked)).collect();
    let is_plain =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    // GitHub's environments ignore letter case, so one spelling stands for all.
    let spellings: BTreeSet<_> = found.iter().flatten().copied().filter(is_plain).collect();
    let names: BTreeMap<_, _> = spellings.iter().map(|name| (name.to_lowercase(), *name)).collect();
    let mut by_tier = BTreeMap::<_, Vec<_>>::new();
    for name in names.values().filter(|_| names.len() > 1) {
        let by_pattern = stacks.iter().zip(&found).filter(|(stack, _)| stack.environment.is_none());
        let (own, others): (Vec<_>, Vec<_>) =
            by_pattern.partition(|(_, its)| its.is_some_and(|its| its.eq_ignore_ascii_case(name)));
        let fits = |pattern: &String| {
            !others.iter().any(|(stack, _)| Pattern::new(pattern).matches(stack.name))
        };
        let choices = own.iter().map(|(stack, its)| patterns_for(stack.name, its.unwrap_or(name)));
        let choices: Vec<_> = choices.collect();
        // A wide pattern also takes the stacks that are added later.
        let widest = |patterns: &Vec<String>| {
            patterns.iter().find(|one| fits(one)).or(patterns.last()).cloned()
        };
        let stacks = Vec::from_iter(choices.iter().filter_map(widest).collect::<BTreeSet<_>>());
        let environment = Environment { name: (*name).to_owned(), stacks, after: Vec::new() };
        by_tier.entry(tier(name)).or_default().push(environment);
    }
    // Stacks that name their own environments need no list, unless those have an order.
    if by_tier.values().flatten().all(|one| one.stacks.is_empty() && tier(&one.name).is_none()) {
        return;
    }
    let (mut earlier, mut order) = (Vec::new(), Vec::new());
    for (tier, mut environments) in by_tier {
        let names = Vec::from_iter(environments.iter().map(|one| one.name.clone()));
        let shown = listed(&Vec::from_iter(names.iter().map(|name| code(name))), 8);
        if tier.is_some() {
            environments.iter_mut().for_each(|one| one.after.clone_from(&earlier));
            order.push(shown);
            earlier = names;
        } else {
            layout.guesses.push(format!("The names of the environments {shown} suggest no order."));
        }
        layout.environments.extend(environments);
    }
    if order.len() > 1 {
        layout.guesses.push(format!("A merge is applied in {}.", order.join(", then ")));
    }
}
