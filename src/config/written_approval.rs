//! The `approval` keys as they are written. Doc comments here become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::policy::approvers::Reviews;

/// Who can approve a plan, and how many approvals it needs.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Approval {
    /// How many people must approve. Default: 1.
    #[schemars(with = "Option<u32>", range(min = 1))]
    pub count: Option<Spanned<u32>>,
    /// The users (`name`) and teams (`"@organization/team"`) who can approve. `codeowners` stands for
    /// the owners of the stack's directory. Default: anyone with write access.
    #[schemars(with = "Vec<String>")]
    pub from: Vec<Spanned<String>>,
    /// Whether the pull request's author can approve. Default: `false`.
    pub allow_author: bool,
    /// Which reviews count as approvals. Default: `with-code`.
    pub reviews: Reviews,
}

/// Who must approve a rule's findings, in addition to the top-level `approval`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleApproval {
    /// How many of these people must approve. Default: 1.
    #[schemars(with = "Option<u32>", range(min = 1))]
    pub count: Option<Spanned<u32>>,
    /// Users, teams and `codeowners`, as in the top-level `approval`. Default: anyone with write access.
    #[schemars(with = "Vec<String>")]
    pub from: Vec<Spanned<String>>,
}

/// Who must approve in a stack or an environment, in addition to the top-level `approval`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ScopedApproval {
    /// How many of these people must approve. Default: 1.
    #[schemars(with = "Option<u32>", range(min = 1))]
    pub count: Option<Spanned<u32>>,
    /// Users, teams and `codeowners`, as in the top-level `approval`. Default: anyone with write access.
    #[schemars(with = "Vec<String>")]
    pub from: Vec<Spanned<String>>,
    /// Whether any change needs approval, even one that no rule names. Default: `false`.
    pub any_change: bool,
}
