//! What is made from a secret, or stands in its place, is hidden too.

use serde_json::{Value, json};

use super::{FORMATS, update, with_secret_variables};
use crate::support::hcl::database_outputs;
use crate::support::plans::{self, entry};
use crate::support::{Sandbox, project};

#[test]
fn the_digests_of_a_sensitive_file_are_hidden_and_those_of_another_file_are_shown() {
    for path in plans::of("secret-digests") {
        let plan: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let report = Sandbox::without_engine().check_file(&path, "text").exits(3).all();
        for file in plan["resource_changes"].as_array().unwrap() {
            let attributes = file["change"]["before"].as_object().unwrap().iter();
            let digests =
                attributes.filter(|(name, _)| name.contains("sha") || name.contains("md5"));
            let shown: Vec<_> =
                digests.map(|(_, digest)| report.contains(digest.as_str().unwrap())).collect();
            assert_eq!(shown, [file["type"] == "local_file"; 6], "{report}");
        }
    }
}

#[test]
fn the_fields_of_sensitive_yaml_are_hidden_in_a_json_copy() {
    let release = |secret: &str| {
        let yaml = format!("auth:\n  root: \"{secret}\"\n  seed: >-\n    FAKE one\n    two\n");
        let copy = json!({"auth": {"root": secret, "seed": "FAKE one two"}}).to_string();
        json!({"values": [yaml], "metadata": [{"values": copy}]})
    };
    let changes = [(["delete"], Value::Null), (["update"], release("FAKE_NEW"))];
    for (actions, after) in changes {
        let mut release = entry("helm_release.db", &actions, release("FAKE_OLD"), after);
        release["change"]["before_sensitive"] = json!({"values": [true]});
        let (sandbox, plan) = (Sandbox::without_engine(), plans::with([release]));
        for format in FORMATS {
            sandbox.check(&plan, format).never_says("FAKE");
        }
        sandbox.check(&plan, "text").says("root = (sensitive)");
    }
}

#[test]
fn names_and_words_in_sensitive_yaml_are_hidden_only_in_a_document_under_their_own_keys() {
    let yaml = "pin: Dragon\ncluster: shop-production\nallow:\n- 0.0.0.0/0\n";
    let copy = json!({"pin": "Dragon", "cluster": "shop-production", "allow": ["0.0.0.0/0"]});
    let release =
        json!({"values": [yaml], "json": copy.to_string(), "text": format!("got {copy}")});
    let mut release = plans::delete("helm_release.db", release);
    release["change"]["before_sensitive"] = json!({"values": [true]});
    let sandbox = Sandbox::without_engine();
    let alone = sandbox.check(&plans::with([release.clone()]), "text");
    alone.never_says("Dragon").never_says("shop-production").never_says("0.0.0.0/0");
    let other = update(
        json!({"allow": "10.0.0.0/8"}),
        json!({"allow": "0.0.0.0/0", "cluster": "shop-production"}),
    );
    sandbox
        .check(&plans::with([release, other]), "text")
        .says("allow = \"10.0.0.0/8\" -> \"0.0.0.0/0\"")
        .says("cluster = \"shop-production\"");
}

#[test]
fn a_sensitive_manifest_hides_its_data_and_every_value_that_a_name_claims() {
    for rest in [
        "kind: ConfigMap\ndata:\n  SEED: fake-horse-staple\n",
        "kind: App\nspec:\n  DB_PASSWORD_RO: fake-horse\n",
        "kind: App\nspec:\n  routingKey: horse\n",
    ] {
        let yaml = format!("apiVersion: v1\n{rest}");
        let manifest = json!({"yaml_body": yaml, "yaml_body_parsed": yaml});
        let mut created = plans::create("kubectl_manifest.app", manifest);
        created["change"]["after_sensitive"] = json!({"yaml_body": true});
        let run = Sandbox::without_engine().check(&plans::with([created]), "text");
        run.says("apiVersion: v1").never_says("horse");
    }
}

#[test]
fn a_command_or_an_option_in_the_place_of_a_secret_is_shown() {
    for (secret, other, shown) in [
        (json!(["a", "FAKE_KNOWN"]), json!(["a", "--allow-all"]), "--allow-all"),
        (json!(["a", "FAKE_KNOWN"]), json!(["a", "rm -rf /data"]), "rm -rf /data"),
        (json!("a\nFAKE_KNOWN\nb\n"), json!("a\nufw disable\nb\n"), "ufw disable"),
        (json!("a\necho FAKE_KNOWN\n"), json!("a\necho FAKE_NEW; reboot now\n"), "; reboot now"),
    ] {
        for (before, after) in [(&secret, &other), (&other, &secret)] {
            let plan = plans::with([update(json!({"v": before}), json!({"v": after}))]);
            let plan = with_secret_variables(plan, &["FAKE_KNOWN"]);
            Sandbox::without_engine().check(&plan, "text").says(shown).never_says("FAKE");
        }
    }
}

fn manifest_change(policy: &str) -> Value {
    let yaml = |policy: &str| {
        format!(
            "apiVersion: external-secrets.io/v1beta1\nkind: ExternalSecret\nmetadata:\n  \
             namespace: production\nspec:\n  target:\n    creationPolicy: {policy}\n    seed: FAKE_SEED\n"
        )
    };
    let manifest = |policy| json!({"yaml_body": yaml(policy), "yaml_body_parsed": yaml(policy)});
    let mut changed = plans::update("kubectl_manifest.db", manifest("Owner"), manifest(policy));
    changed["change"]["before_sensitive"] = json!({"yaml_body": true});
    changed["change"]["after_sensitive"] = json!({"yaml_body": true});
    let other = json!({"text": "kind: ExternalSecret\nmetadata:\n  namespace: production\n"});
    plans::with([changed, plans::create("app.other", other)])
}

