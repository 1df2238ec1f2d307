//! No secret in any format, on either stream, or in any request to GitHub.

mod copies;
mod credentials;

use base64::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::plans::{self, entry};
use crate::support::{Sandbox, project};

const FORMATS: [&str; 4] = ["text", "markdown", "json", "sarif"];

on_both_engines!(a_whole_run_leaks_nothing, diagnostics_show_in_full_but_for_secrets);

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

fn a_whole_run_leaks_nothing(engine: &'static str) {
    let (mut sandbox, github) = (Sandbox::new(engine), GitHub::start());
    let code = |name: &str| {
        let keyed =
            "resource \"terraform_data\" \"keyed\" { for_each = toset([nonsensitive(var.s)]) }";
        std::fs::read_to_string(project("tests/fixtures/plans/sensitive").join(name)).unwrap()
            + keyed
    };
    sandbox.set("TF_VAR_s", "FAKE_OLD");
    sandbox.apply(".", &code("before.tf.txt"));
    sandbox.merge();
    sandbox.write("main.tf", code("main.tf"));
    sandbox.set("TF_VAR_s", "FAKE_NEW");
    let job = Job::for_push(&sandbox, &github);
    job.plangate("plan --publish").exits(3).says("keyed[\"(sensitive)\"]").never_says("FAKE_");
    let requests =
        github.requests("", "").into_iter().map(|request| String::from_utf8(request.body).unwrap());
    let history =
        github.only_comment().body.lines().nth(1).unwrap().split(' ').nth(2).unwrap().to_owned();
    let history = String::from_utf8(BASE64_STANDARD.decode(history).unwrap()).unwrap();
    for text in requests.chain([job.summary(), sandbox.read(".plangate/report.json"), history]) {
        assert!(!text.contains("FAKE_"), "{text}");
    }
}

fn diagnostics_show_in_full_but_for_secrets(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let secret = "variable \"s\" { sensitive = true }\n";
    let quoting = "resource \"terraform_data\" \"b\" { input = cidrhost(var.s, 1) }
        resource \"local_file\" \"p\" {\n filename = \"x\"\n content = \"x\"\n file_permission = var.s\n}";
    sandbox.write("main.tf", format!("{secret}{quoting}"));
    sandbox.write("prod.tfvars", "s = \"FAKE_ERR two\"");
    for given in ["--format markdown -- -var=s=FAKE_ERR", "--var-file prod.tfvars"] {
        let run = sandbox.plangate(&format!("plan {given}")).exits(1).never_says("FAKE_");
        run.says("cidrhost(var.s, 1)").says("3 or 4 digits: (sensitive)");
    }

    // These fail before there is any plan.
    let literals = "locals {\n a = [\n\"Password=FAKE_A;${local.x}\",\n\"${upper(\"FAKE_B\")}${local.y}\"]\n b = <<E\npassword: FAKE_C ${local.z}\nE\n}";
    sandbox.write("main.tf", literals);
    sandbox.plangate("plan").exits(1).says("local.x").says("local.z").never_says("FAKE_");
    sandbox.write("main.tf", secret);
    sandbox.write("prod.tfvars", "s = \"FAKE_ERR\" FAKE_ERR");
    sandbox
        .plangate("plan --var-file prod.tfvars")
        .exits(1)
        .says("prod.tfvars:1")
        .never_says("FAKE_");
    sandbox.write(
        "main.tf",
        "module \"m\" { source = \"nosuch::https://user:FAKE_ERR@example.invalid/m\" }",
    );
    sandbox.plangate("plan").exits(1).says("?").never_says("FAKE_");
    sandbox.write("main.tf", "terraform {\n backend \"http\" {}\n}");
    sandbox
        .plangate(
            "plan --backend-config address=FAKE_PASSWORD --backend-config password=FAKE_PASSWORD",
        )
        .exits(1)
        .says("?")
        .never_says("FAKE_");

    // Only the state knows this one.
    let stored =
        "resource \"terraform_data\" \"a\" { input = sensitive(upper(\"fake_stored\")) }\n";
    sandbox.apply(".", stored);
    sandbox.write(
        "main.tf",
        format!("{stored}output \"o\" {{ value = cidrhost(terraform_data.a.output, 1) }}"),
    );
    sandbox.plangate("plan").exits(1).says("invalid CIDR").never_says("FAKE_");
}

#[test]
fn engine_warnings_show() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("main.tf", "output \"o\" { value = 1 }");
    sandbox.write("terraform.tfvars", "stray = \"FAKE_SECRET\"");
    let comment = sandbox.plangate("plan --format markdown").exits(0).never_says("FAKE_");
    comment.says("1 engine warning").says("does not declare a variable named \"stray\"");
}

fn created(after: Value) -> Value {
    plans::with([entry("app.main", &["create"], Value::Null, after)])
}

