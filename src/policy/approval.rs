//! Which approvals count. Nothing is remembered between runs: each one counts the comments and the reviews again.

use std::collections::BTreeSet;

use super::approvers::{ApprovalRules, Reviews};
use crate::digest;
use crate::report::prose::{code, listed};
use crate::report::{Approval, Origin, People, Report, Stack, Verdict, code_for_all};

/// A comment or a review that approves the plans with these codes.
#[derive(Clone)]
pub struct Vote {
    pub login: String,
    pub url: Option<String>,
    pub codes: Vec<String>,
    pub by_bot: bool,
    pub by_author: bool,
}

/// `given`, and also all the stacks' `codes` if it has the one code that stands for them.
pub fn with_codes_of_stacks(given: &[String], codes: &BTreeSet<String>) -> Vec<String> {
    let covers_all = code_for_all(codes)
        .is_some_and(|all| given.iter().any(|one| one.eq_ignore_ascii_case(&all)));
    given.iter().chain(codes.iter().filter(|_| covers_all)).cloned().collect()
}

impl Vote {
    /// Why this vote cannot count, even if its writer is one of the approvers.
    pub fn why_not_counted(&self, rules: &ApprovalRules) -> Option<&'static str> {
        [
            (self.by_bot, "A bot cannot approve."),
            (self.by_author && !rules.allow_author, "You cannot approve your own pull request. Ask someone else to. If you work alone, set `approval.allow-author: true` in the configuration on the default branch."),
        ]
        .into_iter()
        .find_map(|(applies, objection)| applies.then_some(objection))
    }

    pub fn is_for(&self, report: &Report) -> bool {
        report.stacks.iter().any(|stack| self.approves(stack))
    }

    pub fn approves(&self, stack: &Stack) -> bool {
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
            with(Verdict::Denied).map(|names| match report.lock_holders().first() {
                Some(holder) => format!("The plan for {names} cannot go ahead while pull request {holder} holds its lock."),
                None => format!("The plan for {names} is denied by policy, so it cannot be approved."),
            }),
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

/// Recounts each stack's approvals. `is_among` says whether a vote's writer is one of some people. A
/// person counts once for each requirement, and may meet several.
pub fn count(
    report: &mut Report,
    votes: &[Vote],
    rules: &ApprovalRules,
    is_among: impl Fn(&Vote, &People) -> bool,
) {
    for stack in &mut report.stacks {
        reset(stack, rules);
        for vote in votes.iter().filter(|vote| vote.why_not_counted(rules).is_none()) {
            let has_voted = |earlier: &Approval| earlier.by.eq_ignore_ascii_case(&vote.login);
            if !vote.approves(stack) || stack.approvals.iter().any(has_voted) {
                continue;
            }
            let met = stack.requirements.iter_mut().filter(|one| is_among(vote, &one.people));
            if met.map(|one| one.approved_by.push(vote.login.clone())).count() > 0 {
                stack.approvals.push(Approval { by: vote.login.clone(), url: vote.url.clone() });
            }
        }
    }
    report.counts_any_review = rules.reviews == Reviews::Any;
    report.decide();
}

/// Leaves the stack with no approval, and with every requirement that applies to it.
pub fn reset(stack: &mut Stack, rules: &ApprovalRules) {
    stack.approvals.clear();
    stack.approvals_needed = stack.approval_code.as_ref().map(|_| rules.general.count);
    stack.requirements.retain(|one| one.asked_by.is_some());
    stack.requirements.iter_mut().for_each(|one| one.approved_by.clear());
    if stack.approval_code.is_some() {
        stack.requirements.insert(0, rules.general_requirement(stack));
    }
}

/// One digest for all the codes of a report. A status has it, to tell later what was on show.
pub fn digest_of_codes(codes: &BTreeSet<String>) -> String {
    digest::of_parts(["on show"].into_iter().chain(codes.iter().map(String::as_str)))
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
    use crate::policy::approvers::Approvers;
    use crate::report::{Effect, Finding, Question, Requirement};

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

    /// Everyone but `outsider` has write access.
    fn is_among(vote: &Vote, people: &People) -> bool {
        people.from.contains(&vote.login) || (people.are_all_writers() && vote.login != "outsider")
    }

    #[test]
    fn every_requirement_must_be_met_and_one_person_can_meet_several() {
        for (required, votes, passes) in [
            (&[("dba", 1)][..], "admin:db", false),
            (&[("dba", 1)], "dba:db", true),
            (&[("dba", 1)], "dba:app admin:db", false),
            (&[("outsider", 1)], "outsider:db", false),
            (&[("outsider", 1)], "outsider:db admin:db", true),
            (&[("dba sre", 2)], "dba:db dba:db admin:db", false),
            (&[("dba sre", 2)], "dba:db sre:db", true),
            (&[("dba", 1), ("sre", 1)], "dba:db admin:db", false),
            (&[("dba", 1), ("dba sre", 1)], "dba:db", true),
            (&[("author", 1)], "author:db admin:db", false),
        ] {
            let requirement = |(from, count): &(&str, u32)| Requirement {
                asked_by: Some("a rule".to_owned()),
                people: People {
                    from: from.split(' ').map(str::to_owned).collect(),
                    code_owners: None,
                },
                count: *count,
                approved_by: vec!["forged".to_owned()],
            };
            let requirements = required.iter().map(requirement).collect();
            let stack = Stack { requirements, ..stack("db", Effect::Approve) };
            let mut report = Report::new(Question::Gate, vec![stack]);
            let given = Vec::from_iter(votes.split(' ').map(vote));
            count(&mut report, &given, &ApprovalRules::default(), is_among);
            assert_eq!(report.verdict == Verdict::Pass, passes, "{required:?} {votes}");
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
            let general = Approvers { count: needed, ..Approvers::default() };
            let rules = ApprovalRules { general, allow_author, ..ApprovalRules::default() };
            count(
                &mut report,
                &Vec::from_iter(votes.split_whitespace().map(vote)),
                &rules,
                is_among,
            );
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
            count(&mut report, &votes, &ApprovalRules::default(), is_among);
            assert_eq!([0, 1].map(|at| report.stacks[at].verdict), [verdict, Verdict::Denied]);
        }
    }
}
