//! Asks a question again and again, until it has an answer.

use std::time::Duration;

use anyhow::Result;
use backon::{ExponentialBuilder, Retryable};

use crate::engine::Cancel;

enum NoAnswer {
    NotYet,
    Failed(anyhow::Error),
}

/// Pauses that double from half a second to `longest`, and together take at most `limit`.
pub fn growing_pauses(longest: Duration, limit: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(500))
        .with_max_delay(longest)
        .with_total_delay(Some(limit))
        .without_max_times()
}

/// Asks at least once. Returns `None` when the pauses are used up or the run is cancelled.
pub async fn until_some<T>(
    pauses: ExponentialBuilder,
    cancel: &Cancel,
    ask: impl AsyncFn() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let attempt = || async { ask().await.map_err(NoAnswer::Failed)?.ok_or(NoAnswer::NotYet) };
    let interrupt = cancel.clone();
    let sleep = move |pause| {
        let cancel = interrupt.clone();
        async move { _ = tokio::time::timeout(pause, cancel.requested()).await }
    };
    let goes_on = |why: &NoAnswer| matches!(why, NoAnswer::NotYet) && !cancel.is_requested();
    match attempt.retry(pauses).sleep(sleep).when(goes_on).await {
        Ok(answer) => Ok(Some(answer)),
        Err(NoAnswer::NotYet) => Ok(None),
        Err(NoAnswer::Failed(error)) => Err(error),
    }
}