fn update(before: Value, after: Value) -> Value {
    entry("app.main", &["update"], before, after)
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
                entry("app.replaced", &["delete", "create"], value("FAKE_A"), value("FAKE_BB")),
                entry("app.gone", &["delete"], value("FAKE_GONE"), Value::Null),
                entry("app.new", &["create"], Value::Null, value("FAKE_MADE")),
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
    sandbox.write(
        ".plangate.yml",
        "redact: {env: [DB_LOGIN], patterns: ['ghp_\\w+'], attributes: [user_data]}",
    );
    for format in FORMATS {
        sandbox.check(&plan, format).exits(0).never_says("FAKE_");
    }
    sandbox.check(&plan, "text").says("a = \"x (sensitive) y\"");
    sandbox.write(".plangate.yml", "redact:\n  patterns: ['(']");
    sandbox.check(&plan, "text").exits(1).says("line 2").says("unclosed group");
}

fn with_secret_variables(mut plan: Value, secrets: &[&str]) -> Value {
    plan["variables"] = json!({"s": {"value": secrets}});
    plan["configuration"] = json!({"root_module": {"variables": {"s": {"sensitive": true}}}});
    plan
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
    let mut gone =
        entry("app.main", &["delete"], json!({"input": map, "output": map}), Value::Null);
    gone["change"]["before_sensitive"] = json!({"input": true});
    Sandbox::without_engine()
        .check(&plans::with([gone]), "text")
        .says("password = (sensitive)")
        .never_says("FAKE_");
}

#[test]
fn a_short_secret_does_not_blank_the_comment() {
    let plan = plans::with([entry(
        "app.web1[1]",
        &["create"],
        Value::Null,
        json!({"cidr": "10.1.0.0/16", "pin": "1"}),
    )]);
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

/// A value with `secret` in it, at any depth and in any of the forms that code gives it.
fn hiding_place(secret: String) -> impl Strategy<Value = Value> {
    let forms = [
        json!(secret),
        json!(format!("db://{secret}/x")),
        json!(format!("line\n  {secret}\nline")),
        json!(BASE64_STANDARD.encode(format!("x={secret}"))),
        json!(json!({"k": [secret]}).to_string()),
        json!({ &secret: 1 }),
        json!("plain"),
    ];
    prop::sample::select(forms.to_vec()).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("id|name|x", inner, 0..3)
                .prop_map(|entries| json!(entries)),
        ]
    })
}

fn planted() -> impl Strategy<Value = (String, Value)> {
    r#"[ "\\<é,]{0,2}FAKE[a-z]{6}[ "\\&\n{]{0,2}"#.prop_flat_map(|secret| {
        let actions = prop::sample::select(vec![&["create"][..], &["update"], &["delete"], &["delete", "create"], &["forget"]]);
        let sides = (actions, hiding_place(secret.clone()), hiding_place(secret.clone()), any::<bool>());
        (prop::collection::vec(sides, 1..6), 0..5).prop_map(move |(sides, source)| {
            let entries = sides.iter().enumerate().map(|(n, (actions, before, after, keyed))| {
                let key = if *keyed { json!(format!("{n}{secret}")) } else { json!(n) };
                let side = |value: &Value, absent: &[&str]| if *actions == absent { Value::Null } else { json!({"id": value, "v": value}) };
                let mut entry = entry(&format!("app.main[{key}]"), actions, side(before, &["create"]), side(after, &["delete"]));
                entry["change"]["replace_paths"] = json!([["v"]]);
                entry
            });
            let mut plan = plans::with(entries);
            plan["resource_drift"] = plan["resource_changes"].clone();
            plan["output_changes"] = json!({"o": {"actions": ["update"], "before": sides[0].1, "after": sides[0].2}});
            let marked = |side: &str| json!({"actions": ["no-op"], side: {"p": [secret]}, format!("{side}_sensitive"): {"p": true}});
            match source {
                0 => plan = with_secret_variables(plan, &[&secret]),
                1 => plan["output_changes"]["secret"] = marked("before"),
                2 | 3 => {
                    let change = marked(if source == 2 { "before" } else { "after" });
                    plan["resource_changes"].as_array_mut().unwrap().push(json!({"address": "a.b", "type": "a", "change": change}));
                }
                _ => {
                    let data = json!({"address": "data.a.b", "values": {"p": secret}, "sensitive_values": {"p": true}});
                    plan["prior_state"] = json!({"values": {"root_module": {"child_modules": [{"resources": [data]}]}}});
                }
            }
            (secret.clone(), plan)
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn a_secret_planted_anywhere_is_found_nowhere((secret, plan) in planted()) {
        let sandbox = Sandbox::without_engine();
        for format in FORMATS {
            let run = sandbox.check(&plan, format).never_says("FAKE").never_says(&BASE64_STANDARD.encode(format!("x={secret}")));
            prop_assert!(matches!(run.code, Some(0 | 3)), "{}", run.all());
        }
    }
}
