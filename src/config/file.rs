//! The configuration as it is written. Doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::built_in::Defaults;
use super::checks::CheckEntry;
use super::selector::{Selector, given};
use super::written_approval::{Approval, RuleApproval, ScopedApproval};
use crate::freshness::drift::Blocking;
use crate::policy::{Count, Verb};
use crate::report::{Effect, Reason};

/// The configuration in `.plangate.yml` at the repository root. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "plangate configuration")]
pub struct File {
    /// The program that plans and applies: `tofu`, `terraform`, `terragrunt`, or a path relative to
    /// the repository root. A version may follow `tofu` or `terraform`, as in `tofu@1.11.5`, for the
    /// stacks that have no version file. Default: detected from the repository's files, then from `PATH`.
    #[schemars(with = "Option<String>")]
    pub engine: Option<Spanned<String>>,
    /// The stacks to plan. Default: plangate discovers the repository's root modules.
    #[schemars(with = "Vec<StackEntry>")]
    pub stacks: Vec<Spanned<StackEntry>>,
    /// The environments by name, with their stacks and the order in which they are applied. Default:
    /// none.
    #[schemars(with = "BTreeMap<String, Environment>")]
    pub environments: BTreeMap<String, Spanned<Option<Environment>>>,
    /// Whether to also discover stacks when `stacks` lists some. Default: `false`. Discovery is
    /// always on when `stacks` is empty.
    pub discover: bool,
    /// What plangate is not meant to plan: directories with everything below them, variable files,
    /// and workspaces as `DIR:WORKSPACE`. Discovery, patterns and the rule `not-planned` skip them.
    /// `*` is the wildcard. Default: none.
    pub ignore: Vec<String>,
    /// Which changes are denied, need approval, get a warning or are allowed. Default: destroys,
    /// replacements, forgets and provider actions need approval.
    pub policy: Policy,
    /// Scanners and cost estimates to run on each plan. Default: none.
    pub checks: Vec<CheckEntry>,
    /// Who can approve a plan, and how many approvals it needs. Default: one approval from anyone
    /// with write access, except the author.
    pub approval: Approval,
    /// Settings for applying. Set this key, even to `{}`, if plangate applies your plans: a pull
    /// request with changes then fails when it was planned without `PLANGATE_KEY`. Default: not
    /// set.
    pub apply: Option<Apply>,
    /// Settings for `plangate drift`. Default: no drift is ignored.
    pub drift: Drift,
    /// More secrets to hide, in addition to the values that are marked as sensitive or that
    /// plangate detects. Default: none.
    pub redact: Redact,
    /// Settings for the pull request's comment and labels. Default: the built-in comment, and no
    /// labels.
    pub comment: Comment,
}

