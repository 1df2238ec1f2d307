//! The configuration as it is written.

use serde::Deserialize;
use serde_saphyr::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct File {
    pub engine: Option<String>,
    pub stacks: Vec<Spanned<StackConfig>>,
    pub redact: Redact,
    pub comment: Comment,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StackConfig {
    pub name: Option<String>,
    pub dir: String,
    pub workspace: Option<String>,
    #[serde(default)]
    pub var_files: Vec<String>,
    #[serde(default)]
    pub backend_config: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Redact {
    pub env: Vec<String>,
    pub patterns: Vec<Spanned<String>>,
    pub attributes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Comment {
    pub template: Option<Spanned<String>>,
    pub labels: bool,
}

impl StackConfig {
    pub fn bare(dir: String) -> Self {
        Self { name: None, dir, workspace: None, var_files: Vec::new(), backend_config: Vec::new() }
    }
}
