//! From the arguments to the command that `flow` runs.

use clap::CommandFactory;

use super::args::{
    Apply, Check, Cli, Command, Drift, Init, Plan, Publish, Saved, Scope, Selection, Stacks, Verify,
};
use crate::flow::{self, Judgement};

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
            Command::Completions { shell } => return Self::Print(completions(shell)),
            Command::Init(Init { solo, action, default_branch, matrix }) => {
                return Self::Init(flow::init::Options { action, default_branch, solo, matrix });
            }
            Command::Schema => return Self::Schema,
            Command::PullRequestState => return Self::PullRequestState,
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

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "plangate", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
