//! What plangate reads and writes on GitHub: the status, the comment, approvals and artifacts.

pub mod apply_conditions;
pub mod approvals;
pub mod artifacts;
mod before_merge;
pub mod closed;
mod comment;
pub mod destination;
pub mod drift_issues;
mod help;
pub mod job;
pub mod locks;
pub mod mark_stale;
mod membership;
mod on_show;
pub mod plan_request;
mod publisher;
pub mod queue_approvals;
pub mod recount;
pub mod recovery_plan;
pub mod replies;
pub mod reports;
mod rerun;
pub mod respond;
mod review_conditions;
mod status;
pub mod unlock;
pub mod unmerged_issues;
