//! `plangate fix`, with the real engines.

use crate::on_both_engines;
use crate::support::{LANTERNS, Sandbox, changed_lanterns};

on_both_engines!(
    a_rename_is_fixed_and_nothing_else_changes,
    an_index_shift_leaves_the_switch_to_for_each_to_the_user,
);

fn data(name: &str, input: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{ input = \"{input}\" }}\n")
}

fn a_rename_is_fixed_and_nothing_else_changes(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.write("app/moved.tf", "# Earlier moves.\r\n");
    sandbox.apply("app", &(data("old", "orders") + &data("unwanted", "scrap")));
    sandbox.write("app/main.tf", data("new", "orders"));
    sandbox.commit();
    sandbox
        .plangate("plan app --format markdown --out ../plans")
        .exits(3)
        .says("`plangate fix --stack=app`");
    sandbox
        .plangate("fix app")
        .exits(0)
        .says("Wrote 1 `moved` block to app/moved.tf.")
        .says("These destroys are gone:\n      - terraform_data.old\n")
        .says("are left:\n      - terraform_data.unwanted  (removed from the code)");
    assert_eq!(sandbox.git(&["status", "--short"]), "M app/moved.tf");
    let written = "# Earlier moves.\r\n\r\nmoved {\r\n  from = terraform_data.old\r\n  to   = terraform_data.new\r\n}\r\n";
    assert_eq!(sandbox.read("app/moved.tf"), written);
    sandbox.plangate("fix app").exits(0).says("there is nothing to write");
    assert_eq!(sandbox.read("app/moved.tf"), written);
}

fn an_index_shift_leaves_the_switch_to_for_each_to_the_user(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", LANTERNS);
    sandbox.write("main.tf", changed_lanterns());
    sandbox
        .plangate("fix")
        .exits(0)
        .says("nothing can be written yet")
        .says("Switch the block from `count` to `for_each`");
    assert!(!sandbox.repo.join("moved.tf").exists());
    let switched = changed_lanterns()
        .replace("count = length(var.names)", "for_each = toset(var.names)")
        .replace("var.names[count.index]", "each.key");
    sandbox.write("main.tf", switched);
    sandbox
        .plangate("fix")
        .exits(0)
        .says("Wrote 2 `moved` blocks")
        .says("are gone:\n      - terraform_data.by_count[0, 2]");
    sandbox.plangate("plan").exits(3).says("2 to move").never_says("index shift");
}

#[test]
fn blocks_that_the_engine_refuses_are_taken_back() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply(".", &data("old", "orders"));
    // Two addresses cannot move to the same address.
    let earlier = "moved {\n from = terraform_data.older\n to = terraform_data.new\n}\n";
    sandbox.write("main.tf", data("new", "orders") + earlier);
    sandbox
        .plangate("fix")
        .exits(1)
        .complains("new blocks in moved.tf, so plangate has taken them out again")
        .complains("Ambiguous move");
    assert!(!sandbox.repo.join("moved.tf").exists());
    sandbox.write("main.tf", "resource {");
    sandbox.plangate("fix").exits(1).says("could not check");
}

#[test]
fn the_blocks_must_suit_every_stack_of_their_directory_and_other_directories_keep_theirs() {
    let sandbox = Sandbox::new("tofu");
    let code = |how: &str| {
        format!("variable \"names\" {{}}\nresource \"terraform_data\" \"x\" {{\n{how}\n}}")
    };
    sandbox.apply("dns", &data("old", "zone"));
    sandbox.write("dns/main.tf", data("new", "zone"));
    sandbox.write("app/main.tf", code("count = 2\ninput = var.names[count.index]"));
    for (workspace, names) in [("prod", r#"["red", "blue"]"#), ("stage", r#"["blue", "red"]"#)] {
        sandbox.write(format!("app/{workspace}.tfvars"), format!("names = {names}"));
        sandbox.in_engine("app", &format!("workspace new {workspace}"));
        sandbox.in_engine("app", &format!("apply -auto-approve -var-file={workspace}.tfvars"));
    }
    let stack = |name: &str| {
        format!("{{dir: app, name: {name}, workspace: {name}, var-files: [{name}.tfvars]}}")
    };
    sandbox.configure(format!("stacks: [{}, {}, {{dir: dns}}]", stack("prod"), stack("stage")));
    sandbox.write("app/main.tf", code("for_each = toset(var.names)\ninput = each.key"));
    sandbox
        .plangate("fix --stack prod --stack dns")
        .exits(1)
        .says("to dns/moved.tf")
        .complains("may need different moves");
    assert!(
        !sandbox.repo.join("app/moved.tf").exists() && sandbox.repo.join("dns/moved.tf").exists()
    );
}
