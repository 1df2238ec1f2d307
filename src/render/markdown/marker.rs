//! How a later run finds a comment. A marker must be at byte 0, where a quotation cannot be.

use crate::digest;

/// Of a pull request's one comment.
pub const MARKER: &str = "<!-- plangate -->";
pub const OF_QUEUE: &str = "<!-- plangate-queue -->";

/// Of the answer to the comment with this id.
pub fn of_reply(comment: u64) -> String {
    format!("<!-- plangate-reply {comment} -->")
}

/// Of the recovery plan that the comment with this id asked for.
pub fn of_recovery(comment: u64) -> String {
    format!("<!-- plangate-recovery {comment} -->")
}

/// A refusal must not write over the record of what an earlier run did, nor one `part` of the stacks
/// over another's.
pub fn of_apply(has_run: bool, subject: &str, part: Option<&str>) -> String {
    let kind = if has_run { "apply" } else { "not-applied" };
    let part = part.map(|part| format!(" {}", digest::of_parts([part]))).unwrap_or_default();
    format!("<!-- plangate-{kind} {subject}{part} -->")
}
