//! No secret of a real engine's run is in the output, or in any request to GitHub.

use base64::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::plans::{self, FORMATS, entry, with_secret_variables};
use crate::support::{Sandbox, project};

on_both_engines!(a_whole_run_leaks_nothing, diagnostics_show_in_full_but_for_secrets);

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
    sandbox.plangate("plan").exits(1).says("Failed to download module").never_says("FAKE_");
    sandbox.write("main.tf", "terraform {\n backend \"http\" {}\n}");
    sandbox
        .plangate(
            "plan --backend-config address=FAKE_PASSWORD --backend-config password=FAKE_PASSWORD",
        )
        .exits(1)
        .says("address must be HTTP")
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

// It needs no engine, but is too slow for the quick tests.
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
