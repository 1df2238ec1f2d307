//! The ids of the built-in rules. Configurations and stored reports hold them, so they never change.

/// The rules of `policy.defaults`. Each has the name of its action.
pub const DEFAULTS: [&str; 4] = ["destroy", "replace", "forget", "invoke"];

pub const CONFTEST: &str = "conftest";
pub const POLICY_CHANGE: &str = "policy-change";
pub const BROKEN_POLICY: &str = "broken-policy";
pub const STACK_VANISHED: &str = "stack-vanished";
pub const MOCK_OUTPUTS: &str = "mock-outputs";
pub const MOVED_AWAY: &str = "moved-away";
pub const PARTIAL_PLAN: &str = "partial-plan";
pub const FAILED_CHECK: &str = "failed-check";

pub const STALE: &str = "stale";
pub const DRIFT: &str = "drift";
pub const ERROR: &str = "error";
pub const WARNING: &str = "warning";

/// The ids that SARIF and annotations give to alerts that are not policy findings.
pub const ALERT_IDS: [&str; 4] = [STALE, DRIFT, ERROR, WARNING];
