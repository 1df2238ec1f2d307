//! Applies exactly the plans that were reviewed, or refuses and says why.
//!
//! `from_plan_dir`, `after_merge`, `before_merge` and `recovery` find the plans. `order` goes through the stacks, each in
//! its `turn`, and for each one `one_stack` gathers facts, asks `decide`, and acts. In a workflow, `job`
//! also has `resume` go on with held plans, `follow_up` plan the dependents, and `announce` report.

mod adoption;
mod after_merge;
mod announce;
mod applier;
mod approval_source;
pub mod before_merge;
mod conclusion;
mod decide;
pub mod environments;
mod execute;
pub mod follow_up;
pub mod from_plan_dir;
pub mod job;
mod journal;
#[cfg(test)]
mod lock_model_test;
mod merge_queue;
mod merged_pulls;
#[cfg(test)]
mod model_test;
mod note;
mod one_stack;
mod order;
mod pass;
pub mod push;
mod recorder;
pub mod recovery;
mod replan;
mod resume;
pub mod saved_plans;
mod tip_plan;
mod turn;
