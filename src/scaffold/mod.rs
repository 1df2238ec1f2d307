//! What `init` writes and says for a repository, from what was found in it.

pub mod atlantis;
mod blocks;
mod cloud;
pub mod engine;
pub mod environments;
mod jobs;
mod layout;
mod steps;
mod update;
pub mod variants;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde_json::json;
use tera::{Context, Delimiters, Tera};

pub use self::cloud::Cloud;
pub use self::layout::Layout;
pub use self::steps::{for_environments, remaining};
pub use self::update::updated;

use crate::paths::WORKFLOWS;

pub const CONFIG: &str = ".plangate.yml";

/// Stands for the team's own copy of plangate.
pub const PLACEHOLDER_ACTION: &str = "your-org/plangate@main";

/// One job plans this many stacks in a few minutes.
const MAX_STACKS_IN_ONE_JOB: usize = 12;

/// What `init` found in the repository, and the options that it was given.
#[derive(Default)]
pub struct Repository {
    pub action: String,
    pub solo: bool,
    pub wants_matrix: bool,
    /// `OWNER/NAME` on GitHub, if `origin` tells.
    pub name: Option<String>,
    pub default_branch: String,
    pub stacks: usize,
    /// The engines of the stacks, each with its version if that is known.
    pub engines: BTreeSet<String>,
    /// The stacks for which nothing says which engine they use.
    pub without_engine: Vec<String>,
    pub clouds: BTreeSet<Cloud>,
    /// A version of Terragrunt that the repository pins and plangate cannot run, with its place.
    pub outdated_terragrunt: Option<String>,
    /// Each environment, with all those that come before it.
    pub environments: BTreeMap<String, BTreeSet<String>>,
    /// In each pair, a stack of the first environment depends on a stack of the second.
    pub dependencies: BTreeSet<(String, String)>,
    /// The stacks that have no environment, if others have one.
    pub without_environment: Vec<String>,
    /// The stacks on HCP Terraform that select their workspace by tags, and have none configured.
    pub without_workspace: Vec<String>,
    /// The variable files that no stack uses.
    pub loose_var_files: Vec<String>,
    /// What the new configuration says about the stacks.
    pub layout: String,
    /// The stacks whose state is in the checkout.
    pub with_local_state: Vec<String>,
    /// The stacks whose backend may plan on a server.
    pub with_remote_runs: Vec<String>,
    /// Workflows under other names that use plangate already.
    pub other_plangate_workflows: Vec<String>,
    /// The configuration that is there already, if any.
    pub kept_config: Option<KeptConfig>,
}

pub struct KeptConfig {
    pub name: String,
    pub applies: bool,
    pub applies_before_merge: bool,
    pub allows_author: bool,
}

/// Validates `OWNER/REPOSITORY@REF`, which goes into the workflows unescaped.
pub fn action(text: &str) -> Result<String> {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    let is_valid = text
        .split_once('@')
        .is_some_and(|(name, version)| name.contains('/') && is_plain(name) && is_plain(version));
    ensure!(is_valid, "write it as OWNER/REPOSITORY@REF, such as acme/plangate@main");
    Ok(text.to_owned())
}

/// Validates a branch name. A pattern in a workflow's filter would let other branches apply.
pub fn branch(text: &str) -> Result<String> {
    let is_barred = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    ensure!(!text.is_empty() && !text.contains(is_barred), "this is not a valid git branch name");
    Ok(text.to_owned())
}

pub fn workflow_paths() -> [String; 4] {
    ["plangate", "plangate-review", "plangate-apply", "plangate-drift"]
        .map(|name| format!("{WORKFLOWS}/{name}.yml"))
}

impl Repository {
    /// Each file's path from the root, and its text.
    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let (templates, context) = (templates()?, self.context()?);
        let config = self.kept_config.as_ref().map_or(CONFIG, |kept| &kept.name).to_owned();
        let paths = workflow_paths().into_iter().chain([config]);
        paths
            .zip(["plan", "review", "apply", "drift", "config"])
            .map(|(path, name)| Ok((path, templates.render(name, &context)?)))
            .collect()
    }

    fn needs_matrix(&self) -> bool {
        self.wants_matrix || self.stacks > MAX_STACKS_IN_ONE_JOB || !self.environments.is_empty()
    }

    fn context(&self) -> Result<Context> {
        let version = self.action.rsplit('@').next().unwrap_or_default();
        let jobs = jobs::apply_jobs(&self.environments, &self.dependencies);
        let own_jobs = Vec::from_iter(jobs.iter().map(|job| job.environment.as_str())).join(" ");
        // These two are the only pattern characters that git allows in a branch's name.
        let branch_filter = self.default_branch.replace('+', "\\+").replace('!', "\\!");
        Ok(Context::from_serialize(&json!({
            "action": self.action,
            "is_pinned": version.len() == 40 && version.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "solo": self.solo,
            "before_merge": self.kept_config.as_ref().is_some_and(|kept| kept.applies_before_merge),
            "matrix": self.needs_matrix(),
            "has_environments": !self.environments.is_empty(),
            "own_jobs": Vec::from_iter(own_jobs.split_whitespace()).join(" "),
            "apply_jobs": jobs,
            "layout": self.layout,
            "branch_filter": json!(branch_filter).to_string(),
            "clouds": self.clouds,
        }))?)
    }
}

fn templates() -> Result<Tera> {
    let mut tera = Tera::new();
    // Tera's default delimiters clash with GitHub's `${{ }}`.
    tera.set_delimiters(Delimiters {
        block_start: "<%".into(),
        block_end: "%>".into(),
        variable_start: "<<".into(),
        variable_end: ">>".into(),
        comment_start: "<#".into(),
        comment_end: "#>".into(),
    })?;
    tera.add_raw_templates([
        ("job", include_str!("../../templates/init/job.yml.tera")),
        ("plan", include_str!("../../templates/init/plan.yml.tera")),
        ("review", include_str!("../../templates/init/review.yml.tera")),
        ("apply", include_str!("../../templates/init/apply.yml.tera")),
        ("drift", include_str!("../../templates/init/drift.yml.tera")),
        ("config", include_str!("../../templates/init/config.yml.tera")),
    ])?;
    Ok(tera)
}
