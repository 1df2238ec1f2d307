//! Hints are pasted as a reviewer would paste them, and the real engines plan the result.

use serde_json::{Value, json};

use crate::on_both_engines;
use crate::support::plans::{self, entry};
use crate::support::{LANTERNS, Sandbox, changed_lanterns, markdown};

on_both_engines!(
    the_index_shift_hint_leaves_one_destroy,
    a_counted_module_shifts_as_a_whole,
    the_rename_hint_leaves_no_destroy,
    a_shift_in_one_instance_of_a_module_moves_the_others_too,
);

/// Plans `code`, pastes the comment's hints beside `fixed`, and gives the changes that are left.
fn after_pasting(sandbox: &Sandbox, code: &str, fixed: &str) -> (String, Vec<String>) {
    sandbox.write("main.tf", code);
    let comment = sandbox.plangate("plan --format markdown").exits(3).stdout;
    sandbox.write("moved.tf", markdown::read(&comment).code["hcl"].clone());
    sandbox.write("main.tf", fixed);
    let stack = sandbox.plangate("plan --format json").stack();
    assert_ne!(stack["verdict"], "error", "{stack:#}");
    let changes =
        stack["changes"].as_array().unwrap().iter().filter(|change| change["action"] != "move");
    let line = |change: &Value| {
        format!("{} {}", change["action"].as_str().unwrap(), change["address"].as_str().unwrap())
    };
    (comment, changes.map(line).collect())
}

fn the_index_shift_hint_leaves_one_destroy(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", LANTERNS);
    let switched = changed_lanterns()
        .replace("count = length(var.names)", "for_each = toset(var.names)")
        .replace("var.names[count.index]", "each.key");
    let (comment, left) = after_pasting(&sandbox, &changed_lanterns(), &switched);
    assert_eq!(
        markdown::read(&comment).rows[1][2],
        "index shift: only \"green\" is removed, but \"blue\" is destroyed here and rewritten into [1]"
    );
    assert!(comment.contains("`\"blue\"` only shifts"));
    assert!(comment.contains("| **index shift:** only `"));
    assert_eq!(
        left,
        [
            "replace terraform_data.gate",
            "destroy terraform_data.by_count[1]",
            "destroy terraform_data.by_name[\"green\"]"
        ]
    );
}

fn a_counted_module_shifts_as_a_whole(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let module = "variable \"name\" {}
        resource \"terraform_data\" \"a\" { triggers_replace = var.name }
        resource \"terraform_data\" \"b\" { input = \"${var.name}-logs\" }";
    sandbox.write("m/main.tf", module);
    let call = |names: &str, how: &str| {
        format!("locals {{ names = [{names}] }}\nmodule \"m\" {{\n source = \"./m\"\n {how}\n}}")
    };
    let counted = "count = length(local.names)\n name = local.names[count.index]";
    let odd = r#""say \"$${hi}\"""#;
    sandbox.apply(".", &call(&format!("\"first\", {odd}"), counted));
    let (_, left) = after_pasting(
        &sandbox,
        &call(odd, counted),
        &call(odd, "for_each = toset(local.names)\n name = each.key"),
    );
    assert_eq!(
        left,
        ["destroy module.m[0].terraform_data.a", "destroy module.m[0].terraform_data.b"]
    );
}

fn a_shift_in_one_instance_of_a_module_moves_the_others_too(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let module = |how: &str| {
        format!("variable \"names\" {{}}\nresource \"terraform_data\" \"a\" {{\n{how}\n}}")
    };
    let call = |dev: &str| {
        format!(
            "module \"m\" {{\n source = \"./m\"\n for_each = {{dev = [{dev}], prod = [\"x\", \"y\"]}}\n names = each.value\n}}"
        )
    };
    sandbox.write("m/main.tf", module("count = length(var.names)\ninput = var.names[count.index]"));
    sandbox.apply(".", &call("\"x\", \"y\""));
    sandbox.write("main.tf", call("\"y\""));
    let hint = sandbox.plangate("plan --format json").stack()["hints"][0]["hcl"].take();
    sandbox.write("moved.tf", hint.as_str().unwrap());
    sandbox.write("m/main.tf", module("for_each = toset(var.names)\ninput = each.key"));
    sandbox.plangate("plan").says("0 to add, 0 to change, 1 to destroy, 3 to move");
}

fn the_rename_hint_leaves_no_destroy(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let pair = "resource \"terraform_data\" \"db\" { triggers_replace = \"orders\" }
        resource \"null_resource\" \"user\" { triggers = { db = terraform_data.db.id } }
        resource \"local_file\" \"note\" {\n for_each = toset([\"a\", \"b\"])\n filename = each.key\n content = terraform_data.db.id\n}";
    sandbox.apply(".", &format!("{pair}\nresource \"terraform_data\" \"old\" {{ input = \"x\" }}"));
    sandbox.write("m/main.tf", pair);
    let moved =
        "module \"m\" { source = \"./m\" }\nresource \"terraform_data\" \"new\" { input = \"x\" }";
    let (comment, left) = after_pasting(&sandbox, moved, moved);
    assert!(comment.contains("it looks renamed to `terraform_data.new`"));
    assert_eq!(left, [""; 0]);
}

fn hints(plan: &Value) -> Value {
    Sandbox::without_engine().check(plan, "json").stack()["hints"].take()
}

fn gone(address: &str, before: Value) -> Value {
    entry(address, &["delete"], before, Value::Null)
}

