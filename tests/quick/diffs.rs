//! What the diff says of each attribute, and why a resource is lost.

mod invisible_changes;

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::plans::{self, destroy};
use crate::support::{Sandbox, fields, markdown, project};

/// The lines under `address` in the text report that have a sign, without their indentation.
fn signed_lines(text: &str, address: &str) -> Vec<String> {
    let entry = text.split("\n\n").find(|entry| entry.lines().next().unwrap().contains(address));
    let lines = entry.unwrap_or_else(|| panic!("no {address} in {text}")).lines().skip(1);
    let lines = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines
        .filter(|line| line.starts_with(['+', '-', '~']) && !line.ends_with("(known after apply)"))
        .collect()
}

#[test]
fn one_edit_is_one_line_inside_lists_sets_json_and_text() {
    for plan in plans::of("values") {
        let run = Sandbox::without_engine().check_file(&plan, "text").exits(3);
        let lines = |address| signed_lines(&run.stdout, address);
        assert_eq!(lines("terraform_data.list"), ["~ input = [", "+ \"new\""]);
        assert_eq!(
            lines("terraform_data.rules"),
            ["~ input = [", "+ {", "+ open = true", "+ port = 53", "+ protocol = \"tcp\"", "+ }"]
        );
        assert_eq!(
            lines("terraform_data.policy"),
            ["~ input = jsonencode({", "~ Statement[0] = {", "~ Action = [", "+ \"s3:PutObject\""]
        );
        assert_eq!(lines("terraform_data.script"), ["~ input = <<-EOT", "- four", "+ FOUR"]);
        assert_eq!(
            lines("null_resource.nested"),
            ["~ triggers = { # forces replacement", "~ changed = \"1\" -> \"2\""]
        );
        run.says("Sid = \"Read\"").says("# 3 unchanged");
    }
}

#[test]
fn numbers_are_compared_and_shown_exactly() {
    for plan in plans::of("values") {
        for format in ["text", "markdown"] {
            Sandbox::without_engine()
                .check_file(&plan, format)
                .says("quota = 9007199254740992 -> 9007199254740993")
                .says("1234567890123456789012345678901234567890 -> 1234567890123456789012345678901234567891");
        }
    }
}

#[test]
fn the_same_change_on_many_instances_shows_once() {
    let comment = Sandbox::without_engine().check(&plans::tofu("values"), "markdown");
    assert_eq!(comment.stdout.matches("\"small\" -> \"large\"").count(), 1);
    comment
        .says("~ terraform_data.fleet[\"a\", \"b\", \"c\"] (3 instances)")
        .never_says("name = \"a\"");
}

#[test]
fn edits_to_different_elements_are_not_grouped_and_order_shows() {
    let users = |admin: bool, guest: bool| json!({"users": [{"name": "admin", "public": admin}, {"name": "guest", "public": guest}]});

    let rules = |first: &str, second: &str, ttl: u8| json!({"rules": [{"act": first, "to": first, "ttl": ttl}, {"act": second, "to": second, "ttl": ttl}]});
    let plan = plans::with([
        plans::update("site.all[0]", users(false, false), users(true, false)),
        plans::update("site.all[1]", users(false, false), users(false, true)),
        plans::update("wall.main", rules("deny", "allow", 1), rules("allow", "deny", 2)),
        plans::update(
            "file.main",
            json!({"text": "a\nb", "map": {"a": 1, "b": null}}),
            json!({"text": "a\r\nb\n", "map": {"a": 1}}),
        ),
    ]);
    let run = Sandbox::without_engine().check(&plan, "text").never_says("2 instances");
    assert!(signed_lines(&run.stdout, "wall.main").contains(&"+ act = \"allow\"".to_owned()));
    run.says("a\\r").says("b  (no line break at the end)").says("{a = 1, b = null} -> {a = 1}");
}

