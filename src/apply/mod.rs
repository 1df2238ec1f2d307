//! Applies exactly the plans that were reviewed, or refuses and says why.
//!
//! `from_plan_dir`, `after_merge` and `recovery` find their plans and set up an `Applier`. `order`
//! goes through the stacks, and for each one `one_stack` gathers facts, asks `decide`, and acts.

pub mod after_merge;
mod announce;
mod applier;
mod approval_source;
mod conclusion;
mod decide;
mod execute;
pub mod from_plan_dir;
mod journal;
mod merge_queue;
mod merged_pulls;
#[cfg(test)]
mod model_test;
mod note;
mod one_stack;
mod order;
mod recorder;
pub mod recovery;
mod replan;
pub mod saved_plans;
mod tip_plan;
