//! GitHub: its API, the event that started the run, and the runner's files. No other module knows
//! their shapes.

mod client;
mod comments;
mod event;
mod exchange;
mod issues;
mod labels;
mod open_pulls;
mod people;
mod protection;
mod pulls;
mod queue;
mod retry;
mod reviews;
pub mod runner;
mod runs;
mod status;

pub use client::{Client, git_header};
pub use comments::Comment;
pub use event::{Event, PullComment, Push};
pub use exchange::is_forbidden;
pub use issues::Issue;
pub use open_pulls::OpenPull;
pub use people::User;
pub use protection::Protection;
pub use pulls::PullRequest;
pub use queue::MergeGroup;
pub use retry::pause;
pub use reviews::{Review, ReviewState};
pub use runs::{Run, Upload};
pub use status::{PastStatus, State, Status, apply_context, stack_context};