#[test]
fn a_group_never_names_an_instance_that_is_not_in_it() {
    let in_module = |module: &str, key: &str| {
        let mut entry = destroy(&format!("db.main[{key}]"));
        entry["address"] = format!("module.m[{module}].db.main[{key}]").into();
        entry
    };
    let comment = Sandbox::without_engine()
        .check(&plans::with([in_module("0", "0"), in_module("1", "1")]), "markdown");
    assert_eq!(
        markdown::read(&comment.stdout).rows[0][1],
        "module.m[0].db.main[0], module.m[1].db.main[1] (2 instances)"
    );
}

#[test]
fn every_attribute_that_the_engine_shows_as_changed_is_changed_in_our_diff() {
    let (sandbox, mut compared) = (Sandbox::without_engine(), 0);
    for case in std::fs::read_dir(project("tests/fixtures/plans")).unwrap() {
        for plan in plans::of(case.unwrap().file_name().to_str().unwrap()) {
            let stack = sandbox.check_file(&plan, "json").stack();
            let text = std::fs::read_to_string(plan.with_extension("txt")).unwrap();
            let mut address = "";
            for line in text.split("will perform the following").last().unwrap().lines() {
                if let Some(heading) =
                    line.strip_prefix("  # ").filter(|heading| !heading.starts_with(['(', 'W']))
                {
                    address = heading.split(' ').next().unwrap();
                }
                let signed = ["      + ", "      - ", "      ~ "]
                    .iter()
                    .find_map(|sign| line.strip_prefix(sign));
                let Some(name) = signed
                    .and_then(|rest| rest.split(' ').next())
                    .filter(|_| !address.starts_with("data."))
                else {
                    continue;
                };
                let changes = stack["changes"].as_array().unwrap().iter();
                let changes = changes.filter(|change| change["address"] == address);
                let mut nodes = changes.flat_map(|change| change["diff"].as_array().unwrap());
                assert!(
                    nodes.any(|node| node["name"] == name && node["edit"] != "keep"),
                    "{name} of {address} in {}",
                    plan.display()
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 300, "{compared}");
}

#[test]
fn an_import_that_also_changes_shows_as_both() {
    for plan in plans::of("import-update") {
        Sandbox::without_engine()
            .check_file(&plan, "markdown")
            .exits(0)
            .says("1 to change, 0 to destroy, 1 to import")
            .says("  # imported\n")
            .says("+     input = ");
    }
}

#[test]
fn a_change_to_an_output_alone_is_shown() {
    let mut plan = plans::tofu("values");
    plan["resource_changes"] = json!([]);
    let comment =
        Sandbox::without_engine().check(&plan, "markdown").exits(0).never_says("no changes");
    comment.says("~ portal_url = \"https://old.example.com\" -> \"https://new.example.com\"");
}

#[test]
fn actions_and_failed_checks_show_what_they_say() {
    let sandbox = Sandbox::without_engine();
    sandbox
        .check_file(&plans::of("action-trigger")[0], "markdown")
        .says("apply runs this provider action for `terraform_data.")
        .says("+     command = ");
    let check = plans::tofu("check-failed");
    let message = check["checks"][0]["instances"][0]["problems"][0]["message"].as_str().unwrap();
    sandbox.check(&check, "markdown").says(&format!("the check failed. {message}"));
}

#[test]
fn a_cascade_is_traced_to_its_root_and_drawn() {
    for plan in plans::of("cascade") {
        let sandbox = Sandbox::without_engine();
        let stack = sandbox.check_file(&plan, "json").stack();
        assert_eq!(
            fields(&stack["changes"], &["address", "caused_by"]),
            [
                "terraform_data.network -",
                "terraform_data.unrelated -",
                "null_resource.server terraform_data.subnet[\"a\"]",
                "terraform_data.alarm null_resource.server",
                "terraform_data.subnet[\"a\"] terraform_data.network",
                "terraform_data.subnet[\"b\"] terraform_data.network",
            ]
        );
        let comment = sandbox
            .check_file(&plan, "markdown")
            .says("the chain of replacements starts with `terraform_data.network`")
            .says("```mermaid");
        assert_eq!(comment.stdout.matches(" --> ").count(), 4);
    }
    let mut two_steps = plans::tofu("cascade");
    two_steps["resource_changes"]
        .as_array_mut()
        .unwrap()
        .retain(|entry| entry["name"] == "network" || entry["index"] == "b");
    Sandbox::without_engine()
        .check(&two_steps, "markdown")
        .says("since `terraform_data.network` is replaced")
        .never_says("mermaid");
}

#[test]
fn what_holds_data_comes_first_and_is_marked() {
    let replaced = plans::replace("aws_instance.a", json!({}), json!({}));
    let plan = plans::with([replaced, destroy("aws_iam_role.a"), destroy("aws_s3_bucket.z")]);
    let rows = markdown::read(&Sandbox::without_engine().check(&plan, "markdown").stdout).rows;
    let seen: Vec<_> =
        rows.iter().map(|row| (row[1].as_str(), row[2].contains("holds data"))).collect();
    assert_eq!(
        seen,
        [("aws_s3_bucket.z", true), ("aws_instance.a", false), ("aws_iam_role.a", false)]
    );
}

#[test]
fn drift_stands_apart_without_noise_and_says_what_the_plan_does_to_it() {
    let update =
        |name: &str, before, after| plans::update(&format!("aws_vpc.{name}"), before, after);
    let tags = |name: &str, team: &str| json!({"tags": {"Name": name, "Team": team}, "rules": []});
    let mut plan = plans::with([
        update("reverted", tags("by hand", "a"), tags("coded", "a")),
        update("overwritten", tags("by hand", "a"), tags("new", "a")),
        update("left", tags("by hand", "a"), tags("by hand", "b")),
    ]);
    let drifted = |name| {
        update(
            name,
            json!({"tags": {"Name": "coded", "Team": "a"}, "rules": null}),
            tags("by hand", "a"),
        )
    };
    let noise = update(
        "noise",
        json!({"tags": null, "block": [{"a": null}]}),
        json!({"tags": {}, "block": [{"a": ""}]}),
    );
    plan["resource_drift"] = json!([noise, {"change": drifted("nameless")["change"]}, drifted("left"), drifted("reverted"), drifted("overwritten")]);
    let sandbox = Sandbox::without_engine();
    let stack = sandbox.check(&plan, "json").stack();
    assert_eq!(
        fields(&stack["drift"], &["message"]),
        ["this plan reverts `tags`", "this plan overwrites `tags`", "this plan does not undo it"]
    );
    sandbox
        .check(&plan, "markdown")
        .says("Changed outside this code: 3 resources")
        .never_says("rules")
        .never_says("noise");
    sandbox.check(&plans::tofu("drift"), "markdown").says("deleted; this plan creates it again");
}

#[test]
fn what_is_too_deep_to_show_is_still_a_change_that_an_approval_covers() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let nested = |depth, inner: Value| {
        (0..depth).fold(
            inner,
            |inner, level| if level % 2 == 0 { json!([inner]) } else { json!({"a": inner}) },
        )
    };
    let plan = |plain: &str, secret: &str| {
        let side = |plain: &str, secret: &str| {
            let value = nested(90, json!({"plain": plain, "secret": secret}));
            json!({"value": value, "document": nested(40, nested(90, plain.into()).to_string().into())})
        };
        let mut change = plans::replace("a.b", side("old", "FAKE_OLD"), side(plain, secret));
        let marks = json!({"value": nested(90, json!({"secret": true}))});
        change["change"]["before_sensitive"] = marks.clone();
        change["change"]["after_sensitive"] = marks;
        plans::with([change])
    };
    let code = |plain, secret| {
        let run = sandbox.check(&plan(plain, secret), "json").exits(3).never_says("FAKE_");
        run.says("(too deep to show; digest ").stack()["approval_code"].take()
    };
    assert_ne!(code("one", "FAKE_ONE"), code("two", "FAKE_ONE"));
    assert_eq!(code("one", "FAKE_ONE"), code("one", "FAKE_TWO"), "no digest is of a secret");
    Job::for_push(&sandbox, &github)
        .publish(&plan("one", "FAKE_ONE"))
        .exits(3)
        .says("too deep to show");
}
