//! The command line. Doc comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::flow::{self, Judgement};

const EXIT_CODES: &str = "Exit codes: 0 passes, 1 could not check, 2 usage, 3 blocked by policy, 4 stale, 5 drift found, 6 apply failed.";

/// Stands between a Terraform or OpenTofu pull request and production.
#[derive(Parser)]
#[command(name = "plangate", version, after_help = EXIT_CODES)]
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
    /// Print the JSON Schema of .plangate.yml
    #[command(after_help = "Example:\n  plangate schema > plangate.schema.json")]
    Schema,
    /// Print a new key for PLANGATE_KEY
    #[command(after_help = "Example:\n  plangate keygen | gh secret set PLANGATE_KEY")]
    Keygen,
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
pub struct Selection {
    /// The stack's folder [default: every stack of the repository]
    dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    stacks: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// The workspace [default: the stack's own, else the selected one]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// A variable file, relative to the stack's folder; may be repeated
    #[arg(long = "var-file", value_name = "FILE")]
    var_files: Vec<String>,
    /// A backend setting (KEY=VALUE) or a file of them; may be repeated
    #[arg(long, value_name = "SETTING")]
    backend_config: Vec<String>,
    /// How many stacks to work on at once [default: the number of cores, from 2 to 8]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Scope {
    /// Only the stacks that are affected by what has changed since the merge base with REF
    /// [default: on a pull request, its own changes]
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    /// On a pull request, also the stacks that it does not affect
    #[arg(long, conflicts_with = "changed_since")]
    all: bool,
}

#[derive(Args)]
pub struct Stacks {
    #[command(flatten)]
    scope: Scope,
    /// Print a matrix of shards for GitHub Actions
    #[arg(long)]
    matrix: bool,
    /// How many stacks a shard has, unless that makes more than 256 shards
    #[arg(long, value_name = "N", default_value = "4", requires = "matrix")]
    shard_size: NonZeroUsize,
    /// Write a report on what no shard covers there, for `publish`
    #[arg(long, value_name = "DIR", requires = "matrix")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Drift {
    #[command(flatten)]
    selection: Selection,
    /// Count every difference from the state, also one that no apply would undo
    #[arg(long)]
    refresh_only: bool,
    /// Keep an issue for each stack that has drifted, and mark pull requests whose plans are stale
    #[arg(long)]
    publish: bool,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    scope: Scope,
    /// Where to write the report and the bundles
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    out: PathBuf,
    /// Write the pull request's comment and status too
    #[arg(long)]
    publish: bool,
    /// More arguments for the engine's `plan`
    #[arg(last = true, value_name = "ENGINE ARGS")]
    engine_args: Vec<String>,
}

#[derive(Args)]
pub struct Check {
    /// `show -json` output, `-` for standard input, or a saved plan
    plan: PathBuf,
    /// The stack's folder; for a saved plan it must be initialised [default: .]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Compare a saved plan with this state, as `state pull` prints it
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

#[derive(Args)]
pub struct Saved {
    /// The stack's folder [default: every stack that was planned]
    dir: Option<PathBuf>,
    /// Only the stack with this name; may be repeated
    #[arg(long = "stack", value_name = "NAME")]
    stacks: Vec<String>,
    /// Only the stacks with this `environment`
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// The folder that `plan --out` wrote
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    from: PathBuf,
    /// Take the plans that a pull request's run uploaded [default: this run's pull request]
    #[arg(long, value_name = "N", conflicts_with = "from")]
    pr: Option<Option<u64>>,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    saved: Saved,
    /// If the plan is stale, say so on its pull request
    #[arg(long)]
    publish: bool,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    saved: Saved,
    /// Accept the changes that have this approval code; may be repeated
    #[arg(long = "approve", value_name = "CODE", conflicts_with = "pr")]
    approved: Vec<String>,
    /// Where to keep a state that the engine could not store
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    out: PathBuf,
}

#[derive(Args)]
pub struct Publish {
    /// The folder with the reports; subfolders are read too
    #[arg(long, value_name = "DIR", default_value = ".plangate")]
    from: PathBuf,
    /// Count the approvals again, from the report that the plan run uploaded [default: this run's pull request]
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "failure", "pending"])]
    pr: Option<Option<u64>>,
    /// Only set the status to pending, before planning starts
    #[arg(long, conflicts_with_all = ["from", "failure"])]
    pending: bool,
    /// Publish the run as failed for this reason, whatever the reports say
    #[arg(long, value_name = "REASON")]
    failure: Option<String>,
}

impl From<Selection> for flow::Selection {
    fn from(
        Selection { dir, stacks, environment, workspace, var_files, backend_config, .. }: Selection,
    ) -> Self {
        Self { dir, names: stacks, environment, workspace, var_files, backend_config }
    }
}

impl From<Scope> for flow::Scope {
    fn from(Scope { changed_since, all }: Scope) -> Self {
        Self { changed_since, all }
    }
}

impl Saved {
    fn choice(self) -> flow::Choice {
        flow::Choice { dir: self.dir, stacks: self.stacks, environment: self.environment }
    }

    fn source(&self) -> flow::Source {
        self.pr.map_or_else(|| flow::Source::Folder(self.from.clone()), flow::Source::PullRequest)
    }
}

impl From<Command> for flow::Command {
    fn from(command: Command) -> Self {
        Self::Judge(match command {
            Command::Schema => return Self::Schema,
            Command::Keygen => return Self::Keygen,
            Command::Unseal { file, out } => {
                return Self::Unseal {
                    out: out.unwrap_or_else(|| file.with_extension("unsealed")),
                    file,
                };
            }
            Command::Publish(Publish { pending: true, .. }) => return Self::Pending,
            Command::Stacks(Stacks { scope, matrix, shard_size, out }) => {
                return Self::Stacks(flow::stacks::Options {
                    scope: scope.into(),
                    matrix: matrix.then_some(shard_size.get()),
                    out,
                });
            }
            Command::Plan(Plan { selection, scope, out, publish, engine_args }) => {
                Judgement::Plan(flow::plan::Options {
                    jobs: selection.jobs,
                    selection: selection.into(),
                    scope: scope.into(),
                    out,
                    publish,
                    engine_args,
                })
            }
            Command::Drift(Drift { selection, refresh_only, publish }) => {
                Judgement::Drift(flow::drift::Options {
                    jobs: selection.jobs,
                    selection: selection.into(),
                    refresh_only,
                    publish,
                })
            }
            Command::Check(Check { plan, dir, state }) => {
                Judgement::Check(flow::check::Options { plan, dir, state })
            }
            Command::Verify(Verify { saved, publish }) => {
                Judgement::Verify(flow::verify::Options {
                    source: saved.source(),
                    choice: saved.choice(),
                    publish,
                })
            }
            Command::Apply(Apply { saved, approved, out }) => {
                Judgement::Apply(flow::apply::Options {
                    source: saved.source(),
                    choice: saved.choice(),
                    approved,
                    out,
                })
            }
            Command::Publish(Publish { pr: Some(number), .. }) => Judgement::Respond(number),
            Command::Publish(Publish { from, failure, .. }) => {
                Judgement::Publish(flow::publish::Options { from, failure })
            }
        })
    }
}
