//! How a later run finds a comment. A marker must be at byte 0, where a quotation cannot be.

/// Marks the main comment of a pull request.
pub const MARKER: &str = "<!-- plangate -->";
pub const OF_QUEUE: &str = "<!-- plangate-queue -->";

/// Marks the reply to the comment with this id.
pub fn of_reply(comment: u64) -> String {
    format!("<!-- plangate-reply {comment} -->")
}

/// Marks the recovery plan that the comment with this id asked for.
pub fn of_recovery(comment: u64) -> String {
    format!("<!-- plangate-recovery {comment} -->")
}

/// Marks the result of an apply. A refusal has its own marker, so that it does not overwrite what an
/// earlier try has done.
pub fn of_apply(has_run: bool, subject: &str) -> String {
    let kind = if has_run { "apply" } else { "not-applied" };
    format!("<!-- plangate-{kind} {subject} -->")
}

/// Starts the marker of the reply that asks this attempt of a plan run to use a command's flags. The
/// id of the command's comment follows.
pub fn of_request(run: u64, attempt: u32) -> String {
    format!("<!-- plangate-request {run} {attempt} ")
}
