//! Keeps one open issue for each pull request that was applied, and then closed without being merged.

use std::collections::BTreeMap;

use anyhow::Result;

use super::locks::Holders;
use crate::github::Client;
use crate::record::Record;
use crate::render::markdown::issue;

pub async fn update(client: &Client, record: &Record) -> Result<()> {
    let (mut holders, mut stacks_by_pull) = (Holders::new(client), BTreeMap::<_, Vec<_>>::new());
    for entry in record.entries.values() {
        let Some(number) = entry.locked_against(None).or(entry.unmerged) else { continue };
        let pull = holders.pull(number).await?;
        if !pull.is_open() && !pull.has_landed() {
            stacks_by_pull.entry(number).or_default().push(entry.stack.clone());
        }
    }
    let mut open = client.own_issues(issue::UNMERGED_PREFIX).await?;
    for (number, mut stacks) in stacks_by_pull {
        stacks.sort();
        let (marker, (title, body)) =
            (issue::unmerged_marker(number), issue::unmerged(number, &stacks));
        let existing = open
            .iter()
            .position(|one| issue::marker_in(&one.body) == marker)
            .map(|at| open.remove(at));
        if existing.as_ref().is_none_or(|existing| existing.body.trim_end() != body.trim_end()) {
            client.upsert_issue(existing.as_ref(), &marker, &title, &body).await?;
        }
    }
    for settled in open {
        client.close_issue(&settled).await?;
    }
    Ok(())
}
