//! Plans that change no resource, and still change the state.

use crate::on_both_engines;
use crate::support::Sandbox;
use crate::support::pipeline::{Merge, Pipeline};

on_both_engines!(a_renamed_provider_alias_reaches_the_state, a_refresh_only_plan_is_applied);

const SECRET: &str = "resource \"terraform_data\" \"a\" { input = \"FAKE_IN_CLEAR\" }";

/// The first step of turning encryption on has the fallback, and the second removes it.
fn encryption(with_fallback: bool) -> String {
    let fallback = if with_fallback { "fallback { method = method.unencrypted.old }" } else { "" };
    format!(
        r#"terraform {{
          encryption {{
            key_provider "pbkdf2" "key" {{
              passphrase = "a passphrase for a test"
              iterations = 200000
            }}
            method "aes_gcm" "new" {{ keys = key_provider.pbkdf2.key }}
            method "unencrypted" "old" {{}}
            state {{
              method = method.aes_gcm.new
              {fallback}
            }}
          }}
        }}"#
    )
}

#[test]
fn a_merge_that_turns_encryption_on_encrypts_the_state() {
    let pipeline = Pipeline::new("tofu", "apply: {}", SECRET);
    pipeline.open(1, &[("app/encryption.tf", &encryption(true))]).exits(0);
    let push = pipeline.merge(1, Merge::Squash);
    pipeline.apply(&push).exits(0).says("plangate: applied");
    assert!(!pipeline.state().contains("FAKE_IN_CLEAR"));
    pipeline.apply(&push).exits(0).says("already applied");
    pipeline.open(2, &[("app/encryption.tf", &encryption(false))]).exits(0);
}

#[test]
fn a_plan_that_is_made_again_after_another_merge_still_encrypts_the_state() {
    let pipeline = Pipeline::new("tofu", "apply: {on-stale: replan}", SECRET);
    pipeline.open(1, &[("app/1.tf", "resource \"terraform_data\" \"b\" {}")]).exits(0);
    pipeline.open(2, &[("app/encryption.tf", &encryption(true))]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Squash)).exits(0);
    pipeline.apply(&pipeline.merge(2, Merge::Squash)).exits(0).says("plangate: applied");
    assert!(!pipeline.state().contains("FAKE_IN_CLEAR"));
}

#[test]
fn a_recovery_plan_without_changes_can_be_applied() {
    let pipeline = Pipeline::new("tofu", "", SECRET);
    pipeline.sandbox.write("app/encryption.tf", encryption(true));
    pipeline.sandbox.commit();
    pipeline.push_to_main();
    let dispatch = pipeline.dispatch("author", &pipeline.plan_recovery(0));
    pipeline.run("workflow_dispatch", &dispatch, "apply --pr").exits(0).says("plangate: applied");
    assert!(!pipeline.state().contains("FAKE_IN_CLEAR"));
}

fn a_renamed_provider_alias_reaches_the_state(engine: &'static str) {
    let code = |alias: &str| {
        format!(
            "provider \"null\" {{ alias = \"{alias}\" }}\nresource \"null_resource\" \"a\" {{ provider = null.{alias} }}"
        )
    };
    let pipeline = Pipeline::new(engine, "apply: {}", &code("old"));
    pipeline.open(1, &[("app/main.tf", &code("new"))]).exits(0);
    pipeline.apply(&pipeline.merge(1, Merge::Commit)).exits(0).says("plangate: applied");
    // With the old alias in the state, the resource could not be destroyed.
    let without_resource = code("new").lines().next().unwrap().to_owned();
    pipeline.open(2, &[("app/main.tf", &without_resource)]).exits(3).says("1 to destroy");

    pipeline.open(3, &[("app/remark.tf", "# A remark.")]).exits(0);
    pipeline.apply(&pipeline.merge(3, Merge::Commit)).exits(0).says("nothing to apply");
    assert!(pipeline.github.own_comments().iter().all(|comment| comment.issue != 3));
}

fn a_refresh_only_plan_is_applied(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    sandbox.apply(".", "resource \"local_file\" \"gone\" {\n filename = \"gone\"\n content = 1\n}");
    std::fs::remove_file(sandbox.repo.join("gone")).unwrap();
    sandbox.plangate("plan -- -refresh-only").exits(0);
    sandbox.plangate("apply").exits(0).says("plangate: applied");
    assert!(!sandbox.read("terraform.tfstate").contains("local_file"));
    assert!(!sandbox.repo.join("gone").exists());
}
