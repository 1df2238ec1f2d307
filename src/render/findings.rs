//! What policy says, with findings that differ only in their resource shown as one.

use std::cmp::Reverse;

use super::groups;
use crate::report::prose::{code, listed};
use crate::report::{Effect, Finding, Stack, rule};

pub struct Said<'r> {
    pub first: &'r Finding,
    addresses: Vec<&'r str>,
}

/// Strictest first. That a destructive change needs approval by default goes without saying.
pub fn of(stack: &Stack) -> Vec<Said<'_>> {
    let is_plain = |finding: &Finding| {
        rule::DEFAULTS.contains(&finding.rule.as_str())
            && finding.effect == Effect::Approve
            && !finding.waiver_expired
    };
    let told = stack.findings.iter().filter(|finding| !is_plain(finding));
    let alike = groups::gather(told, |finding| {
        (&finding.rule, finding.effect, &finding.message, &finding.waived)
    });
    let mut all: Vec<_> = alike
        .into_iter()
        .map(|alike| Said {
            first: alike[0],
            addresses: alike.iter().filter_map(|one| one.address.as_deref()).collect(),
        })
        .collect();
    all.sort_by_key(|said| Reverse(said.first.effect));
    all
}

impl Said<'_> {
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

    /// A sentence, with at most `most` addresses.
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
