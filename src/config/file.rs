//! The configuration as it is written. Doc comments here become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use crate::freshness::drift::Blocking;
use crate::policy::{Count, Defaults, Verb};
use crate::report::{Effect, Reason};

/// `.plangate.yml` at the repository root.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "plangate configuration")]
pub struct File {
    /// `tofu`, `terraform`, `terragrunt`, or a path from the root. Detected unless set.
    pub engine: Option<String>,
    /// Discovered unless set.
    #[schemars(with = "Vec<StackConfig>")]
    pub stacks: Vec<Spanned<StackConfig>>,
    /// Whether stacks are discovered beside those that are listed.
    pub discover: bool,
    /// Folders that discovery passes over, with all below them. `*` is the wildcard.
    pub ignore: Vec<String>,
    pub policy: Policy,
    pub approval: Approval,
    /// With this key, a pull request that has changes and no sealed bundle is red.
    pub apply: Option<Apply>,
    pub drift: Drift,
    pub redact: Redact,
    pub comment: Comment,
}

/// A root module with one workspace and one set of variables.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Stack")]
pub struct StackConfig {
    /// The folder unless set, plus `:workspace` when that is not `default`.
    pub name: Option<String>,
    /// From the repository root.
    pub dir: String,
    pub workspace: Option<String>,
    /// From `dir`.
    #[serde(default)]
    pub var_files: Vec<String>,
    /// `KEY=VALUE` settings, or files from `dir`.
    #[serde(default)]
    pub backend_config: Vec<String>,
    /// Patterns of more files that the plan depends on, from the repository root.
    #[serde(default)]
    pub watch: Vec<String>,
    /// The names of the stacks that are applied before it.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// For a workflow to pick credentials by. A shard never mixes environments.
    pub environment: Option<String>,
    /// Plans the removal of all that it has.
    #[serde(default)]
    pub destroy: bool,
}

/// What is denied, needs approval, warns or is allowed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub defaults: Defaults,
    pub rules: Vec<Rule>,
    pub limits: Vec<Limit>,
    pub waivers: Vec<Waiver>,
    /// Folders or files of Rego, from the repository root, for conftest to run.
    #[schemars(with = "Vec<String>")]
    pub conftest: Vec<Spanned<String>>,
}

pub type Selector<T> = Option<Spanned<Vec<T>>>;

/// A selector that is left blank must not pass for one that is left out, which matches everything.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    written: D,
) -> Result<Option<Spanned<T>>, D::Error> {
    let Spanned { value, referenced, defined, .. } = Spanned::<Option<T>>::deserialize(written)?;
    Ok(Some(Spanned::new(value.unwrap_or_default(), referenced, defined)))
}

/// Applies to a change that every given selector matches. The strictest rule wins.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    /// `allow` lifts only the default.
    pub effect: Effect,
    #[schemars(with = "Option<Vec<Verb>>")]
    #[serde(default, deserialize_with = "given")]
    pub actions: Selector<Verb>,
    /// Resource types; `*` is the wildcard.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub types: Selector<String>,
    /// `*` is the wildcard, and brackets are literal.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub addresses: Selector<String>,
    /// Names of stacks; `*` is the wildcard.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    #[schemars(with = "Option<Vec<Reason>>")]
    #[serde(default, deserialize_with = "given")]
    pub reasons: Selector<Reason>,
    /// CEL over `address`, `type`, `action`, `stack`, `before`, `after`, `changed` and `unknown`.
    #[schemars(with = "Option<String>")]
    #[serde(default, deserialize_with = "given")]
    pub when: Option<Spanned<String>>,
    /// Shown with each finding.
    pub message: Option<String>,
}

/// Applies when one of a stack's counts is above `max`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    pub count: Count,
    pub max: u32,
    #[schemars(with = "Effect")]
    pub effect: Spanned<Effect>,
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    pub message: Option<String>,
}

/// Sets one rule aside, for a while.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    #[schemars(with = "String")]
    pub rule: Spanned<String>,
    /// Left out for a limit and for `conftest`.
    #[schemars(with = "Option<String>")]
    pub address: Option<Spanned<String>>,
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    #[schemars(with = "String")]
    pub reason: Spanned<String>,
    /// The last day on which it holds, in UTC: `2027-01-31`.
    #[schemars(with = "String")]
    pub expires: Spanned<String>,
}

/// Whose `/plangate approve` counts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Approval {
    /// How many people must approve. 1 unless set.
    #[schemars(with = "Option<u32>", range(min = 1))]
    pub count: Option<Spanned<u32>>,
    /// Users and `@organization/team`s. Empty means anyone with write access.
    #[schemars(with = "Vec<String>")]
    pub from: Vec<Spanned<String>>,
    /// Whether the pull request's author may approve.
    pub allow_author: bool,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Apply {
    pub drift: Blocking,
    pub on_stale: OnStale,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnStale {
    #[default]
    Refuse,
    /// Plan again, and go on if every change of the new plan was reviewed.
    Replan,
}

/// For the `drift` command.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Drift {
    #[schemars(with = "Vec<Ignore>")]
    pub ignore: Vec<Spanned<Ignore>>,
}

/// Drift that every given selector matches is not reported. `*` is the wildcard.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ignore {
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub stacks: Selector<String>,
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub types: Selector<String>,
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub addresses: Selector<String>,
    /// Such as `desired_capacity` or `tags.Owner`. Left out, the whole resource is ignored.
    #[schemars(with = "Option<Vec<String>>")]
    #[serde(default, deserialize_with = "given")]
    pub attributes: Selector<String>,
}

/// Secrets that nothing marks.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Redact {
    /// Environment variables whose values are secret.
    #[schemars(with = "Vec<String>")]
    pub env: Vec<Spanned<String>>,
    /// Regular expressions.
    #[schemars(with = "Vec<String>")]
    pub patterns: Vec<Spanned<String>>,
    /// Names of attributes and keys, at any depth; `*` is the wildcard.
    #[schemars(with = "Vec<String>")]
    pub attributes: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Comment {
    /// A `.tera` file, from the repository root.
    #[schemars(with = "Option<String>")]
    pub template: Option<Spanned<String>>,
    /// Whether to label the pull request by its result.
    pub labels: bool,
}

impl StackConfig {
    pub fn bare(dir: String) -> Self {
        Self { dir, ..Self::default() }
    }
}
