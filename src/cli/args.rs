//! The command line. Doc comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::scaffold;

const AFTER_HELP: &str = "Example:\n  plangate plan envs/prod\n\n\
    Exit codes: 0 passes, 1 could not check, 2 usage, 3 blocked by policy, 4 stale, 5 drift found, 6 apply failed.";

/// Stands between a Terraform or OpenTofu pull request and production.
#[derive(Parser)]
#[command(name = "plangate", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The configuration [default: .plangate.yml at the repository root]
    #[arg(long, global = true, value_name = "FILE", help_heading = "Common options")]
    pub config: Option<PathBuf>,
    /// tofu, terraform, terragrunt, or a path [default: detected from the repository, then PATH]
    #[arg(long, global = true, help_heading = "Common options")]
    pub engine: Option<String>,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Common options")]
    pub format: Format,
    /// In a workflow, do not mark lines of code
    #[arg(long, global = true, help_heading = "Common options")]
    pub no_annotations: bool,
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
    /// Plan to a saved file, check it against the state, and apply the policy
    #[command(
        after_help = "Example:\n  plangate plan envs/prod --var-file prod.tfvars -- -parallelism=20"
    )]
    Plan(Plan),
    /// Judge a plan that was made elsewhere
    #[command(after_help = "Example:\n  tofu show -json tfplan | plangate check -")]
    Check(Check),
    /// Say whether a saved plan is still fresh, changing nothing
    #[command(after_help = "Example:\n  plangate verify envs/prod --from .plangate")]
    Verify(Verify),
    /// Apply exactly the saved plan, if it is fresh, allowed and approved
    #[command(
        after_help = "Example:\n  plangate apply envs/prod --approve 9f86d081884c7d659a2feaa0c55ad015"
    )]
    Apply(Apply),
    /// Write the pull request's comment and status from the reports of `plan`
    #[command(after_help = "Example:\n  plangate publish --from .plangate")]
    Publish(Publish),
    /// Compare the real infrastructure with the state, changing nothing
    #[command(after_help = "Example:\n  plangate drift envs/prod; [ $? = 5 ] && echo drifted")]
    Drift(Drift),
    /// List the stacks, or those that a change affects
    #[command(after_help = "Example:\n  plangate stacks --changed-since origin/main")]
    Stacks(Stacks),
    /// Write the workflows and a configuration for this repository, overwriting nothing
    #[command(after_help = "Example:\n  plangate init --solo --action acme/plangate@main")]
    Init(Init),
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  source <(plangate completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of .plangate.yml
    #[command(after_help = "Example:\n  plangate schema > plangate.schema.json")]
    Schema,
    /// Print a new key for PLANGATE_KEY
    #[command(after_help = "Example:\n  plangate keygen | gh secret set PLANGATE_KEY")]
    Keygen,
    /// For the Action: set the output `closed`
    #[command(hide = true)]
    PullRequestState,
    /// Open a sealed bundle or state into a new, private folder
    #[command(after_help = "Example:\n  plangate unseal prod-0123456789ab.sealed --out opened")]
    Unseal {
        /// A file that was sealed with a key in PLANGATE_KEY
        file: PathBuf,
        /// The folder to make [default: the file's name, with .unsealed]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Init {
    /// For a repository with one person in it, who approves their own pull requests
    #[arg(long)]
    pub solo: bool,
    /// Your copy of plangate on GitHub, best with a commit as REF
    #[arg(long, value_name = "OWNER/REPOSITORY@REF", default_value = scaffold::SOME_ACTION, value_parser = scaffold::action)]
    pub action: String,
    /// The branch whose merges are applied [default: the one that origin names, else main or master]
    #[arg(long, value_name = "NAME", value_parser = scaffold::branch)]
    pub default_branch: Option<String>,
    /// Plan in a matrix of jobs [default: for many stacks, or stacks with different needs]
    #[arg(long)]
    pub matrix: bool,
}

#[derive(Args)]
pub struct Selection {
    /// The stack's folder [default: every stack of the repository]
    pub dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    pub stacks: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    pub environment: Option<String>,
    /// The workspace [default: the stack's own, else the selected one]
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// A variable file, relative to the stack's folder; may be repeated
    #[arg(long = "var-file", value_name = "FILE")]
    pub var_files: Vec<String>,
    /// A backend setting (KEY=VALUE) or a file of them; may be repeated
    #[arg(long, value_name = "SETTING")]
    pub backend_config: Vec<String>,
    /// How many stacks to work on at once [default: the number of cores, from 2 to 8]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Scope {
    /// Only the stacks that are affected by what has changed since the merge base with REF
    /// [default: on a pull request, its own changes]
    #[arg(long, value_name = "REF")]
    pub changed_since: Option<String>,
    /// On a pull request, also the stacks that it does not affect
    #[arg(long, conflicts_with = "changed_since")]
    pub all: bool,
}

#[derive(Args)]
pub struct Stacks {
    #[command(flatten)]
    pub scope: Scope,
    /// Print a matrix of shards for GitHub Actions
    #[arg(long)]
    pub matrix: bool,
    /// How many stacks a shard has, unless that makes more than 256 shards
    #[arg(long, value_name = "N", default_value = "4", requires = "matrix")]
    pub shard_size: NonZeroUsize,
    /// Write a report on what no shard covers there, for `publish`
    #[arg(long, value_name = "DIR", requires = "matrix")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Drift {
    #[command(flatten)]
    pub selection: Selection,
    /// Count every difference from the state, also one that no apply would undo
    #[arg(long)]
    pub refresh_only: bool,
    /// Keep an issue for each stack that has drifted, and mark pull requests whose plans are stale
    #[arg(long)]
    pub publish: bool,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub scope: Scope,
    /// Where to write the report and the bundles
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub out: PathBuf,
    /// Write the pull request's comment and status too
    #[arg(long)]
    pub publish: bool,
    /// More arguments for the engine's `plan`
    #[arg(last = true, value_name = "ENGINE ARGS")]
    pub engine_args: Vec<String>,
}

#[derive(Args)]
pub struct Check {
    /// `show -json` output, `-` for standard input, or a saved plan
    pub plan: PathBuf,
    /// The stack's folder; for a saved plan it must be initialised [default: .]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// Compare a saved plan with this state, as `state pull` prints it
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
}

#[derive(Args)]
pub struct Saved {
    /// The stack's folder [default: every stack that was planned]
    pub dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    pub stacks: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    pub environment: Option<String>,
    /// The folder that `plan --out` wrote
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub from: PathBuf,
    /// Take the plans that a pull request's run uploaded [default: this run's pull request]
    #[arg(long, value_name = "N", conflicts_with = "from")]
    pub pr: Option<Option<u64>>,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub saved: Saved,
    /// If the plan is stale, say so on its pull request
    #[arg(long)]
    pub publish: bool,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    pub saved: Saved,
    /// Accept the changes that have this approval code; may be repeated
    #[arg(long = "approve", value_name = "CODE", conflicts_with = "pr")]
    pub approved: Vec<String>,
    /// Where to keep a state that the engine could not store
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Publish {
    /// The folder with the reports; subfolders are read too
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    pub from: PathBuf,
    /// Count the approvals again, from the report that the plan run uploaded [default: this run's pull request]
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "failure", "pending"])]
    pub pr: Option<Option<u64>>,
    /// Only set the status to pending, before planning starts
    #[arg(long, conflicts_with_all = ["from", "failure"])]
    pub pending: bool,
    /// Publish the run as failed for this reason, whatever the reports say
    #[arg(long, value_name = "REASON")]
    pub failure: Option<String>,
}
