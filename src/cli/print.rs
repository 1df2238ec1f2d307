//! Prints a command's result in the format that was asked for.

use anyhow::{Context, Result, bail};

use super::args::{Cli, Format};
use crate::commands::output::{Exit, Output, ReportOutput};
use crate::render::markdown;
use crate::report::{Listing, Overview, Report};
use crate::{console, render};

const CANNOT_PRINT: &str = "cannot write the result to standard output";

pub fn output(output: Output, cli: &Cli) -> Result<Exit> {
    let text = match output {
        Output::Report(report) => return self::report(*report, cli),
        Output::Nothing => return Ok(Exit::Passed),
        Output::Text(text) => text,
        Output::Listing(listing) => listing_as(cli.format, &listing)?,
        Output::Overview(overview) => overview_as(cli.format, &overview)?,
    };
    console::result(&text).context(CANNOT_PRINT).map(|()| Exit::Passed)
}

fn listing_as(format: Format, listing: &Listing) -> Result<String> {
    match format {
        Format::Text => Ok(render::listing::text(listing)),
        Format::Markdown => Ok(render::listing::markdown(listing)),
        Format::Json => render::json(listing),
        Format::Sarif => bail!("a list of stacks has no findings for SARIF; use `--format json`"),
    }
}

fn overview_as(format: Format, overview: &Overview) -> Result<String> {
    match format {
        Format::Text => Ok(render::overview::text(overview)),
        Format::Markdown => Ok(render::overview::markdown(overview)),
        Format::Json => render::json(overview),
        Format::Sarif => {
            bail!("the status of the stacks has no findings for SARIF; use `--format json`")
        }
    }
}

fn report(output: ReportOutput, cli: &Cli) -> Result<Exit> {
    let ReportOutput { mut report, template, is_printed, is_annotated, tolerated } = output;
    let text = match cli.format {
        _ if !is_printed => String::new(),
        Format::Text => render::text::render(&report, console::wants_colour()),
        Format::Markdown => {
            let template = markdown::usable_template(template.as_ref(), &mut report);
            markdown::comment(&report, template)?
        }
        Format::Json => render::json(&report)?,
        Format::Sarif => render::sarif(&report)?,
    };
    // On a terminal the text report is about to show the errors.
    if !(is_printed && cli.format == Format::Text && console::result_is_on_screen()) {
        errors(&report);
    }
    console::result(&text).context(CANNOT_PRINT)?;
    if is_annotated && console::is_on_runner() && !cli.no_annotations {
        render::annotations::render(&report)
            .iter()
            .for_each(|line| console::workflow_command(line));
    }
    let exit = Exit::for_report(&report);
    Ok(if tolerated.contains(&exit) { Exit::Passed } else { exit })
}

fn errors(report: &Report) {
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
