//! A path with a computed part may match files that the job has left beside the code.

use crate::apply::stale;
use crate::support::Sandbox;

fn reading(expression: &str) -> Sandbox {
    let sandbox = Sandbox::new("tofu");
    let code = format!(
        "variable \"n\" {{ default = \"prod\" }}\nresource \"terraform_data\" \"a\" {{ input = {expression} }}"
    );
    sandbox.write("main.tf", code);
    sandbox.write("prod.json", "1");
    sandbox.commit();
    sandbox
}

#[test]
fn the_files_of_a_login_do_not_make_a_plan_stale() {
    let mut sandbox = reading("file(\"${path.module}/${var.n}.json\")");
    let to_plan = sandbox.write("gha-creds-5f3c9a0e1b7d2468.json", "to plan");
    sandbox.set("GOOGLE_APPLICATION_CREDENTIALS", sandbox.write("input.json", "to plan"));
    sandbox.write("plan.json", "");
    sandbox.write("plan.json", sandbox.plangate("plan --format json").exits(0).stdout);
    std::fs::remove_file(to_plan).unwrap();
    sandbox.write("gha-creds-0a1b2c3d4e5f6789.json", "to apply");
    sandbox.write("input.json", "to apply");
    sandbox.plangate("apply").exits(0).says("plangate: applied");
}

#[test]
fn a_file_that_the_plan_may_have_read_still_counts() {
    let sandbox = reading("file(\"${path.module}/${format(\"%s-built\", var.n)}.json\")");
    let verify = || sandbox.plangate("verify --format json");
    let built = sandbox.write("prod-built.json", "1");
    sandbox.plangate("plan").exits(0);
    std::fs::remove_file(built).unwrap();
    assert!(stale(verify(), "inputs").contains("`prod-built.json` is missing"));
    sandbox.write("prod-built.json", "1");
    sandbox.write("committed.json", "");
    sandbox.git(&["add", "committed.json"]);
    assert!(stale(verify(), "inputs").contains("`committed.json` was added"));

    let sandbox = reading("length(fileset(path.module, \"*.json\"))");
    sandbox.plangate("plan").exits(0);
    sandbox.write("5f3c9a0e.json", "");
    let reason = stale(sandbox.plangate("verify --format json"), "inputs");
    assert!(reason.contains("`5f3c9a0e.json` was added"));
}