fn new(address: &str, after: Value) -> Value {
    entry(address, &["create"], Value::Null, after)
}

#[test]
fn a_doubtful_rename_gives_no_hint() {
    let disk = || json!({"size": 8, "zone": "a"});
    assert_eq!(
        hints(&plans::with([gone("disk.a", disk()), new("disk.b", disk())]))[0]["kind"],
        "rename"
    );
    let twins = [
        gone("disk.a[0]", disk()),
        gone("disk.a[1]", disk()),
        new("disk.b[0]", disk()),
        new("disk.b[1]", disk()),
    ];
    assert!(
        hints(&plans::with(twins))[0]["hcl"]
            .as_str()
            .unwrap()
            .contains("from = disk.a[1]\n  to   = disk.b[1]")
    );
    for entries in [
        vec![gone("disk.a", disk()), new("disk.b", disk()), new("disk.c", disk())],
        vec![gone("disk.a", disk()), gone("disk.c", disk()), new("disk.b", disk())],
        vec![gone("disk.a", disk()), new("disk.b", json!({"size": 9, "zone": "a"}))],
        vec![gone("disk.a", disk()), new("disk.b", json!({"size": 8}))],
        vec![gone("disk.a", disk()), new("volume.b", disk())],
        vec![
            gone("disk.a[\"ann\"]", disk()),
            new("disk.a[\"bob\"]", disk()),
            entry("disk.a[\"cyd\"]", &["no-op"], disk(), disk()),
        ],
        vec![gone("disk.a[\"prod\"]", disk()), new("disk.a[\"dev\"]", disk())],
        vec![gone("password.a", json!({"length": 16})), new("password.b", json!({"length": 16}))],
        vec![gone("disk.a", json!({})), new("disk.b", json!({}))],
    ] {
        assert_eq!(hints(&plans::with(entries.clone())), json!([]), "{entries:?}");
    }
    let mut still_declared = gone("disk.a", disk());
    still_declared["action_reason"] = json!("delete_because_wrong_repetition");
    assert_eq!(hints(&plans::with([still_declared, new("disk.b", disk())])), json!([]));
    let mut on_another_server = new("disk.b", json!({"size": 8}));
    on_another_server["change"]["after_unknown"] = json!({"server": true});
    let mut plan =
        plans::with([gone("disk.a", json!({"size": 8, "server": "i-1"})), on_another_server]);
    plan["configuration"] = json!({"root_module": {"resources": [{"address": "disk.b", "expressions": {"server": {}}}]}});
    assert_eq!(hints(&plan), json!([]));
}

/// A block under `count` whose instances go from `before` to `after`.
fn counted(before: &[Value], after: &[Value]) -> Value {
    plans::with((0..before.len().max(after.len())).map(|index| {
        let (old, new) = (before.get(index), after.get(index));
        let action = match (old, new) {
            (None, _) => "create",
            (_, None) => "delete",
            _ if old == new => "no-op",
            _ => "update",
        };
        entry(&format!("user.all[{index}]"), &[action], json!(old), json!(new))
    }))
}

#[test]
fn a_doubtful_or_secret_shift_gives_no_hint() {
    let user = |name: &str, team: &str| json!({"name": name, "team": team});
    let three = [user("ann", "x"), user("bob", "y"), user("cyd", "z")];
    assert!(
        hints(&counted(&three, &three[1..]))[0]["hcl"]
            .as_str()
            .unwrap()
            .contains("user.all[\"cyd\"]")
    );
    assert!(
        hints(&counted(&three[1..], &three))[0]["message"]
            .as_str()
            .unwrap()
            .contains("nothing is removed")
    );
    assert_eq!(hints(&counted(&three, &three[..2])), json!([]));
    assert_eq!(hints(&counted(&three, &[user("bob", "z"), user("cyd", "y")])), json!([]));
    let twins = [user("ann", "x"), user("bob", "x"), user("bob", "x")];
    assert_eq!(hints(&counted(&twins, &twins[1..])), json!([]));

    let mut secret = counted(&three, &three[1..]);
    secret["resource_changes"][2]["change"]["before_sensitive"] = json!({"name": true});
    assert!(hints(&secret)[0]["hcl"].as_str().unwrap().contains("user.all[\"z\"]"));
    secret["resource_changes"][2]["change"]["before_sensitive"] = json!(true);
    assert_eq!(hints(&secret), json!([]));
}

#[test]
fn the_keys_are_the_lists_own_items_where_those_can_be_told() {
    let keys = |plan: &Value| {
        hints(plan)[0]["message"].as_str().unwrap().split("the keys ").nth(1).unwrap().to_owned()
    };
    let files = ["ann", "bob", "cyd"]
        .map(|name| json!({"content": format!("hi {name}"), "path": format!("out/{name}.txt")}));
    assert!(keys(&counted(&files, &files[1..])).starts_with("`\"bob\"` and `\"cyd\"`"));
    let named = ["ann", "bob", "cyd"].map(|name| json!({"name": format!("shop-{name}")}));
    let mut swapped = counted(&named, &[named[1].clone(), named[0].clone(), named[2].clone()]);
    assert!(keys(&swapped).starts_with("`\"shop-bob\"`"));
    swapped["variables"] = json!({"names": {"value": ["bob", "ann", "cyd"]}});
    assert!(keys(&swapped).starts_with("`\"bob\"`"));
}
