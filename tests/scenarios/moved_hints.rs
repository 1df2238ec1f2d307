//! Hints are pasted as a reviewer would paste them, and the real engines plan the result.

use crate::on_both_engines;
use crate::support::{LANTERNS, Sandbox, changed_lanterns, fields, markdown};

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
    let mut changes = fields(&stack["changes"], &["action", "address"]);
    changes.retain(|change| !change.starts_with("move "));
    (comment, changes)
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
