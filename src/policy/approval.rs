//! Which approvals count. Nothing is remembered between runs: each one counts the comments again.

use std::collections::BTreeSet;

use crate::digest;
use crate::report::prose::{code, listed};
use crate::report::{Approval, Origin, Report, Stack, Verdict, code_for_all};

pub struct Approvers {
    pub count: u32,
    /// An empty list means anyone with write access.
    pub from: Vec<Approver>,
    pub allow_author: bool,
}

#[derive(PartialEq, Eq)]
pub enum Approver {
    User(String),
    Team { organization: String, slug: String },
}

/// A comment that says `/plangate approve`.
pub struct Vote {
    pub login: String,
    pub url: Option<String>,
    pub codes: Vec<String>,
    pub by_bot: bool,
    pub by_author: bool,
}

impl Default for Approvers {
    fn default() -> Self {
        Self { count: 1, from: Vec::new(), allow_author: false }
    }
}

impl Approver {
    /// Accepts `name`, `@name` or `@organization/team`.
    pub fn parse(text: &str) -> Option<Self> {
        let is_name = |name: &&str| {
            !name.is_empty()
                && !name.starts_with('.')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let names: Vec<_> = text.strip_prefix('@').unwrap_or(text).split('/').collect();
        match names[..] {
            _ if !names.iter().all(is_name) => None,
            [user] => Some(Self::User(user.to_owned())),
            [organization, slug] => {
                Some(Self::Team { organization: organization.to_owned(), slug: slug.to_owned() })
            }
            _ => None,
        }
    }
}

/// `given`, and also all the stacks' `codes` if it has the one code that stands for them.
pub fn with_codes_of_stacks(given: &[String], codes: &BTreeSet<String>) -> Vec<String> {
    let covers_all = code_for_all(codes)
        .is_some_and(|all| given.iter().any(|one| one.eq_ignore_ascii_case(&all)));
    given.iter().chain(codes.iter().filter(|_| covers_all)).cloned().collect()
}

impl Vote {
    /// Why this vote cannot count, even if its writer is one of the approvers.
    pub fn why_not_counted(&self, approvers: &Approvers) -> Option<&'static str> {
        [
            (self.by_bot, "A bot cannot approve."),
            (self.by_author && !approvers.allow_author, "You cannot approve your own pull request. Ask someone else to. If you work alone, set `approval.allow-author: true` in the configuration on the default branch."),
        ]
        .into_iter()
        .find_map(|(applies, objection)| applies.then_some(objection))
    }

    pub fn is_for(&self, report: &Report) -> bool {
        report.stacks.iter().any(|stack| self.approves(stack))
    }

    fn approves(&self, stack: &Stack) -> bool {
        stack.approval_code.as_ref().is_some_and(|code| self.codes.contains(code))
    }

    /// The reply to the vote's writer when some of the codes unblock nothing.
    pub fn why_not_unblocked(&self, report: &Report) -> Option<String> {
        let current: Vec<_> =
            report.approval_codes().into_iter().chain(report.approval_code.clone()).collect();
        let with = |verdict| {
            let stacks = report.stacks.iter().filter(|stack| stack.verdict == verdict);
            Some(listed(&stacks.map(|stack| code(&stack.name)).collect::<Vec<_>>(), 5))
                .filter(|names| !names.is_empty())
        };
        let outdated: Vec<_> = self
            .codes
            .iter()
            .filter(|given| !current.contains(given))
            .map(|given| code(given))
            .collect();
        let problems = [
            with(Verdict::Denied).map(|names| format!("The plan for {names} is denied by policy, so it cannot be approved.")),
            with(Verdict::Stale).map(|names| format!("The plan for {names} is stale, so it cannot be approved. Plan again first.")),
            (!outdated.is_empty()).then(|| match current.is_empty() {
                true => "Nothing in the current plan needs approval.".to_owned(),
                false => format!(
                    "The code {} is outdated or wrong: it does not match the current plan. Review plangate's comment again, and use the approval code in it.",
                    listed(&outdated, 3)
                ),
            }),
        ];
        Some(problems.into_iter().flatten().collect::<Vec<_>>().join(" "))
            .filter(|text| !text.is_empty())
    }
}

