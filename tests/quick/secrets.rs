//! No secret of a plan's JSON is in any format, on either stream.

mod copies;
mod credentials;

use serde_json::{Value, json};

use crate::support::plans::{self, FORMATS, with_secret_variables};
use crate::support::{Sandbox, project};

#[test]
fn the_sensitive_plans_leak_nothing_and_still_show_their_changes() {
    for plan in plans::of("sensitive") {
        assert!(std::fs::read_to_string(plan.with_extension("txt")).unwrap().contains("FAKE_OLD"));
        let sandbox = Sandbox::without_engine();
        for format in FORMATS {
            sandbox.check_file(&plan, format).exits(3).never_says("FAKE_").never_says("RkFLRV");
        }
        sandbox
            .check_file(&plan, "text")
            .says("~   k = (sensitive) -> (sensitive)")
            .says("- output = (sensitive)");
    }
}

fn created(after: Value) -> Value {
    plans::with([plans::create("app.main", after)])
}

fn update(before: Value, after: Value) -> Value {
    plans::update("app.main", before, after)
}

#[test]
fn a_mark_on_a_parent_or_on_one_side_hides_the_secret_but_not_the_change() {
    let value =
        |secret: &str| json!({"auth": [{"user": "u", "password": secret}], "size": secret.len()});
    for marks in [
        json!(true),
        json!({"auth": true}),
        json!({"auth": [true]}),
        json!({"auth": [{"password": true}]}),
    ] {
        for side in ["before_sensitive", "after_sensitive"] {
            let mut entries = [
                update(value("FAKE_OLD"), value("FAKE_NEWER")),
                plans::replace("app.replaced", value("FAKE_A"), value("FAKE_BB")),
                plans::delete("app.gone", value("FAKE_GONE")),
                plans::create("app.new", value("FAKE_MADE")),
            ];
            entries[1]["change"]["replace_paths"] = json!([["auth", 0, "password"]]);
            entries.iter_mut().for_each(|entry| entry["change"][side] = marks.clone());
            let (sandbox, plan) = (Sandbox::without_engine(), plans::with(entries));
            sandbox.check(&plan, "json").never_says("FAKE_");
            sandbox.check(&plan, "markdown").never_says("FAKE_").says("(sensitive) -> (sensitive)");
        }
    }
}

#[test]
fn secrets_that_nothing_marks_are_named_or_taken_from_the_environment() {
    let mut sandbox = Sandbox::without_engine();
    let after = json!({"a": "x FAKE_NAMED y", "b": "FAKE_FROM_CI", "c": "ghp_FAKE_1", "block": [{"user_data": "FAKE_SCRIPT"}], "copy": "FAKE_SCRIPT", "d": "{\"user_data\": \"FAKE_INNER\"}", "e": "FAKE_INNER"});
    let plan = plans::with([update(json!({}), after)]);
    sandbox.set("DB_LOGIN", "FAKE_NAMED");
    sandbox.set("DEPLOY_TOKEN", "FAKE_FROM_CI");
    sandbox.check(&plan, "text").says("FAKE_NAMED").never_says("FAKE_FROM_CI");
    sandbox.configure("redact: {env: [DB_LOGIN], patterns: ['ghp_\\w+'], attributes: [user_data]}");
    for format in FORMATS {
        sandbox.check(&plan, format).exits(0).never_says("FAKE_");
    }
    sandbox.check(&plan, "text").says("a = \"x (sensitive) y\"");
    sandbox.configure("redact:\n  patterns: ['(']");
    sandbox.check(&plan, "text").exits(1).says("line 2").says("unclosed group");
}

#[test]
fn a_secret_that_changes_beside_a_visible_edit_still_shows_as_changed() {
    let value = |secret: &str, n: u8| json!({"text": format!("n={n}\nkey={secret}\nend\n"), "json": json!({"n": n, "key": secret}).to_string()});
    let plan = plans::with([update(value("FAKE_OLD", 1), value("FAKE_NEW", 2))]);
    let run = Sandbox::without_engine()
        .check(&with_secret_variables(plan, &["FAKE_OLD", "FAKE_NEW"]), "text");
    run.says("+   key=(sensitive)")
        .says("~   key = (sensitive) -> (sensitive)")
        .never_says("FAKE_");
}

#[test]
fn the_keys_of_a_sensitive_map_are_hidden_in_its_copies() {
    let map = json!({"FAKE_APIKEY": "admin", "password": "hunter2"});
    let mut gone = plans::delete("app.main", json!({"input": map, "output": map}));
    gone["change"]["before_sensitive"] = json!({"input": true});
    Sandbox::without_engine()
        .check(&plans::with([gone]), "text")
        .says("password = (sensitive)")
        .never_says("FAKE_");
}

#[test]
fn a_short_secret_does_not_blank_the_comment() {
    let plan =
        plans::with([plans::create("app.web1[1]", json!({"cidr": "10.1.0.0/16", "pin": "1"}))]);
    let comment =
        Sandbox::without_engine().check(&with_secret_variables(plan, &["1", ""]), "markdown");
    comment.says("1 to add").says("app.web1[1]").says("\"10.1.0.0/16\"").says("pin = (sensitive)");
}

#[test]
fn a_plan_too_old_to_mark_secrets_shows_no_value() {
    let old = project("tests/fixtures/plans/formats/terraform-0.12.31.json");
    Sandbox::without_engine()
        .check_file(old, "text")
        .exits(3)
        .says("(sensitive) -> (sensitive)")
        .says("all are hidden")
        .never_says("\"1\"");
}
