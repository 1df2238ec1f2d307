//! Checks and compiles every `approval` key.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_saphyr::Spanned;

use super::checks::CheckEntry;
use super::written_approval::{Approval, RuleApproval, ScopedApproval};
use super::yaml::place;
use super::{Tree, file};
use crate::policy::approvers::{ApprovalRules, Approvers, ListedStack};
use crate::policy::code_owners::{self, CodeOwners};
use crate::policy::people;
use crate::report::Effect;
use crate::report::prose::code;
use crate::report::rule::default_effect;

const CODE_OWNERS: &str = "codeowners";

/// The places of the configuration that can have an `approval`.
pub struct Written<'w> {
    pub general: &'w Approval,
    pub policy: &'w file::Policy,
    pub checks: &'w [CheckEntry],
    pub environments: &'w BTreeMap<String, Spanned<Option<file::Environment>>>,
    pub stacks: BTreeMap<String, ListedStack>,
    pub of_patterns: Vec<(globset::GlobMatcher, Approvers)>,
}

/// Also returns the path and the text of CODEOWNERS, if some `approval` uses it.
pub fn rules(
    written: Written,
    tree: &dyn Tree,
) -> Result<(ApprovalRules, Option<(String, String)>)> {
    let Written { general, policy, checks, environments, stacks, of_patterns } = written;
    let mut rules = ApprovalRules {
        general: approvers(&general.from, general.count.as_ref())?,
        allow_author: general.allow_author,
        reviews: general.reviews,
        stacks,
        of_patterns,
        ..ApprovalRules::default()
    };
    for (id, effect, approval) in policy.defaults.settings() {
        let effect = effect.unwrap_or(default_effect(id));
        rules.of_rules.extend(of_rule(id, effect, approval).context("in `policy.defaults`")?);
    }
    let own = policy.rules.iter().map(|rule| (&rule.id, rule.effect, &rule.approval));
    let limits = policy.limits.iter().map(|limit| (&limit.id, limit.effect.value, &limit.approval));
    let checks = checks.iter().map(|check| (&check.id, check.effect(), &check.approval));
    for (id, effect, approval) in own.chain(limits).chain(checks) {
        rules
            .of_rules
            .extend(of_rule(&id.value, effect, approval.as_ref()).with_context(|| place(id))?);
    }
    for (name, entry) in environments {
        if let Some(approval) = entry.value.as_ref().and_then(|entry| entry.approval.as_ref()) {
            rules.of_environments.insert(name.clone(), scoped(approval)?);
        }
    }
    if !rules.all().any(|approvers| approvers.code_owners) {
        return Ok((rules, None));
    }
    let (path, text) = code_owners_in(tree)?.context(
        "an `approval` names `codeowners`, but the repository has no file CODEOWNERS in `.github`, its root or `docs`. Add the file, or name the users and teams",
    )?;
    rules.code_owners = CodeOwners::parse(&text);
    Ok((rules, Some((path, text))))
}

/// The path and the text of the CODEOWNERS file that GitHub uses.
pub fn code_owners_in(tree: &dyn Tree) -> Result<Option<(String, String)>> {
    for path in code_owners::PATHS {
        if tree.files_under(path)?.iter().any(|found| found == path) {
            return Ok(Some((path.to_owned(), tree.text(path)?)));
        }
    }
    Ok(None)
}

fn of_rule(
    id: &str,
    effect: Effect,
    written: Option<&RuleApproval>,
) -> Result<Option<(String, Approvers)>> {
    let Some(RuleApproval { count, from }) = written else { return Ok(None) };
    ensure!(
        effect == Effect::Approve,
        "{} has an `approval`, so it needs `effect: approve`. With another effect, nobody would be asked",
        code(id)
    );
    Ok(Some((id.to_owned(), approvers(from, count.as_ref())?)))
}

pub fn scoped(ScopedApproval { count, from, any_change }: &ScopedApproval) -> Result<Approvers> {
    Ok(Approvers { any_change: *any_change, ..approvers(from, count.as_ref())? })
}

fn approvers(from: &[Spanned<String>], count: Option<&Spanned<u32>>) -> Result<Approvers> {
    let (owners, named): (Vec<_>, Vec<_>) =
        from.iter().partition(|name| name.value.eq_ignore_ascii_case(CODE_OWNERS));
    let name = |name: &Spanned<String>| {
        people::name_in(&name.value).with_context(|| {
            format!(
                "{}: write a user as `name` and a team as `\"@organization/team\"`",
                place(name)
            )
        })
    };
    let names: Vec<_> = named.into_iter().map(name).collect::<Result<_>>()?;
    if let Some(count) = count {
        ensure!(
            count.value > 0,
            "{}: `count` must be at least 1; to let changes through, use an `allow` rule",
            place(count)
        );
        let only_users = !names.is_empty()
            && owners.is_empty()
            && names.iter().all(|name| people::as_team(name).is_none());
        ensure!(
            !only_users || names.len() >= count.value as usize,
            "{}: `count` is larger than the number of users in `from`",
            place(count)
        );
    }
    let count = count.map_or(1, |count| count.value);
    Ok(Approvers { count, from: names, code_owners: !owners.is_empty(), any_change: false })
}