/// Recounts each stack's approvals from the votes of people who may approve. Each person counts once.
pub fn count(report: &mut Report, votes: &[Vote], approvers: &Approvers) {
    for stack in &mut report.stacks {
        stack.approvals.clear();
        stack.approvals_needed = stack.approval_code.as_ref().map(|_| approvers.count);
        for vote in votes.iter().filter(|vote| vote.why_not_counted(approvers).is_none()) {
            let has_voted = |earlier: &Approval| earlier.by.eq_ignore_ascii_case(&vote.login);
            if vote.approves(stack) && !stack.approvals.iter().any(has_voted) {
                stack.approvals.push(Approval { by: vote.login.clone(), url: vote.url.clone() });
            }
        }
    }
    report.decide();
}

/// A digest of everything that applying these stacks would do, and of the run that planned them. A
/// stack's own fingerprint is not enough: it would also match a later plan in which only a secret
/// differs.
pub fn recovery_fingerprint<'s>(
    origin: &Origin,
    stacks: impl IntoIterator<Item = &'s Stack>,
) -> String {
    let changed = stacks.into_iter().filter(|stack| stack.has_changes());
    let mut all: Vec<_> = changed.filter_map(|stack| stack.fingerprint.as_ref()).collect();
    all.sort();
    digest::of_parts([&origin.commit].into_iter().chain(&origin.run_url).chain(all))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Effect, Finding, Question};

    /// A stack whose approval code is its name.
    fn stack(name: &str, effect: Effect) -> Stack {
        let finding = serde_json::json!({"rule": "destroy", "effect": effect, "message": ""});
        let findings = vec![serde_json::from_value::<Finding>(finding).unwrap()];
        Stack { name: name.into(), approval_code: Some(name.into()), findings, ..Stack::default() }
    }

    /// From `login:code,code`.
    fn vote(text: &str) -> Vote {
        let (login, codes) = text.split_once(':').unwrap();
        Vote {
            login: login.to_owned(),
            url: None,
            codes: codes.split(',').map(str::to_owned).collect(),
            by_bot: login == "bot",
            by_author: login == "author",
        }
    }

    #[test]
    fn a_stack_passes_once_enough_different_people_have_given_its_code() {
        use Verdict::{NeedsApproval as Waits, Pass};
        for (needed, allow_author, votes, verdicts) in [
            (1, false, "", [Waits, Waits]),
            (1, false, "admin:app", [Pass, Waits]),
            (1, false, "admin:app,db", [Pass, Pass]),
            (1, false, "admin:app maintainer:db", [Pass, Pass]),
            (1, false, "admin:outdated", [Waits, Waits]),
            (1, false, "author:app,db", [Waits, Waits]),
            (1, true, "author:app,db", [Pass, Pass]),
            (1, true, "bot:app,db", [Waits, Waits]),
            (2, false, "admin:app,db", [Waits, Waits]),
            (2, false, "admin:app Admin:app", [Waits, Waits]),
            (2, false, "admin:app author:app bot:app", [Waits, Waits]),
            (2, false, "admin:app,db maintainer:app", [Pass, Waits]),
        ] {
            let stacks = ["app", "db"].map(|name| stack(name, Effect::Approve));
            let mut report = Report::new(Question::Gate, stacks.into());
            let approvers = Approvers { count: needed, allow_author, from: Vec::new() };
            count(&mut report, &Vec::from_iter(votes.split_whitespace().map(vote)), &approvers);
            assert_eq!([0, 1].map(|at| report.stacks[at].verdict), verdicts, "{needed} of {votes}");
        }
    }

    #[test]
    fn each_count_starts_anew_and_none_lifts_a_denial() {
        let stacks = vec![stack("app", Effect::Approve), stack("db", Effect::Deny)];
        let mut report = Report::new(Question::Gate, stacks);
        for (votes, verdict) in
            [(vec![vote("admin:app,db")], Verdict::Pass), (vec![], Verdict::NeedsApproval)]
        {
            count(&mut report, &votes, &Approvers::default());
            assert_eq!([0, 1].map(|at| report.stacks[at].verdict), [verdict, Verdict::Denied]);
        }
    }
}
