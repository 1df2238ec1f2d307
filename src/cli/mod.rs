//! Arguments in; the result on stdout and an exit code out.

mod args;
mod convert;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;

use self::args::{Cli, Format};
use crate::flow::{self, Outcome};
use crate::report::{Report, Verdict};
use crate::{console, render};

const APPLY_FAILED: u8 = 6;
const CANNOT_PRINT: &str = "cannot write the result to standard output";

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    ExitCode::from(execute(Cli::parse()).unwrap_or_else(|error| {
        console::note(&format!("error: {error:#}"));
        exit_code(Verdict::Error)
    }))
}

fn execute(cli: Cli) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let common = flow::Common {
        config: cli.config,
        engine: cli.engine,
        wants_comment: cli.format == Format::Markdown,
    };
    let (report, comment) = match runtime.block_on(flow::run(cli.command.into(), &common))? {
        Outcome::Text(text) => return console::result(&text).map(|()| 0).context(CANNOT_PRINT),
        Outcome::Listed(listing) => {
            let text = match cli.format {
                Format::Text => render::listing::text(&listing),
                Format::Markdown => render::listing::markdown(&listing),
                Format::Json => render::json(&listing)?,
                Format::Sarif => {
                    bail!("a list of stacks has no findings for SARIF; use `--format json`")
                }
            };
            return console::result(&text).map(|()| 0).context(CANNOT_PRINT);
        }
        Outcome::Judged(report, comment) => (report, comment),
    };
    let text = match cli.format {
        Format::Text => render::text::render(&report, console::wants_colour()),
        Format::Markdown => comment.unwrap_or_default(),
        Format::Json => render::json(&report)?,
        Format::Sarif => render::sarif(&report)?,
    };
    print(&report, &text, cli.format)?;
    if console::is_on_runner() && !cli.no_annotations {
        render::annotations::render(&report)
            .iter()
            .for_each(|line| console::workflow_command(line));
    }
    Ok(if report.apply_failed() { APPLY_FAILED } else { exit_code(report.verdict) })
}

fn print(report: &Report, text: &str, format: Format) -> Result<()> {
    // On a terminal the text report is about to show them.
    if format != Format::Text || !console::result_is_on_screen() {
        let of_stacks = report.stacks.iter().flat_map(|stack| {
            let name =
                if report.stacks.len() > 1 { format!("{}: ", stack.name) } else { String::new() };
            stack.diagnostics.iter().map(move |one| (name.clone(), one))
        });
        let all = report.diagnostics.iter().map(|one| (String::new(), one)).chain(of_stacks);
        for (name, error) in all.filter(|(_, one)| one.is_error()) {
            console::note(&format!("error: {name}{}", render::wording::one_line(error)));
        }
    }
    console::result(text).context(CANNOT_PRINT)
}

fn exit_code(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Pass => 0,
        Verdict::Error => 1,
        Verdict::NeedsApproval | Verdict::Denied => 3,
        Verdict::Stale => 4,
        Verdict::Drifted => 5,
    }
}
