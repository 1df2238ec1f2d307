//! What a stack has to itself while other stacks run beside it.

use std::path::PathBuf;

use tokio::sync::Mutex;

use crate::console::Log;

pub struct Worker<'s> {
    pub log: Log,
    /// Terraform writes into its cache without a lock, even over a provider that is running, so no
    /// two workers share a cache.
    pub plugin_cache: Option<PathBuf>,
    /// A Terragrunt unit's `init` also initialises its dependencies, which other units have too.
    pub unit_init: Option<&'s Mutex<()>>,
}

impl Worker<'_> {
    pub fn alone(stack: &str) -> Self {
        Self { log: Log::at_once(stack), plugin_cache: None, unit_init: None }
    }
}
