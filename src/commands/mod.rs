//! One file for each command, with its arguments. Doc comments on arguments are the help text.

pub mod action;
pub mod apply;
pub mod check;
pub mod drift;
pub mod fix;
pub mod init;
pub mod keys;
pub mod output;
pub mod plan;
pub mod publish;
pub mod stacks;
pub mod status;
pub mod unlock;
pub mod verify;