/// A root module with one workspace and one set of variables. With a pattern in `dir`, or with `each`,
/// one entry describes several stacks. In its values, `{dir}` stands for the directory's own name,
/// and `{each}` for a name from `each`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Stack")]
pub struct StackEntry {
    /// The stack's name in comments, rules and `--stack`. Default: `dir`, followed by `:EACH` with
    /// `each`, or else by `:WORKSPACE` unless the workspace is `default`.
    pub name: Option<String>,
    /// The root module's directory, relative to the repository root. A pattern gives every root module
    /// that matches it: `*` stands for one directory's name, and `**` for any number of them. Required.
    pub dir: String,
    /// Makes several stacks of the directory: one for each name in a list, or one for each file that
    /// matches a pattern relative to `dir`. That file is the stack's last variable file. Default: one
    /// stack.
    pub each: Option<Each>,
    /// The workspace to plan in. Default: `TF_WORKSPACE`, else the selected workspace, else
    /// `default`.
    pub workspace: Option<String>,
    /// Variable files to pass with `-var-file`, relative to `dir`. Default: none.
    #[serde(default)]
    pub var_files: Vec<String>,
    /// Values to pass with `-backend-config`: `KEY=VALUE` settings, or files relative to `dir`.
    /// Default: none.
    #[serde(default)]
    pub backend_config: Vec<String>,
    /// Glob patterns for more files that the plan depends on, relative to the repository root. A
    /// change to such a file plans the stack. Default: none.
    #[serde(default)]
    pub watch: Vec<String>,
    /// The names of the stacks that must be applied before this stack. Default: a Terragrunt unit's
    /// own dependencies, and the stacks whose state it reads with `terraform_remote_state`.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// The environment, such as `prod`, which gives the stack its login and its turn to be applied.
    /// Default: the environment whose `stacks` match the stack's name, or else none.
    pub environment: Option<String>,
    /// The stack's engine: `tofu` or `terraform`, with or without a version, as in `terraform@1.15.5`.
    /// Default: the repository's `engine`.
    pub engine: Option<String>,
    /// Environment variables for the engine, such as `AWS_PROFILE`. They are no place for secrets.
    /// Default: none.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Whether to plan the destruction of all the stack's resources, as `-destroy` does. Default:
    /// `false`.
    #[serde(default)]
    pub destroy: bool,
    /// Who must also approve whatever needs approval in this stack. Default: nobody else.
    pub approval: Option<ScopedApproval>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`each` takes a pattern for files, or a list of names in quotes")]
#[schemars(inline)]
pub enum Each {
    Files(String),
    Names(Vec<String>),
}

/// A group of stacks that share a login, and are applied at the same point of a rollout.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    /// The names of its stacks. `*` is the wildcard, and also matches `/`. A stack's own `environment`
    /// takes precedence. Default: only the stacks that name this environment.
    #[schemars(with = "Vec<String>")]
    pub stacks: Vec<Spanned<String>>,
    /// The environments in which a merge must have been applied before it is applied in this one.
    /// Default: none.
    #[schemars(with = "Vec<String>")]
    pub after: Vec<Spanned<String>>,
    /// Who must also approve whatever needs approval in its stacks. Default: nobody else.
    pub approval: Option<ScopedApproval>,
}

/// Which changes are denied, need approval, get a warning or are allowed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The built-in rules. Each takes an effect, or `{effect: EFFECT, approval: …}` with the keys of a
    /// rule's `approval`. Default: each rule keeps its own effect.
    pub defaults: Defaults,
    /// Rules that give an effect to the changes that they match. Default: none.
    pub rules: Vec<Rule>,
    /// Limits on the number of changes in one stack's plan. Default: none.
    pub limits: Vec<Limit>,
    /// Temporary exceptions to rules. Default: none.
    pub waivers: Vec<Waiver>,
    /// Rego files or directories that conftest runs on each plan, relative to the repository root.
    /// Default: none.
    #[schemars(with = "Vec<String>")]
    pub conftest: Vec<Spanned<String>>,
}

/// A rule applies to a change that matches all of its selectors. If several rules apply, the
/// strictest effect wins.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The rule's unique name, which findings show and waivers refer to. Required.
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    /// What happens to a matching change. `allow` only overrides `policy.defaults`, and never
    /// another rule. Required.
    pub effect: Effect,
    /// The actions to match. `destroy` does not include `replace`. Default: every action.
    #[schemars(with = "Option<Vec<Verb>>")]
    #[serde(default, deserialize_with = "given")]
    pub actions: Selector<Verb>,
    /// The resource types to match. `*` is the wildcard. Default: every type.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub types: Selector<String>,
    /// The resource addresses to match. `*` is the wildcard, and brackets are literal. Default:
    /// every address.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub addresses: Selector<String>,
    /// The names of the stacks to match. `*` is the wildcard. Default: every stack.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    /// Match only resources that are destroyed or replaced for one of these reasons. Default:
    /// changes match whatever their reason.
    #[schemars(with = "Option<Vec<Reason>>")]
    #[serde(default, deserialize_with = "given")]
    pub reasons: Selector<Reason>,
    /// A CEL condition that must be true for the change. It can use `address`, `type`, `action`,
    /// `stack`, `before`, `after`, `changed` and `unknown`. Default: no condition.
    #[schemars(with = "Option<String>")]
    #[serde(default, deserialize_with = "given")]
    pub when: Option<Spanned<String>>,
    /// Text to show with each finding of this rule. Default: none.
    pub message: Option<String>,
    /// Who must also approve this rule's findings. Default: nobody else.
    pub approval: Option<RuleApproval>,
}

