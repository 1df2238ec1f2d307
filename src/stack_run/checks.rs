//! Runs the team's checks on one plan, and keeps what they say about the resources that it changes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, anyhow, bail, ensure};

use crate::checks::{Alert, Attribution, Check, CheckFinding, Checked, Output};
use crate::config::Gate;
use crate::diff::Redactor;
use crate::engine::Cancel;
use crate::pattern::selects;
use crate::plan::{Mode, Plan, ScannerInput};
use crate::report::Effect;
use crate::report::prose::{code, shortened};
use crate::scanner;

const LONGEST_MESSAGE: usize = 600;

struct Scan<'s> {
    plan: &'s Plan<'s>,
    input: ScannerInput,
    changed: HashSet<&'s str>,
    redactor: &'s Redactor<'s>,
}

/// `names` are all the names by which a check can select the stack.
pub async fn run(
    gate: &Gate,
    names: &[String],
    plan: &Plan<'_>,
    redactor: &Redactor<'_>,
) -> Result<Checked> {
    let mut checked = Checked { digest: gate.checks_digest.clone(), ..Checked::default() };
    let is_for_stack = |check: &&Check| names.iter().any(|name| selects(&check.stacks, name));
    let checks: Vec<_> = gate.checks.iter().filter(is_for_stack).collect();
    let changed = if checks.is_empty() { Vec::new() } else { plan.changed_addresses() };
    if changed.iter().all(|address| address.starts_with("output.")) {
        return Ok(checked);
    }
    let changed = changed.iter().map(String::as_str).collect();
    let scan = Scan { plan, input: ScannerInput::new(plan.json)?, changed, redactor };
    let cancel = Cancel::listen()?;
    for check in checks {
        let result = tokio::select! {
            result = scan.add_result(check, &mut checked) => result,
            () = cancel.requested() => bail!("the run was cancelled. Run it again"),
        };
        result.map_err(|error| {
            let cause = scan.safe(&format!("{error:#}"));
            anyhow!("the check {} failed, so the plan is not checked: {cause}", code(&check.id))
        })?;
    }
    checked.findings.sort();
    checked.findings.dedup();
    Ok(checked)
}

impl Scan<'_> {
    async fn add_result(&self, check: &Check, checked: &mut Checked) -> Result<()> {
        let alerts = match scanner::run(check, &self.input.text).await? {
            Output::Alerts(alerts) => alerts,
            Output::Cost(cost) => {
                ensure!(
                    checked.cost.is_none(),
                    "another check has estimated the cost already. Give each its own `stacks`"
                );
                checked.cost = Some(cost);
                return Ok(());
            }
        };
        let (attribution, mut unplaced) = (Attribution::new(self.plan, &self.input), Vec::new());
        for alert in alerts {
            let resources = attribution.resources_of(&alert);
            let changed = resources.iter().filter(|address| self.changed.contains(**address));
            checked
                .findings
                .extend(changed.map(|address| self.finding(check, &alert, Some(address))));
            unplaced.extend(resources.is_empty().then_some(alert));
        }
        let own = self.about_changes(check, unplaced).await?;
        checked.findings.extend(own.iter().map(|alert| self.finding(check, alert, None)));
        Ok(())
    }

    /// Some scanners, such as Trivy, do not say which resource they mean. Such an alert is kept if the
    /// changed resources raise it by themselves, or if the state before the plan raises it less often.
    async fn about_changes(&self, check: &Check, mut alerts: Vec<Alert>) -> Result<Vec<Alert>> {
        let mut managed = self.plan.resources.iter().filter(|one| one.mode == Mode::Managed);
        if alerts.is_empty() || managed.all(|one| self.changed.contains(one.address.as_str())) {
            return Ok(alerts);
        }
        let rules_raised_by = async |plan: String| match scanner::run(check, &plan).await? {
            Output::Alerts(alerts) => Ok(count_by_rule(&alerts)),
            Output::Cost(_) => bail!("it printed SARIF once, and then something else"),
        };
        let alone = rules_raised_by(self.input.only(&self.changed)).await?;
        let before = rules_raised_by(self.input.without_changes()).await?;
        let own: BTreeSet<_> = count_by_rule(&alerts)
            .into_iter()
            .filter(|(rule, now)| {
                alone.contains_key(rule) || before.get(rule).is_none_or(|before| now > before)
            })
            .map(|(rule, _)| rule)
            .collect();
        alerts.retain(|alert| own.contains(&alert.rule));
        Ok(alerts)
    }

    fn finding(&self, check: &Check, alert: &Alert, address: Option<&str>) -> CheckFinding {
        let scanner_rule = self.safe(&alert.rule);
        let start = if scanner_rule.is_empty() {
            String::new()
        } else {
            format!("{}: ", code(&scanner_rule))
        };
        CheckFinding {
            address: address.map(str::to_owned),
            check: check.id.clone(),
            effect: if alert.is_mild { check.effect.min(Effect::Warn) } else { check.effect },
            message: start + &self.safe(&alert.message),
            scanner_rule,
        }
    }

    /// One short line without secrets.
    fn safe(&self, text: &str) -> String {
        let redacted = self.redactor.message(text);
        // Joining the lines can put together a secret that the scanner has wrapped.
        let line = Vec::from_iter(redacted.split_whitespace()).join(" ");
        shortened(&self.redactor.message(&line), LONGEST_MESSAGE).into_owned()
    }
}

fn count_by_rule(alerts: &[Alert]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    alerts.iter().for_each(|alert| *counts.entry(alert.rule.clone()).or_default() += 1);
    counts
}
