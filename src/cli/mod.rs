//! Arguments in; the result on stdout and an exit code out.

mod args;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use self::args::{Cli, Format};
use crate::flow::{self, Outcome};
use crate::render::markdown::{self, Template};
use crate::report::{Report, Verdict};
use crate::{console, render};

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    ExitCode::from(execute(Cli::parse()).unwrap_or_else(|error| {
        console::note(&format!("error: {error:#}"));
        exit_code(Verdict::Error)
    }))
}

fn execute(cli: Cli) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let common = flow::Common { config: cli.config, engine: cli.engine };
    match runtime.block_on(flow::run(cli.command.into(), &common)) {
        Outcome::Done => Ok(0),
        Outcome::Judged(mut report, template) => {
            let text = render(&mut report, cli.format, template.as_deref())?;
            print(&report, &text, cli.format)?;
            if console::is_on_runner() && !cli.no_annotations {
                render::annotations::render(&report)
                    .iter()
                    .for_each(|line| console::workflow_command(line));
            }
            Ok(exit_code(report.verdict))
        }
    }
}

fn render(report: &mut Report, format: Format, template: Option<&Template>) -> Result<String> {
    match format {
        Format::Text => Ok(render::text::render(report, console::wants_colour())),
        Format::Markdown => markdown::comment(report, template).or_else(|error| {
            report.fail(&error);
            markdown::comment(report, None)
        }),
        Format::Json => render::json(report),
        Format::Sarif => render::sarif(report),
    }
}

fn print(report: &Report, text: &str, format: Format) -> Result<()> {
    // On a terminal the text report is about to show them.
    if format != Format::Text || !console::result_is_on_screen() {
        report.errors().for_each(|error| {
            console::note(&format!("error: {}", render::wording::one_line(error)))
        });
    }
    console::result(text).context("cannot write the result to standard output")
}

fn exit_code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Error => 1,
        Verdict::NeedsApproval | Verdict::Denied => 3,
        Verdict::Stale => 4,
    }
}
