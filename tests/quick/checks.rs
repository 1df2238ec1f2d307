//! The team's own checks, as small scripts. `tests/scenarios/checks.rs` has a real scanner.

use serde_json::{Value, json};

use crate::support::plans::{self, FORMATS, create, entry};
use crate::support::review::Review;
use crate::support::{Run, Sandbox, fields};

fn plan() -> Value {
    let unchanged = entry("cache.old", &["no-op"], json!({"mark": "OLD"}), json!({"mark": "OLD"}));
    let plan = plans::with([create("cache.new[0]", json!({"mark": "NEW"})), unchanged]);
    plans::with_secret_variables(plan, &["FAKE_PASSWORD"])
}

/// `more` follows the check's own keys.
fn with_script(script: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::without_engine();
    sandbox.write("ci/scan", format!("#!/bin/sh\n{script}\n"));
    sandbox.configure(format!("checks:\n  - id: scan\n    run: [./ci/scan, '{{plan}}']\n{more}"));
    sandbox
}

fn printing(output: &Value) -> String {
    format!("cat <<END\n{output}\nEND")
}

fn sarif(results: &Value) -> String {
    printing(&json!({"version": "2.1.0", "runs": [{"results": results}]}))
}

fn about(name: &str, rule: &str) -> Value {
    json!({"ruleId": rule, "message": {"text": "It is weak."}, "locations": [{"logicalLocations": [{"fullyQualifiedName": name}]}]})
}

fn findings(run: &Run) -> Vec<String> {
    fields(&run.stack()["findings"], &["effect", "address", "message"])
}

#[test]
fn a_finding_counts_only_for_a_resource_that_the_plan_changes() {
    let mut note = about("cache.new[0]", "N");
    note["level"] = json!("note");
    let by_line = |mark: &str| {
        let region = json!({"startLine": format!("LINE_OF_{mark}")});
        json!({"ruleId": mark, "message": {"text": "By line."}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "plan.json"}, "region": region}}]})
    };
    let script = sarif(&json!([
        about("cache.new", "A"),
        about("cache.old", "B"),
        note,
        by_line("NEW"),
        by_line("OLD")
    ]));
    let script = ["NEW", "OLD"].into_iter().fold(script, |script, mark| {
        script.replace(
            &format!("\"LINE_OF_{mark}\""),
            &format!("$(grep -n -m1 {mark} $1 | cut -d: -f1)"),
        )
    });
    let run = with_script(&format!("{script}\nexit 1"), "").check(&plan(), "json").exits(3);
    assert_eq!(
        findings(&run),
        [
            "approve cache.new[0] `A`: It is weak.",
            "warn cache.new[0] `N`: It is weak.",
            "approve cache.new[0] `NEW`: By line."
        ]
    );
}

#[test]
fn a_finding_counts_if_any_of_its_places_is_a_changed_resource() {
    let [old, new] = ["cache.old", "cache.new[0]"].map(|name| json!({"fullyQualifiedName": name}));
    for locations in [
        json!([{"logicalLocations": [old]}, {"logicalLocations": [new]}]),
        json!([{"logicalLocations": [old, new]}]),
    ] {
        let result = json!({"ruleId": "A", "message": {"text": "Weak."}, "locations": locations});
        let run = with_script(&sarif(&json!([result])), "").check(&plan(), "json").exits(3);
        assert_eq!(findings(&run), ["approve cache.new[0] `A`: Weak."]);
    }
}

#[test]
fn a_secret_that_a_check_wraps_over_two_lines_stays_hidden() {
    let plan = plans::with_secret_variables(plan(), &["correct horse battery"]);
    let sandbox = with_script("printf 'bad: correct horse\\n   battery' >&2; exit 2", "");
    sandbox.check(&plan, "text").exits(1).says("bad: (sensitive)").never_says("horse");
}

#[test]
fn a_script_runs_however_it_was_saved_or_the_error_names_its_first_line() {
    let (sandbox, script) = (with_script("", ""), sarif(&json!([about("cache.new[0]", "A")])));
    sandbox.write("ci/scan", format!("\u{feff}#!/bin/sh\n{script}\n").replace('\n', "\r\n"));
    sandbox.check(&plan(), "text").exits(3).says("It is weak.");
    sandbox.write("ci/scan", "#!/no/such/shell");
    sandbox.check(&plan(), "text").exits(1).says("must name an installed interpreter");
}

#[test]
fn findings_have_the_effect_of_their_check_and_can_be_waived() {
    let script = sarif(&json!([about("cache.new[0]", "A")]));
    let waiver =
        "policy: {waivers: [{rule: scan, address: 'cache.*', reason: known, expires: 2999-01-01}]}";
    for (more, code, text) in [
        ("    effect: warn", 0, "warning [scan]"),
        ("    effect: deny", 3, "denied [scan]"),
        ("    approval: {from: [dba]}", 3, "1 approval from `dba`, for the rule `scan`"),
        ("    stacks: [other]", 0, "passed"),
        (waiver, 0, "waived [scan]"),
    ] {
        with_script(&script, more).check(&plan(), "text").exits(code).says(text);
    }
    let code = |rules: &[&str]| {
        let results = rules.iter().map(|rule| about("cache.new[0]", rule)).collect();
        with_script(&sarif(&results), "").check(&plan(), "json").stack()["approval_code"].clone()
    };
    assert_ne!(code(&["A"]), code(&["A", "B"]));
}

