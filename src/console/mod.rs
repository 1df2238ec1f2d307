//! All that plangate prints: results, notes, each stack's progress, and the verbose log.

mod log;
mod streams;
mod verbose;

pub use self::log::{Board, Log};
pub use self::streams::{
    is_on_runner, note, result, result_is_on_screen, wants_colour, workflow_command,
};
pub use self::verbose::log_verbosely;
