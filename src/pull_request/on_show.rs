//! Tells which approval codes were on show when a review was given.
//!
//! A comment can be edited, and a review's `commit_id` can move. A status can do neither, so each one
//! has a digest of the codes that were published with it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::artifacts::REPORT;
use super::status::{self, GateStatus};
use crate::bundle::Artifact;
use crate::github::{Client, Review, Status, Upload};
use crate::policy::approval::digest_of_codes;

/// `current` are the codes of the plan that is being counted.
/// If it cannot be told what was on show, the result is empty.
pub async fn codes_at(
    client: &Client,
    review: &Review,
    current: &BTreeSet<String>,
) -> Result<BTreeSet<String>> {
    let Some((commit, given_at)) = review.commit_id.as_ref().zip(review.submitted_at) else {
        return Ok(BTreeSet::new());
    };
    // While the same commit is planned again, its earlier comment stays.
    let shown = client.own_statuses(commit).await?.into_iter().find(|one| {
        one.created_at < given_at && GateStatus::read(&one.status) != GateStatus::Planning
    });
    let Some((shown, digest)) =
        shown.as_ref().and_then(|one| Some((&one.status, status::codes_on_show(&one.status)?)))
    else {
        return Ok(BTreeSet::new());
    };
    if digest == digest_of_codes(current) {
        return Ok(current.clone());
    }
    // Some stacks' findings have changed since. The review still counts for the others.
    let earlier = codes_of_run(client, shown).await?;
    Ok(if digest == digest_of_codes(&earlier) { earlier } else { BTreeSet::new() })
}

async fn codes_of_run(client: &Client, status: &Status) -> Result<BTreeSet<String>> {
    let Some(id) = status.run() else { return Ok(BTreeSet::new()) };
    let Some(run) = client.run_if_kept(id).await? else { return Ok(BTreeSet::new()) };
    let Upload::Zip(zip) = client.artifact(&run, REPORT).await? else { return Ok(BTreeSet::new()) };
    Ok(Artifact::open(&zip)?.reports()?.iter().flat_map(|report| report.approval_codes()).collect())
}