#[test]
fn a_check_that_is_missing_fails_hangs_or_prints_nonsense_is_an_error() {
    for (script, more, message) in [
        ("echo no licence >&2; exit 2", "", "it exited with 2. It said: no licence"),
        ("kill -KILL $$", "", "it was killed"),
        ("sleep 600 & wait", "    timeout: 1", "it did not end within its `timeout` of 1 s"),
        ("echo Scanning...", "", "its output is not JSON"),
        ("echo {}", "", "neither SARIF nor Infracost's JSON"),
        ("yes", "", "more than the limit of 64 MiB"),
        ("true", "    output: result.sarif", "it did not write `result.sarif`"),
    ] {
        let run = with_script(script, &format!("    effect: warn\n{more}")).check(&plan(), "text");
        run.exits(1).says("the check `scan` failed").says(message);
    }
    let sandbox = Sandbox::without_engine();
    sandbox.configure("checks: [{id: scan, run: [no-such-scanner]}]");
    sandbox.check(&plan(), "text").exits(1).says("`no-such-scanner` cannot be started");
}

#[test]
fn a_check_gets_neither_token_nor_key_and_what_it_says_is_redacted() {
    let mut quoting = about("cache.new[0]", "A");
    quoting["message"]["text"] = json!("<b>@all</b> FAKE_PASSWORD is weak.");
    let scripts = [sarif(&json!([quoting])), "echo FAKE_PASSWORD is weak. >&2; exit 3".to_owned()];
    for (script, format) in scripts.iter().flat_map(|script| FORMATS.map(|format| (script, format)))
    {
        let mut sandbox = with_script(&format!("env >$HOME/env\n{script}"), "");
        for name in ["PLANGATE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "A_COPY"] {
            sandbox.set(name, "WITHHELD_TOKEN");
        }
        sandbox.set("PLANGATE_KEY", "WITHHELD_KEY");
        sandbox.set("INFRACOST_API_KEY", "PASSED_ON");
        let run = sandbox.check(&plan(), format).says("is weak.").never_says("FAKE_PASSWORD");
        let has_markup = format == "markdown" && script.contains("<b>");
        assert!(!has_markup || run.stdout.contains("`<b>@all</b>`"), "{}", run.stdout);
        let env = sandbox.read("../env");
        assert!(env.contains("PASSED_ON") && !env.contains("WITHHELD"), "{env}");
    }
}

#[test]
fn a_pull_request_cannot_change_a_check_its_script_or_what_it_reads() {
    let review = Review::under("");
    let found = sarif(&json!([about("cache.new[0]", "A")]));
    let script =
        format!("test -e .ignore && exit 7\ntest -e rules/one || exit 8\nexec >out\n{found}");
    let config =
        "checks: [{id: scan, run: [sh, ci/scan], files: [rules], output: out, effect: deny}]";
    review.sandbox.write_all(&[("ci/scan", &script), ("rules/one", ""), (".plangate.yml", config)]);
    review.sandbox.merge();
    review.sandbox.write_all(&[("ci/scan", &sarif(&json!([]))), (".ignore", "A")]);
    let adds = || [create("cache.new[0]", json!({}))];
    review.push(adds()).exits(3).says("denied [scan]").says("changes `ci/scan`");
    review.sandbox.configure("");
    review.push(adds()).exits(3).says("denied [scan]").says("`checks`");
}

/// Infracost needs its pricing service, so this is output with the fields that its schema requires.
fn infracost(difference: &str) -> String {
    let breakdown =
        json!({"resources": [], "totalHourlyCost": "0", "totalMonthlyCost": difference});
    let metadata = json!({"path": "plan.json", "type": "terraform_plan_json"});
    printing(&json!({
        "version": "0.2", "currency": "USD", "timeGenerated": "2026-01-01T00:00:00Z", "summary": {},
        "projects": [{"name": "app", "metadata": metadata, "pastBreakdown": breakdown, "breakdown": breakdown, "diff": breakdown, "summary": {}}],
        "totalHourlyCost": "0", "totalMonthlyCost": "900", "pastTotalHourlyCost": "0", "pastTotalMonthlyCost": "800",
        "diffTotalHourlyCost": "0", "diffTotalMonthlyCost": difference,
    }))
}

#[test]
fn the_monthly_difference_is_shown_and_a_limit_caps_it() {
    let limit = "policy: {limits: [{id: budget, count: monthly-cost, max: 100, effect: approve}]}";
    for (script, code, text) in [
        (infracost("100"), 0, "· +100.00 USD a month"),
        (infracost("-250.5"), 0, "· -250.50 USD a month"),
        (infracost("100.25"), 3, "The plan adds 100.25 USD a month, and the limit is 100."),
        (sarif(&json!([])), 3, "No check has estimated the plan's cost"),
    ] {
        with_script(&script, limit).check(&plan(), "text").exits(code).says(text);
    }
}

#[test]
fn a_mistake_in_a_check_is_named() {
    for (config, message) in [
        ("checks: [{id: a, run: []}]", "line 1, column 15: `run` is empty"),
        ("checks: [{id: a, run: ['trivy config {plan}']}]", "takes each word as an item"),
        ("checks: [{id: a, run: [./gone.sh]}]", "the repository has no script `./gone.sh`"),
        ("checks: [{id: a, run: [a], files: [gone]}]", "`files` names `gone`"),
        ("checks: [{id: a, run: [a], output: ../out}]", "must be a path inside"),
        ("checks: [{id: a, run: [a], effect: allow}]", "a check cannot allow"),
        ("checks: [{id: a, run: [a]}, {id: a, run: [b]}]", "duplicate id `a`"),
        ("policy: {limits: [{id: a, count: monthly-cost, max: 1, effect: deny}]}", "needs a check"),
    ] {
        let sandbox = Sandbox::without_engine();
        sandbox.configure(config);
        sandbox.plangate("stacks").exits(1).complains(message);
    }
}
