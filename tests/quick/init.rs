//! What `init` does to files that already exist.

use crate::support::Sandbox;
use crate::support::github::{APPLY_WORKFLOW, WORKFLOW};

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::without_engine();
    sandbox.write(WORKFLOW, "mine");
    sandbox.write(".github/workflows/old.yml", "uses: acme/plangate@v1");
    sandbox.write(".plangate.YAML", "# mine");
    sandbox.link(APPLY_WORKFLOW, "../../../elsewhere");
    sandbox
        .plangate("init --solo")
        .exits(0)
        .says("kept  .plangate.YAML")
        .says("allow-author")
        .says("old.yml")
        .says("wrote .github/workflows/plangate-drift.yml");
    assert_eq!([sandbox.read(WORKFLOW), sandbox.read(".plangate.YAML")], ["mine", "# mine"]);
    assert!(!sandbox.repo.join(".plangate.yml").exists() && !sandbox.outside("elsewhere").exists());
    for action in ["plangate", "a/b@", "a/b@${{x}}"] {
        sandbox.plangate(&format!("init --action {action}")).exits(2).complains("--action");
    }
}
