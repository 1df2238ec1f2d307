//! The rule ids that renderers know.

/// The rules of `policy.defaults`, each named as its action.
pub const DEFAULTS: [&str; 4] = ["destroy", "replace", "forget", "invoke"];

pub const STALE: &str = "stale";
pub const DRIFT: &str = "drift";
pub const ERROR: &str = "error";
pub const WARNING: &str = "warning";

/// SARIF and annotations file what is no finding under these.
pub const OF_ALERTS: [&str; 4] = [STALE, DRIFT, ERROR, WARNING];
