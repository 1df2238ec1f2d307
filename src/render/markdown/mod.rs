//! The comment and the job summary. Each is rendered with ever less detail until it fits, so the
//! text is never cut in the middle.

mod detail;
mod view;

use anyhow::{Context as _, Result, bail};
use tera::{Context, Tera};

use self::detail::Detail;
use self::view::View;
use crate::report::Report;

/// How a later run finds the comment. It must be at byte 0, where a quotation cannot be.
pub const MARKER: &str = "<!-- plangate -->";

const COMMENT_BYTES: usize = 65_000;
const SUMMARY_BYTES: usize = 1_000_000;

const TEMPLATE: &str = "plangate/comment.md";

pub fn comment(report: &Report) -> Result<String> {
    Ok(format!("{MARKER}\n{}", fit(report, COMMENT_BYTES)?))
}

pub fn summary(report: &Report) -> Result<String> {
    fit(report, SUMMARY_BYTES)
}

fn fit(report: &Report, limit: usize) -> Result<String> {
    let mut tera = Tera::new();
    tera.add_raw_template(TEMPLATE, include_str!("../../../templates/comment.md.tera"))?;
    for detail in Detail::from_most_to_least() {
        let Some(view) = View::within(report, detail, limit) else { continue };
        let text = tera
            .render(TEMPLATE, &Context::from_serialize(&view)?)
            .context("cannot render the comment")?;
        if text.len() < limit {
            return Ok(text);
        }
    }
    bail!("the comment does not fit {limit} bytes even with no detail")
}
