//! `check` on plans that real engines made: counts, actions, reasons and verdicts.

use serde_json::{Value, json};

use crate::support::plans::{self, destroy, entry};
use crate::support::{Sandbox, fields, markdown};

fn counts(stack: &Value) -> Vec<u64> {
    let names = ["add", "change", "destroy", "replace", "import", "move", "forget"];
    names.map(|name| stack["counts"][name].as_u64().unwrap()).into()
}

#[test]
fn every_case_has_the_engines_counts_and_the_right_exit_code() {
    let sandbox = Sandbox::without_engine();
    for (case, code, expected) in [
        ("action-invoke", 3, [0, 0, 0, 0, 0, 0, 0]),
        ("action-trigger", 3, [1, 0, 0, 0, 0, 0, 0]),
        ("check-data", 0, [0, 0, 0, 0, 0, 0, 0]),
        ("check-failed", 0, [0, 0, 0, 0, 0, 0, 0]),
        ("destroy-mode", 3, [0, 0, 2, 0, 0, 0, 0]),
        ("ephemeral", 0, [1, 0, 0, 0, 0, 0, 0]),
        ("errored", 1, [1, 0, 0, 0, 0, 0, 0]),
        ("forget", 3, [0, 0, 1, 0, 0, 0, 2]),
        ("formats", 3, [1, 0, 1, 1, 0, 0, 0]),
        ("import-replace", 3, [1, 0, 1, 1, 1, 0, 0]),
        ("import-update", 0, [0, 1, 0, 0, 1, 0, 0]),
        ("lanterns", 3, [1, 1, 3, 1, 0, 0, 0]),
        ("mixed", 3, [7, 2, 13, 5, 0, 2, 0]),
        ("moved-only", 0, [0, 0, 0, 0, 0, 1, 0]),
        ("no-changes", 0, [0, 0, 0, 0, 0, 0, 0]),
        ("output-only", 0, [0, 0, 0, 0, 0, 0, 0]),
        ("targeted", 0, [0, 1, 0, 0, 0, 0, 0]),
    ] {
        for plan in plans::of(case) {
            let stack = sandbox.check_file(&plan, "json").exits(code).stack();
            assert_eq!(counts(&stack), expected, "{}", plan.display());
            assert_eq!(stack["freshness"]["status"], "unchecked");
            assert_eq!(stack["diagnostics"].to_string().contains("Planning failed"), code == 1);
            markdown::read(&sandbox.check_file(&plan, "markdown").exits(code).stdout);
            sandbox.check_file(&plan, "text").exits(code).never_says("\x1b");
        }
    }
}

#[test]
fn each_destructive_change_has_its_reason_and_comes_first() {
    for plan in plans::of("mixed") {
        let stack = Sandbox::without_engine().check_file(plan, "json").stack();
        let expected = [
            "terraform_data.cbd forced-by-attribute",
            "terraform_data.rep forced-by-attribute",
            "terraform_data.req requested",
            "terraform_data.taint tainted",
            "terraform_data.trig triggered",
            "terraform_data.cnt[1] index-out-of-range",
            "terraform_data.dep -",
            "terraform_data.each[\"b\"] key-removed",
            "terraform_data.gone removed-from-code",
            "terraform_data.nowhere -",
            "terraform_data.rept[0] -",
            "terraform_data.rept[1] -",
            "module.m.terraform_data.x removed-from-code",
        ];
        assert_eq!(fields(&stack["changes"], &["address", "reason"])[..13], expected);
        assert_eq!(
            fields(&stack["findings"], &["rule", "effect"]),
            [vec!["replace approve"; 5], vec!["destroy approve"; 8]].concat()
        );
        assert_eq!(stack["changes"][6]["deposed"], "00000001");
        assert_eq!(stack["changes"][9]["previous_address"], "terraform_data.lost");
    }
}

