//! When a failed request is worth another try, and after how long.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

use super::runner::variable;

pub const ATTEMPTS: u32 = 4;

/// A longer wait is a failure: a runner is not kept idle for the hourly limit to reset.
pub const LONGEST_WAIT: Duration = Duration::from_secs(180);

/// A pause between requests. In a debug build the tests can shorten it, so that none has to wait.
pub async fn pause(length: Duration) {
    let divisor = variable("PLANGATE_TEST_PAUSE_DIVISOR").filter(|_| cfg!(debug_assertions));
    let divisor = divisor.and_then(|text| text.parse().ok());
    tokio::time::sleep(length.checked_div(divisor.unwrap_or(1)).unwrap_or(length)).await;
}

pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(250) * 2_u32.pow(attempt)
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    number(headers, "retry-after").map(Duration::from_secs)
}

/// The wait that a rate limit asks for, or `None` if the reply is not about a rate limit.
pub fn rate_limit(
    status: StatusCode,
    headers: &HeaderMap,
    message: &str,
    now: u64,
) -> Option<Duration> {
    if !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let used_up = number(headers, "x-ratelimit-remaining") == Some(0);
    let reset = number(headers, "x-ratelimit-reset").filter(|_| used_up);
    let limited =
        status == StatusCode::TOO_MANY_REQUESTS || message.to_lowercase().contains("rate limit");
    retry_after(headers)
        .or(reset.map(|at| Duration::from_secs(at.saturating_sub(now).saturating_add(1))))
        .or(limited.then_some(Duration::from_secs(60)))
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        rate_limit(status.try_into().unwrap(), &headers.collect(), message, 1000)
            .map(|wait| wait.as_secs())
    }

    #[test]
    fn waits_as_long_as_github_asks() {
        let used_up = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        assert_eq!(wait(403, &[("retry-after", "7"), used_up[0], used_up[1]], ""), Some(7));
        assert_eq!(wait(403, &used_up, ""), Some(31));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[], ""), Some(60));
    }

    #[test]
    fn a_missing_permission_is_no_rate_limit() {
        let plenty = [("x-ratelimit-remaining", "900"), ("x-ratelimit-reset", "1030")];
        assert_eq!(wait(403, &plenty, "Resource not accessible by integration"), None);
    }
}
