//! The list of commands, and the options that all of them take. Doc comments here are the help text.

use clap::{Parser, Subcommand, ValueEnum};

use crate::commands::{
    action, apply, check, drift, fix, init, keys, plan, publish, stacks, status, unlock, verify,
};
use crate::context::GlobalOptions;

const AFTER_HELP: &str = "Example:\n  plangate plan envs/prod\n\n\
    Exit codes: 0 passes, 1 could not check, 2 usage, 3 blocked by policy, 4 stale, 5 drift found, 6 apply failed.";

/// Checks the plans of Terraform and OpenTofu pull requests against a policy, and applies what was
/// approved.
#[derive(Parser)]
#[command(name = "plangate", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: GlobalOptions,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// In a workflow, do not annotate lines of code
    #[arg(long, global = true)]
    pub no_annotations: bool,
    /// Log the engine's commands, the requests to GitHub and each decision, without secrets
    #[arg(long, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a saved plan for each stack, and check it against the state and the policy
    #[command(
        after_help = "Example:\n  plangate plan envs/prod --var-file prod.tfvars -- -parallelism=20"
    )]
    Plan(plan::Args),
    /// Check a plan that was made elsewhere against the policy
    #[command(after_help = "Example:\n  tofu show -json tfplan | plangate check -")]
    Check(check::Args),
    /// Write the `moved` blocks that a plan's hints offer, and plan again
    #[command(after_help = "Example:\n  plangate fix envs/prod")]
    Fix(fix::Args),
    /// Say whether a saved plan is still fresh, changing nothing
    #[command(after_help = "Example:\n  plangate verify envs/prod --from .plangate")]
    Verify(verify::Args),
    /// Apply exactly the saved plan, if it is fresh, allowed and approved
    #[command(
        after_help = "Example:\n  plangate apply envs/prod --approve 9f86d081884c7d659a2feaa0c55ad015"
    )]
    Apply(apply::Args),
    /// Write the pull request's comment and status from the reports of `plan`
    #[command(after_help = "Example:\n  plangate publish --from .plangate")]
    Publish(publish::Args),
    /// Compare the real infrastructure with the state, changing nothing
    #[command(after_help = "Example:\n  plangate drift envs/prod; [ $? = 5 ] && echo drifted")]
    Drift(drift::Args),
    /// List the stacks, or those that a change affects
    #[command(after_help = "Example:\n  plangate stacks --changed-since origin/main")]
    Stacks(stacks::Args),
    /// Show what is live in each stack, and what is merged but not live
    #[command(after_help = "Example:\n  plangate status --stack envs/prod --history")]
    Status(status::Args),
    /// Release the locks of a pull request that was applied before its merge
    #[command(after_help = "Example:\n  plangate unlock --pr 42")]
    Unlock(unlock::Args),
    /// Write the workflows and a configuration for this repository, overwriting nothing
    #[command(after_help = "Example:\n  plangate init --solo --action acme/plangate@main")]
    Init(init::Args),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  source <(plangate completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of .plangate.yml
    #[command(after_help = "Example:\n  plangate schema > plangate.schema.json")]
    Schema,
    /// Print a new key for PLANGATE_KEY
    #[command(after_help = "Example:\n  plangate keygen | gh secret set PLANGATE_KEY")]
    Keygen,
    /// One step of the GitHub Action
    #[command(hide = true)]
    Action { step: action::Step },
    /// Decrypt a sealed plan or state into a new, private directory
    #[command(after_help = "Example:\n  plangate unseal prod-0123456789ab.sealed --out opened")]
    Unseal(keys::UnsealArgs),
}
