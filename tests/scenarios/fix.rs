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
        .says("app: wrote 1 `moved` block to app/moved.tf.")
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
        .says("wrote 2 `moved` blocks to moved.tf")
        .says("Switch the block from `count` to `for_each`")
        .says("Do not merge before that.")
        .never_says("are gone");
    assert_eq!(sandbox.read("main.tf"), changed_lanterns());
    let switched = changed_lanterns()
        .replace("count = length(var.names)", "for_each = toset(var.names)")
        .replace("var.names[count.index]", "each.key");
    sandbox.write("main.tf", switched);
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
        .complains("plangate has changed nothing")
        .complains("Ambiguous move");
    assert!(!sandbox.repo.join("moved.tf").exists());
    sandbox.write("main.tf", "resource {");
    sandbox.plangate("fix").exits(1).says("could not check");
}
