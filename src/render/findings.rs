//! Groups the policy findings that differ only in their resource.

use std::cmp::Reverse;

use super::groups;
use crate::report::prose::{code, listed};
use crate::report::{Effect, Finding, Stack, rule};

pub struct FindingGroup<'r> {
    pub first: &'r Finding,
    addresses: Vec<&'r str>,
}

/// The strictest group comes first. Default findings that only ask for approval of a destructive change
/// are left out, since the table of changes already shows them.
pub fn grouped(stack: &Stack) -> Vec<FindingGroup<'_>> {
    let is_plain = |finding: &Finding| {
        rule::DEFAULTS.contains(&finding.rule.as_str())
            && finding.effect == Effect::Approve
            && !finding.waiver_expired
    };
    let shown = stack.findings.iter().filter(|finding| !is_plain(finding));
    let alike = groups::gather(shown, |finding| {
        (&finding.rule, finding.effect, &finding.message, &finding.waived)
    });
    let mut all: Vec<_> = alike
        .into_iter()
        .map(|alike| FindingGroup {
            first: alike[0],
            addresses: alike.iter().filter_map(|one| one.address.as_deref()).collect(),
        })
        .collect();
    all.sort_by_key(|group| Reverse(group.first.effect));
    all
}

impl FindingGroup<'_> {
    pub fn outcome(&self, is_approved: bool) -> &'static str {
        match self.first.effect {
            Effect::Deny => "denied",
            Effect::Approve if is_approved => "approved",
            Effect::Approve => "needs approval",
            Effect::Warn => "warning",
            Effect::Allow if self.first.waived.is_some() => "waived",
            Effect::Allow => "allowed",
        }
    }

    pub fn count(&self) -> usize {
        self.addresses.len().max(1)
    }

    /// The message, after at most `most` of the addresses.
    pub fn sentence(&self, most: usize) -> String {
        let about =
            listed(&self.addresses.iter().map(|address| code(address)).collect::<Vec<_>>(), most);
        let mut text = if about.is_empty() {
            self.first.message.clone()
        } else {
            format!("{about}: {}", self.first.message)
        };
        if let Some(waived) = &self.first.waived {
            text += &format!(" (Waived until {}: {})", waived.expires, waived.reason);
        }
        text
    }
}