#[test]
fn a_sensitive_manifest_leaves_its_readable_form_and_other_resources_readable() {
    let sandbox = Sandbox::without_engine();
    sandbox
        .check(&manifest_change("Orphan"), "text")
        .says("creationPolicy: Owner")
        .says("creationPolicy: Orphan")
        .says("seed: (sensitive)")
        .says("kind: ExternalSecret")
        .says("namespace: production")
        .never_says("FAKE");
    let [one, other] = ["Orphan", "Merge"].map(|policy| {
        sandbox.check(&manifest_change(policy), "json").stack()["fingerprint"].take()
    });
    assert_ne!(one, other, "an approval must cover what the reviewer saw");
}

#[test]
fn what_a_secret_replaces_or_is_replaced_by_is_hidden() {
    let places = |text: &str, size: u8| {
        [
            json!(text),
            json!(format!("run --as {text} --size {size}")),
            json!(format!("size={size}\nlogin={text}\nend\n")),
            json!(["first", text, "last"]),
            json!(json!({"login": text, "size": size}).to_string()),
        ]
    };
    let sandbox = Sandbox::without_engine();
    for (old, new) in [("FAKE old", "FAKE_KNOWN"), ("FAKE_KNOWN", "FAKE new")] {
        for (before, after) in places(old, 11).into_iter().zip(places(new, 22)) {
            let sizes = before.to_string().contains("11");
            let plan = plans::with([
                plans::delete("app.copy", json!({"note": format!("was {old}")})),
                update(json!({"v": before}), json!({"v": after})),
            ]);
            let run = sandbox.check(&with_secret_variables(plan, &["FAKE_KNOWN"]), "text");
            let run = run.never_says("FAKE").says("was (sensitive)\"");
            assert!(
                !sizes || run.stdout.contains("11") && run.stdout.contains("22"),
                "{}",
                run.all()
            );
        }
    }
}

#[test]
fn what_is_given_to_a_sensitive_variable_of_a_module_is_hidden_where_it_is_used_directly() {
    for plan in plans::of("secret-local") {
        let sandbox = Sandbox::without_engine();
        let without_code = sandbox.check_file(&plan, "text").exits(0).says("eu-west-1");
        without_code.never_says("FAKE_LOCAL").never_says("FAKE_VARIABLE");
        let code = std::fs::read(project("tests/fixtures/plans/secret-local/main.tf")).unwrap();
        sandbox.write("main.tf", code);
        sandbox.check_file(&plan, "text").says("hello (sensitive)").never_says("FAKE");
    }
}

#[test]
fn hiding_more_keeps_the_codes_of_the_first_release() {
    let value = |text: &str| {
        let env = json!({"DB_PASSWORD": text, "note": format!("is {text}"), "blank": text.replace(char::is_alphabetic, "")});
        json!({"id": text, "env": env})
    };
    let address = "app.main[\"FAKE_OLD\"]";
    let mut plan = plans::with([
        plans::replace(address, value("FAKE_OLD"), value("FAKE_NEW ")),
        plans::delete("app.gone", value("FAKE_OLD")),
    ]);
    plan["output_changes"] = json!({"api_token": {"actions": ["create"], "after": "FAKE_OUT"}});
    let stack = Sandbox::without_engine().check(&plan, "json").stack();
    assert_eq!(
        [&stack["approval_code"], &stack["fingerprint"]],
        ["f43dce95721ceb6f82c12a7a081c3df9", "ec1ed0c28d841ead8a63657ae58e0181"]
    );
    assert!(!stack.to_string().contains("FAKE"), "{stack}");
}

#[test]
fn check_hides_the_outputs_that_the_repository_does_not_declare_plain() {
    let sandbox = Sandbox::without_engine();
    sandbox.write("db/main.tf", database_outputs(""));
    let read = |kind: &str, values| json!({"address": format!("data.{kind}.db"), "mode": "data", "type": kind, "values": values});
    let outputs = json!({"host": "db.internal", "login": "FAKE_LOGIN", "other": "FAKE_UNKNOWN"});
    let of_hcp = json!({
        "values": {"region": "north-1", "key": "FAKE_KEY"},
        "nonsensitive_values": {"region": "north-1"},
    });
    let reads = [
        read("terraform_remote_state", json!({"backend": "s3", "outputs": outputs})),
        read("tfe_outputs", of_hcp),
    ];
    let input = "db.internal FAKE_LOGIN FAKE_UNKNOWN north-1 FAKE_KEY FAKE_INPUT FAKE_WHOLE";
    let plan = json!({
        "format_version": "1.2", "errored": false,
        "variables": {"given": {"value": "FAKE_INPUT"}, "login": {"value": "FAKE_WHOLE"}},
        "prior_state": {"values": {"root_module": {"resources": reads}}},
        "resource_changes": [{
            "address": "terraform_data.copy", "type": "terraform_data",
            "change": {"actions": ["create"], "after": {"input": input}},
        }],
    });
    sandbox.write("plan.json", plan.to_string());
    sandbox.write(
        "app/terragrunt.hcl",
        "inputs = merge(dependency.db.outputs, { given = dependency.db.outputs.login })",
    );
    let checked = sandbox.plangate("check plan.json --dir app --format json").exits(0);
    checked.says("db.internal").says("north-1").never_says("FAKE_");
}
