//! Finds `moved` blocks that would avoid a destroy. A wrong hint is worse than none, so an ambiguous
//! match gives no hint.

mod column;
mod rename;
mod shift;

use anyhow::Result;

use super::{Entry, Redactor};
use crate::plan::Plan;
use crate::report::Hint;

/// Also rewrites the cause of each change that a hint explains.
pub fn find(entries: &mut [Entry], plan: &Plan, redactor: &Redactor) -> Result<Vec<Hint>> {
    let (mut hints, explained) = shift::find(entries, plan, redactor)?;
    hints.extend(rename::find(entries, &explained, plan, redactor)?);
    Ok(hints)
}

fn moved_blocks<A: AsRef<str>>(moves: impl IntoIterator<Item = (A, A)>) -> String {
    let block = |(from, to): (A, A)| {
        format!("moved {{\n  from = {}\n  to   = {}\n}}\n", from.as_ref(), to.as_ref())
    };
    moves.into_iter().map(block).collect::<Vec<_>>().join("\n")
}

/// Whether an address would be shown exactly as it is, with nothing redacted or escaped.
fn can_be_pasted(address: &str, redactor: &Redactor) -> bool {
    redactor.address(address) == address && !address.contains(crate::report::prose::is_hidden)
}
