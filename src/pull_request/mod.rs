//! What plangate reads and writes on GitHub: the status, the comment, approvals and artifacts.

pub mod approvals;
pub mod artifacts;
pub mod closed;
mod comment;
pub mod destination;
pub mod drift_issues;
pub mod job;
pub mod mark_stale;
mod membership;
mod on_show;
mod publisher;
pub mod queue_approvals;
mod recount;
pub mod recovery_plan;
pub mod replies;
pub mod reports;
mod rerun;
pub mod respond;
mod status;