#[test]
fn forgotten_and_destroyed_are_counted_and_listed_apart() {
    for plan in plans::of("forget") {
        let sandbox = Sandbox::without_engine();
        assert_eq!(
            fields(&sandbox.check_file(&plan, "json").stack()["changes"], &["action", "address"]),
            [
                "destroy terraform_data.audit_queue",
                "forget terraform_data.mail_queue",
                "forget terraform_data.orders_queue"
            ]
        );
        let comment =
            sandbox.check_file(&plan, "markdown").says("**1 to destroy**, **2 to forget**");
        let rows = markdown::read(&comment.stdout).rows;
        assert_eq!(
            rows.iter().map(|row| row[2].contains("stays")).collect::<Vec<_>>(),
            [false, true, true]
        );
    }
}

#[test]
fn a_replacement_that_keeps_the_old_object_is_an_add_and_a_forget() {
    for actions in [["forget", "create"], ["create", "forget"]] {
        let plan = plans::with([entry("db.main", &actions, json!({}), json!({}))]);
        assert_eq!(
            counts(&Sandbox::without_engine().check(&plan, "json").exits(3).stack()),
            [1, 0, 0, 0, 0, 0, 1]
        );
    }
}

#[test]
fn an_ephemeral_entry_is_no_change() {
    let plan = plans::tofu("ephemeral");
    assert!(plan.to_string().contains(r#""actions":["open"]"#));
    let stack = Sandbox::without_engine().check(&plan, "json").exits(0).stack();
    assert_eq!(fields(&stack["changes"], &["action", "address"]), ["create terraform_data.a"]);
}

#[test]
fn what_plangate_does_not_know_is_shown_and_never_passes() {
    let sandbox = Sandbox::without_engine();
    let odd = |mode: &str, actions: &[&str]| {
        let mut odd = entry("db.main", actions, json!({}), json!({}));
        odd["mode"] = json!(mode);
        plans::with([odd])
    };
    for format in ["text", "markdown", "json"] {
        sandbox.check(&odd("managed", &["shred"]), format).exits(1).says("db.main").says("shred");
    }
    for plan in [
        odd("managed", &[]),
        odd("managed", &["update", "delete"]),
        odd("data", &["shred"]),
        odd("new", &["delete"]),
    ] {
        sandbox.check(&plan, "text").exits(1).says("db.main");
    }
    let mut future = plans::tofu("no-changes");
    future["format_version"] = json!("2.0");
    sandbox.check(&future, "text").exits(1).says("format 2.0");
    future["format_version"] = json!("1.9");
    sandbox.check(&future, "text").exits(0).says("no changes");
}

#[test]
fn failed_checks_and_deferred_changes_warn() {
    let sandbox = Sandbox::without_engine();
    let findings = |plan: &Value| {
        fields(&sandbox.check(plan, "json").exits(0).stack()["findings"], &["rule", "effect"])
    };
    assert_eq!(findings(&plans::tofu("check-failed")), ["failed-check warn"]);
    let mut deferred = plans::tofu("no-changes");
    deferred["deferred_changes"] = json!([{"reason": "provider_config_unknown"}]);
    assert_eq!(findings(&deferred), ["partial-plan warn"]);
}

#[test]
fn an_address_stays_text_in_the_comment_and_in_the_log() {
    let address = "rule.edge[\"*_a\\|b_* `x` </details> @team #12 ##[error] \n::error::x\"]";
    let mut sandbox = Sandbox::without_engine();
    let plan = plans::with([destroy(address)]);
    let page = markdown::read(&sandbox.check(&plan, "markdown").stdout);
    assert_eq!(page.rows[0][1], address.replace('\n', "\\n"));
    assert!(!page.prose.contains(['@', '#']));
    sandbox.set("GITHUB_ACTIONS", "true");
    for format in ["text", "markdown", "json"] {
        sandbox.check(&plan, format).never_says("##[").never_says("\n::");
    }
    assert_eq!(sandbox.check(&plan, "json").stack()["changes"][0]["address"], address);
}
