//! `--verbose` tells what plangate runs, requests and decides, and shows no secret.

use crate::support::github::TOKEN;
use crate::support::pipeline::{Merge, Pipeline};
use crate::support::{Run, action, assert_contains};

/// No variable is marked sensitive, and no name suggests a secret.
const CODE: &str = r#"variable "joined" {}
variable "apart" {}
resource "terraform_data" "new" {}"#;

#[test]
fn a_plan_and_an_apply_log_commands_requests_and_decisions_but_no_secret() {
    let pipeline = Pipeline::new("tofu", "apply: {}", "");
    pipeline.commit(1, &[("app/main.tf", CODE)]);
    let (job, checkout) = pipeline.job("pull_request", &pipeline.github.pull_request_event(1));
    let out = pipeline.sandbox.outside("out");
    let arguments = format!(
        "plan --publish --verbose --out {} --backend-config workspace_dir=FAKE_BACKEND \
         -- -var=joined=FAKE_JOINED -var apart=FAKE_APART",
        out.display()
    );
    let planned = Run::of(job.command(&arguments).current_dir(&checkout)).exits(0);
    let commands = ["tofu init", "-backend-config=…", "tofu plan", "-var=… -var=…"];
    assert_contains(&planned.stderr, &commands);
    assert_contains(&planned.stderr, &["`POST /repos/acme/infra/", "decided on the status"]);

    action::upload(&job, &pipeline.github, "plangate-report", &out);
    let push = pipeline.merge(1, Merge::Squash);
    let applied = pipeline.run("push", &push, "apply --pr --verbose").exits(0);
    assert_contains(&applied.stderr, &["tofu apply", "`GET /repos/acme/", "decided on the apply"]);

    let key = job.variable("PLANGATE_KEY");
    for run in [planned, applied] {
        run.complains("DEBUG running").never_says("FAKE_").never_says(TOKEN).never_says(key.trim());
    }
}
