//! Reads AWS policy documents: whom they admit, and whether a condition limits that.

use std::rc::Rc;

use super::values::{Block, is_anywhere};
use crate::pattern::Pattern;

/// Anyone can meet a condition on one of these keys.
const KEYS_OF_THE_REQUEST: [&str; 16] = [
    "aws:securetransport",
    "aws:currenttime",
    "aws:epochtime",
    "aws:useragent",
    "aws:requestedregion",
    "aws:multifactorauth*",
    "aws:principaltype",
    "s3:tlsversion",
    "s3:x-amz-*",
    "s3:prefix",
    "sts:rolesessionname",
    "token.actions.githubusercontent.com:aud",
    "gitlab.com:aud",
    "app.terraform.io:aud",
    "oidc.eks.*:aud",
    "*:amr",
];

/// Anyone can get a token from these identity providers.
const PUBLIC_ISSUERS: [&str; 4] = [
    "/token.actions.githubusercontent.com",
    "/gitlab.com",
    "/app.terraform.io",
    "cognito-identity.amazonaws.com",
];

const ANYONE: &str = "*";

/// What one statement allows or denies to one principal.
struct Grant<'v> {
    principal: &'v str,
    rights: Rc<Rights<'v>>,
}

struct Rights<'v> {
    actions: Vec<(&'v str, Pattern)>,
    resources: Vec<(&'v str, Pattern)>,
    has_condition: bool,
    /// A condition tells some callers from others.
    is_limited: bool,
    needs_second_factor: bool,
}

/// Whether the new document lets anyone do something that the old one did not.
pub fn admits_anyone(old: Block, new: Block) -> bool {
    let public = |document| grants(document, "Allow").into_iter().filter(Grant::is_public);
    let after: Vec<_> = public(new).collect();
    if after.is_empty() {
        return false;
    }
    let (before, old_denials, new_denials) = (public(old).collect(), denials(old), denials(new));
    after.iter().any(|grant| {
        grant.uses().any(|one| {
            let is_in = |grants: &Vec<Grant>| grants.iter().any(|other| other.covers(grant, one));
            !is_in(&new_denials) && (!is_in(&before) || is_in(&old_denials))
        })
    })
}

/// Whether a named principal now gets freely what it only had under a condition.
pub fn drops_condition(old: Block, new: Block) -> bool {
    let before = grants(old, "Allow");
    let was_guarded = |grant: &Grant| {
        grant.uses().any(|one| {
            let is_earlier =
                |old: &&Grant| old.principal == grant.principal && old.covers(grant, one);
            let mut earlier = before.iter().filter(is_earlier).peekable();
            earlier.peek().is_some() && earlier.all(Grant::is_guarded)
        })
    };
    let is_free = |grant: &Grant| !grant.is_guarded() && !grant.is_public();
    before.iter().any(Grant::is_guarded)
        && grants(new, "Allow").iter().any(|new| is_free(new) && was_guarded(new))
}

/// The denials that keep the public out, such as one for everyone outside a network.
fn denials(document: Block) -> Vec<Grant> {
    let mut all = grants(document, "Deny");
    all.retain(|one| {
        one.principal == ANYONE && (one.rights.is_limited || !one.rights.has_condition)
    });
    all
}

fn grants<'v>(document: Block<'v>, effect: &str) -> Vec<Grant<'v>> {
    let mut found = Vec::new();
    for statement in document.each(Some("Statement")) {
        let texts = |path| statement.texts(path).unwrap_or_default();
        let has = |path| !statement.at(path).is_empty();
        // A `Deny` with exceptions may leave out just what another statement allows.
        if texts("Effect") != [effect]
            || (effect == "Deny" && (has("NotAction") || has("NotResource")))
        {
            continue;
        }
        // An `Allow` with `NotAction` or `NotResource` stands for nearly everything.
        let patterns = |path| {
            let written = Some(texts(path)).filter(|all| !all.is_empty()).unwrap_or(vec!["*"]);
            written.into_iter().map(|text| (text, Pattern::new_case_insensitive(text))).collect()
        };
        let operators = statement.value.get("Condition").entries();
        let is_limited = operators.iter().any(|(operator, keys)| {
            let values = |values| statement.part(values).texts("").unwrap_or_default();
            keys.entries()
                .iter()
                .any(|(key, listed)| limits(effect, operator, key, &values(listed)))
        });
        let rights = Rc::new(Rights {
            actions: patterns("Action"),
            resources: patterns("Resource"),
            has_condition: !operators.is_empty(),
            is_limited,
            needs_second_factor: (operators.iter().flat_map(|(_, keys)| keys.entries()))
                .any(|(key, _)| key.to_lowercase().starts_with("aws:multifactorauth")),
        });
        let kinds = ["Principal", "Principal.AWS", "Principal.Federated", "Principal.Service"];
        let principals =
            kinds.map(texts).concat().into_iter().chain(has("NotPrincipal").then_some(ANYONE));
        found.extend(principals.map(|principal| Grant { principal, rights: rights.clone() }));
    }
    found
}

/// Whether a condition keeps a stranger out. In an `Allow` it must name who gets in, and in a `Deny`
/// it must name who is exempt.
fn limits(effect: &str, operator: &str, key: &str, values: &[&str]) -> bool {
    let is_about_the_request =
        KEYS_OF_THE_REQUEST.iter().any(|known| Pattern::new_case_insensitive(known).matches(key));
    let holds_without_the_key = operator.ends_with("IfExists")
        || operator.starts_with("ForAllValues")
        || operator == "Null";
    let is_negated = operator.contains("Not");
    !is_about_the_request
        && !values.iter().copied().any(matches_anyone)
        && if effect == "Deny" { is_negated } else { !is_negated && !holds_without_the_key }
}

/// Whether a condition's value leaves open the account, the owner or the address that a caller has.
fn matches_anyone(value: &str) -> bool {
    match value.splitn(6, ':').collect::<Vec<_>>()[..] {
        // The name of a bucket is unique, whichever account has it.
        ["arn", _, service, _, account, name] => account == "*" && (service != "s3" || name == "*"),
        ["repo" | "project_path" | "organization", owner, ..] => owner.starts_with('*'),
        _ => is_anywhere(value),
    }
}

impl<'v> Grant<'v> {
    fn is_guarded(&self) -> bool {
        self.rights.is_limited || self.rights.needs_second_factor
    }

    fn is_public(&self) -> bool {
        let is_issuer = PUBLIC_ISSUERS.iter().any(|issuer| self.principal.ends_with(issuer));
        (self.principal == ANYONE || is_issuer) && !self.rights.is_limited
    }

    /// Each action with each resource.
    fn uses(&self) -> impl Iterator<Item = (&'v str, &'v str)> {
        let Rights { actions, resources, .. } = &*self.rights;
        actions
            .iter()
            .flat_map(|(action, _)| resources.iter().map(|(resource, _)| (*action, *resource)))
    }

    /// Whether this grant has one of the uses of `other`.
    fn covers(&self, other: &Grant, (action, resource): (&str, &str)) -> bool {
        (self.principal == ANYONE || self.principal == other.principal)
            && self.rights.actions.iter().any(|(_, pattern)| pattern.matches(action))
            && self.rights.resources.iter().any(|(_, pattern)| pattern.matches(resource))
    }
}
