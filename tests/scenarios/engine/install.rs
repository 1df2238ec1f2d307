//! Each stack runs on its own version, which the real mise installs.

use crate::support::hcl::adds;
use crate::support::releases::{RELEASED, Releases};
use crate::support::{Sandbox, act};

fn with_stacks(config: &str) -> (Sandbox, Releases) {
    let mut sandbox = Sandbox::new("bin/terraform");
    let releases = Releases::start(&mut sandbox);
    sandbox.write_all(&[("new/main.tf", &adds("a")), ("old/main.tf", &adds("a"))]);
    sandbox.configure(config);
    (sandbox, releases)
}

fn applied_with_the_release(sandbox: &Sandbox, dir: &str) -> bool {
    sandbox.read(format!("{dir}/terraform.tfstate")).contains(&format!("\"{RELEASED}\""))
}

#[test]
fn a_version_that_is_not_on_path_is_installed_only_on_request() {
    act::isolated(|| {
        let config = format!("stacks:\n- dir: new\n- {{dir: old, engine: terraform@{RELEASED}}}");
        let (sandbox, _releases) = with_stacks(&config);
        sandbox.write("mise.toml", "[hooks]\npreinstall = 'touch $HOME/hook-ran'");
        sandbox.plangate("plan").exits(1).says("Pass `--install`").says("line 3");
        sandbox.plangate("plan --install").exits(0);
        sandbox.plangate("apply --install").exits(0);
        assert!(applied_with_the_release(&sandbox, "old"));
        assert!(!applied_with_the_release(&sandbox, "new"));
        assert!(!sandbox.outside("hook-ran").exists());
    });
}

#[test]
fn required_version_chooses_among_the_releases() {
    act::isolated(|| {
        let (sandbox, _releases) = with_stacks("engine: terraform");
        sandbox.write("old/versions.tf", "terraform { required_version = \"~> 1.5.0\" }");
        sandbox.plangate("plan --install").exits(0);
        sandbox.plangate("apply --install").exits(0);
        assert!(applied_with_the_release(&sandbox, "old"));
    });
}

#[test]
fn a_version_that_does_not_exist_stops_the_run_before_any_plan() {
    act::isolated(|| {
        let (sandbox, _releases) =
            with_stacks("stacks:\n- dir: new\n- {dir: old, engine: terraform@1.5.99}");
        let run = sandbox.plangate("plan --install").exits(1);
        run.says("check that the version 1.5.99 exists").says("line 3");
        assert!(!sandbox.repo.join("new/.terraform").exists());
        sandbox.plangate("apply --stack new").exits(1).says("no saved plan");
    });
}

#[test]
fn a_download_with_another_checksum_is_never_run() {
    act::isolated(|| {
        let (sandbox, releases) = with_stacks(&format!("engine: terraform@{RELEASED}"));
        let listed = sandbox.read(&releases.checksums);
        sandbox.write(&releases.checksums, "0".repeat(64) + &listed[64..]);
        sandbox.plangate("plan --install").exits(1).says("Checksum mismatch");
    });
}