/// A limit applies when a stack's plan has more than `max` changes of one kind.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The limit's unique name, which findings show and waivers refer to. Required.
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    /// The kind of change to count. `add` and `destroy` include replacements. `monthly-cost` is how much
    /// the cost rises, as a check estimates it. Required.
    pub count: Count,
    /// The highest count that is still within the limit. Required.
    pub max: u32,
    /// What happens above the limit. Required.
    #[schemars(with = "String", extend("enum" = ["warn", "approve", "deny"]))]
    pub effect: Spanned<Effect>,
    /// The names of the stacks that have this limit. `*` is the wildcard. Default: every stack.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    /// Text to show when a plan is above the limit. Default: none.
    pub message: Option<String>,
    /// Who must also approve a plan that is above the limit. Default: nobody else.
    pub approval: Option<RuleApproval>,
}

/// A waiver turns one rule off for the matching resources, until it expires.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The id of the rule, limit or check to waive. Required.
    #[schemars(with = "String")]
    pub rule: Spanned<String>,
    /// The addresses of the resources to exempt. `*` is the wildcard. Required, except that a
    /// waiver for a limit, for `conftest` or for a rule about the state must leave it out. For a check, leave
    /// it out to waive the findings that name no resource.
    #[schemars(with = "Option<String>")]
    pub address: Option<Spanned<String>>,
    /// The names of the stacks in which the waiver applies. `*` is the wildcard. Default: every
    /// stack.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    /// Why the rule is waived. Required.
    #[schemars(with = "String")]
    pub reason: Spanned<String>,
    /// The last day on which the waiver applies, in UTC, such as `2027-01-31`. Required.
    #[schemars(with = "String")]
    pub expires: Spanned<String>,
}

/// When plans are applied, and what `plangate apply` does when things have changed since the plan.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Apply {
    /// When a pull request's plans are applied. Default: `after-merge`.
    pub when: When,
    /// Which drift since the plan makes the plan stale. Default: `conflicting`.
    pub drift: Blocking,
    /// What to do with a stale plan. Default: `refuse`.
    pub on_stale: OnStale,
    /// What to do with the new plan of a stack that reads an output which an apply has changed.
    /// Default: `ask`.
    pub follow_ups: FollowUps,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Merging the pull request applies its plans.
    #[default]
    AfterMerge,
    /// `/plangate apply` applies them, and the status turns green once all are applied.
    BeforeMerge,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FollowUps {
    /// Post the plan, and wait for `/plangate apply`.
    #[default]
    Ask,
    /// Apply the plan if it needs no approval and reverts no drift. Otherwise ask.
    Auto,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnStale {
    /// Do not apply a stale plan.
    #[default]
    Refuse,
    /// Plan again, and apply the new plan if all of its changes were reviewed.
    Replan,
}

/// Settings for `plangate drift`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Drift {
    /// Drift that should not be reported. Default: none.
    #[schemars(with = "Vec<Ignore>")]
    pub ignore: Vec<Spanned<Ignore>>,
}

/// Drift that matches all of these selectors is not reported. At least one selector is required.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    /// The names of the stacks to match. `*` is the wildcard. Default: every stack.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    /// The resource types to match. `*` is the wildcard. Default: every type.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub types: Selector<String>,
    /// The resource addresses to match. `*` is the wildcard. Default: every address.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub addresses: Selector<String>,
    /// The attributes to ignore, such as `desired_capacity` or `tags.Owner`. `*` is the wildcard.
    /// Default: the whole resource is ignored.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub attributes: Selector<String>,
}

/// Secrets to hide although they are not marked as sensitive.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Redact {
    /// The names of environment variables whose values are hidden. Default: none.
    #[schemars(with = "Vec<String>")]
    pub env: Vec<Spanned<String>>,
    /// Regular expressions for text that is hidden. Default: none.
    #[schemars(with = "Vec<String>")]
    pub patterns: Vec<Spanned<String>>,
    /// The names of attributes and map keys whose values are hidden, at any depth. `*` is the
    /// wildcard. Default: none.
    #[schemars(with = "Vec<String>")]
    pub attributes: Vec<Spanned<String>>,
}

/// Settings for the pull request's comment and labels.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Comment {
    /// A `.tera` template for the comment, relative to the repository root. Default: the built-in
    /// template.
    #[schemars(with = "Option<String>")]
    pub template: Option<Spanned<String>>,
    /// Whether to label the pull request with the plan's result, such as `plangate: destroys`.
    /// Default: `false`.
    pub labels: bool,
}
