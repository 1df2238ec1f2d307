//! What has happened to each stack on the default branch. `docs/record.md` has the format.
//!
//! Anyone with write access can rewrite the record, so it only ever adds reasons to stop.

pub mod backlog;
mod carried;
pub mod entry;
pub mod findings;
pub mod overview;
pub mod runs;
mod store;

pub use self::carried::BlockEdits;
pub use self::entry::{Entry, Record, Update};
pub use self::store::Store;
