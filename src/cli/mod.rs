//! Parses the arguments, runs the command, prints its result and picks the exit code.

mod args;
mod print;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use self::args::{Cli, Command, Format};
use crate::commands::output::{Exit, Output};
use crate::commands::{
    action, apply, check, drift, fix, init, keys, plan, publish, stacks, status, unlock, verify,
};
use crate::diff::Diffs;
use crate::github::runner;
use crate::render::markdown;
use crate::{config, console};

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    // GitHub sets this variable when a job is re-run with debug logging.
    if cli.verbose || runner::variable("RUNNER_DEBUG").is_some_and(|value| value == "1") {
        console::log_verbosely();
    }
    let exit = run_and_print(&cli).unwrap_or_else(|error| {
        console::note(&format!("error: {error:#}"));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}

fn run_and_print(cli: &Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    print::output(runtime.block_on(run_command(cli))?, cli)
}

async fn run_command(Cli { command, options, format, .. }: &Cli) -> Result<Output> {
    Ok(match command {
        Command::Plan(args) => plan::run(args, options).await,
        Command::Check(args) => {
            let diffs = match format {
                Format::Json => Diffs::Every,
                Format::Markdown => Diffs::Fitting(markdown::COMMENT_BYTES),
                Format::Text | Format::Sarif => Diffs::OnlyShown,
            };
            check::run(args, options, diffs).await
        }
        Command::Fix(args) => fix::run(args, options).await?,
        Command::Verify(args) => verify::run(args, options).await,
        Command::Apply(args) => apply::run(args, options).await,
        Command::Publish(args) => publish::run(args, options).await?,
        Command::Drift(args) => drift::run(args, options).await,
        Command::Stacks(args) => stacks::run(args, options).await?,
        Command::Status(args) => status::run(args, options).await?,
        Command::Unlock(args) => unlock::run(args, options).await?,
        Command::Init(args) => init::run(args, options).await?,
        Command::Completions { shell } => Output::Text(completions(*shell)),
        Command::Schema => Output::Text(config::schema()?),
        Command::Keygen => keys::keygen()?,
        Command::Action { step } => action::run(*step).await?,
        Command::Unseal(args) => keys::unseal(args)?,
    })
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "plangate", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
