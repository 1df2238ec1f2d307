//! A stale plan that is made again applies nothing unreviewed.

use crate::on_both_engines;
use crate::support::Sandbox;

on_both_engines!(a_replan_goes_on_only_with_what_was_reviewed);

fn a_replan_goes_on_only_with_what_was_reviewed(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let ours = |password: &str| {
        format!("resource \"terraform_data\" \"db\" {{ input = sensitive(\"{password}\") }}")
    };
    sandbox.configure("apply: {on-stale: replan}");
    sandbox.apply(".", &ours("FAKE_OLD"));
    sandbox.write("main.tf", ours("FAKE_REVIEWED"));
    sandbox.plangate("plan").exits(0);
    let refused = |address: &str| {
        sandbox
            .plangate("apply")
            .exits(4)
            .says(&format!("`{address}` were not reviewed"))
            .never_says("FAKE_")
    };

    sandbox.write("other.tf", "resource \"terraform_data\" \"other\" {}");
    refused("terraform_data.other");
    sandbox.in_engine(".", "apply -auto-approve -target=terraform_data.other");
    sandbox.write("main.tf", ours("FAKE_SLIPPED_IN"));
    refused("terraform_data.db");
    sandbox.write("main.tf", ours("FAKE_REVIEWED"));
    sandbox.plangate("apply").exits(0).says("from a new plan that held only reviewed changes");
    assert!(sandbox.read("terraform.tfstate").contains("FAKE_REVIEWED"));

    sandbox.write("main.tf", ours("FAKE_NEXT"));
    sandbox.plangate("plan").exits(0);
    sandbox.apply(".", &ours("FAKE_HOTFIX"));
    sandbox.write("main.tf", ours("FAKE_NEXT"));
    refused("terraform_data.db");
}

#[test]
fn a_replan_refuses_what_no_plan_would_show() {
    let sandbox = Sandbox::new("tofu");
    sandbox.configure("apply: {on-stale: replan}\npolicy: {defaults: {replace: allow}}");
    let reviewed = "locals { p = \"reviewed\" }\nresource \"terraform_data\" \"a\" {\n}
        resource \"terraform_data\" \"b\" { input = \"${local.p}-${terraform_data.a.id}\" }\n";
    sandbox.write("main.tf", reviewed);
    sandbox.plangate("plan").exits(0);
    for edited in [
        reviewed.replace("reviewed", "other"),
        reviewed.replace("}-$", "}+$"),
        reviewed.replace("{\n}", "{\n provisioner \"local-exec\" { command = \"true\" }\n}"),
        format!("{reviewed}provider \"terraform\" {{}}"),
    ] {
        sandbox.write("main.tf", edited);
        sandbox.plangate("apply").exits(4).says("were not reviewed");
    }
    sandbox.write("main.tf", format!("# A remark.\n{reviewed}locals {{ more = 1 }}"));
    sandbox.plangate("apply").exits(0);

    let replaced = |input: &str, version: u8| {
        format!(
            "resource \"terraform_data\" \"c\" {{\n input = \"{input}\"\n triggers_replace = {version}\n}}"
        )
    };
    sandbox.apply(".", &replaced("old", 1));
    sandbox.write("main.tf", replaced("old", 2));
    sandbox.plangate("plan").exits(0);
    sandbox.apply(".", &replaced("hotfix", 1));
    sandbox.write("main.tf", replaced("old", 2));
    sandbox.plangate("apply").exits(4).says("`terraform_data.c` were not reviewed");
}

#[test]
fn a_replan_refuses_an_edit_to_a_modules_output_and_not_to_the_stacks() {
    let sandbox = Sandbox::new("tofu");
    sandbox.configure("apply: {on-stale: replan}");
    let output = |value: &str| format!("output \"o\" {{ value = \"{value}\" }}\n");
    let caller = "module \"m\" { source = \"./m\" }
        resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = module.m.o }\n}\n";
    sandbox.write("main.tf", output("a") + caller);
    sandbox.write("m/main.tf", output("touch reviewed"));
    sandbox.plangate("plan").exits(0);
    sandbox.write("m/main.tf", output("touch unseen"));
    sandbox.plangate("apply").exits(4).says("`terraform_data.a` were not reviewed");

    sandbox.write("m/main.tf", output("touch reviewed"));
    sandbox.write("main.tf", output("a").replace("{ ", "{   ") + caller);
    sandbox.plangate("apply").exits(0).says("new plan");
    assert!(sandbox.repo.join("reviewed").exists() && !sandbox.repo.join("unseen").exists());
}

#[test]
fn inputs_that_only_the_engine_can_parse_or_compute_are_still_tracked() {
    let sandbox = Sandbox::new("tofu");
    let too_deep = format!(
        "locals {{ d = {}1 }}\nmodule \"m\" {{ source = \"../modules/m\" }}
        resource \"terraform_data\" \"a\" {{\n input = file(\"../data\")\n provisioner \"local-exec\" {{ command = \"true\" }}\n}}",
        "false ? 1 : ".repeat(70)
    );
    let computed = "locals { m = \"m\" }\nmodule \"m\" { source = \"../modules/${local.m}\" }";
    let files = [
        ("deep/main.tf", &*too_deep),
        ("computed/main.tf", computed),
        ("modules/m/main.tf", ""),
        ("data", ""),
    ];
    sandbox.write_all(&files);
    sandbox.commit();
    sandbox.plangate("plan").exits(0).says("cannot parse `deep/main.tf`");
    sandbox.plangate("verify").exits(0);
    for (stack, path, named) in [
        ("deep", "data", "data"),
        ("deep", "modules/m/main.tf", "module.m"),
        ("computed", "modules/m/main.tf", "module.m"),
    ] {
        sandbox.write(path, "\n");
        sandbox
            .plangate(&format!("verify {stack}"))
            .exits(4)
            .says(&format!("`{named}` has changed"));
        sandbox.write(path, "");
    }
    sandbox.configure("apply: {on-stale: replan}");
    sandbox.write("deep/main.tf", too_deep.replace("\"true\"", "\"touch unseen\""));
    sandbox.plangate("apply deep").exits(4).says("were not reviewed");
}
