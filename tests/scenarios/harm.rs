//! Harm in plans that the real AWS provider makes, with moto standing in for AWS.

use crate::on_both_engines;
use crate::support::moto::Moto;
use crate::support::{Run, Sandbox, fields};

on_both_engines!(a_destroy_says_that_its_block_had_prevent_destroy);

const PROVIDER: &str = "provider \"aws\" {\n s3_use_path_style = true\n}\n";

fn table(protected: bool, key: &str) -> String {
    format!(
        "resource \"aws_dynamodb_table\" \"a\" {{\n name = \"orders\"\n billing_mode = \"PAY_PER_REQUEST\"\n hash_key = \"{key}\"
         deletion_protection_enabled = {protected}\n attribute {{\n name = \"{key}\"\n type = \"S\"\n}}\n}}\n"
    )
}

fn hazards(run: &Run) -> Vec<String> {
    let mut findings = run.stack()["findings"].take();
    findings.as_array_mut().unwrap().retain(|finding| finding["hazard"] == true);
    let mut found = fields(&findings, &["address", "rule"]);
    found.sort();
    found
}

#[test]
fn every_hazard_of_the_example_is_named_and_the_doomed_changes_do_fail() {
    let mut sandbox = Sandbox::new("tofu");
    let _moto = Moto::start(&mut sandbox);
    sandbox.apply(".", include_str!("../../examples/harm/main.tf"));
    let planned = sandbox.plangate("plan --format json -- -var careless=true").exits(3);
    assert_eq!(
        hazards(&planned),
        [
            "aws_cloudwatch_log_group.payments data-loss",
            "aws_dynamodb_table.orders protection-removed",
            "aws_dynamodb_table.refunds[0] apply-will-fail",
            "aws_ecr_repository.shop protection-removed",
            "aws_iam_role.release access-opened",
            "aws_iam_role.reports apply-will-fail",
            "aws_instance.worker downtime",
            "aws_s3_bucket_lifecycle_configuration.invoices[0] data-loss",
            "aws_s3_bucket_policy.invoices access-opened",
            "aws_s3_bucket_versioning.invoices protection-removed",
            "aws_security_group.workers apply-will-fail",
            "aws_vpc_security_group_ingress_rule.postgres access-opened",
        ]
    );
    let doomed =
        ["aws_dynamodb_table.refunds", "aws_iam_role.reports", "aws_security_group.workers"];
    let mut apply = sandbox.command("tofu");
    apply.args(["apply", "-auto-approve", "-no-color", "-var=careless=true"]);
    Run::of(apply.args(doomed.map(|address| format!("-target={address}"))))
        .exits(1)
        .complains("can't be deleted while DeletionProtectionEnabled")
        .complains("EntityAlreadyExists")
        .complains("InvalidGroup.Duplicate");
}

#[test]
fn turning_deletion_protection_off_first_is_the_way_out() {
    let mut sandbox = Sandbox::new("terraform");
    let _moto = Moto::start(&mut sandbox);
    sandbox.apply(".", &(PROVIDER.to_owned() + &table(true, "id")));
    // The delete reads the old state, so lifting the protection in the same change does not help.
    sandbox.write("main.tf", PROVIDER.to_owned() + &table(false, "key"));
    sandbox
        .plangate("plan")
        .exits(3)
        .says("denied [apply-will-fail]")
        .says("in a pull request of its own first");
    sandbox.write("main.tf", PROVIDER.to_owned() + &table(false, "id"));
    let planned = sandbox.plangate("plan --format json").exits(3);
    assert_eq!(hazards(&planned), ["aws_dynamodb_table.a protection-removed"]);
    sandbox.plangate("apply").exits(3).says("needs approval [protection-removed]");
    let code = planned.stack()["approval_code"].take();
    sandbox.plangate(&format!("apply --approve {}", code.as_str().unwrap())).exits(0);
    sandbox.write("main.tf", PROVIDER.to_owned() + &table(false, "key"));
    sandbox
        .plangate("plan")
        .exits(3)
        .says("blocked, approval needed")
        .never_says("apply-will-fail");
}

#[test]
fn a_table_that_is_made_again_in_another_account_is_lost_data() {
    let mut sandbox = Sandbox::new("tofu");
    let _moto = Moto::start(&mut sandbox);
    let code = |account: &str| {
        let role = format!("role_arn = \"arn:aws:iam::{account}:role/deploy\"");
        format!("provider \"aws\" {{\n assume_role {{ {role} }}\n}}\n{}", table(false, "id"))
    };
    sandbox.apply(".", &code("111111111111"));
    sandbox.write("main.tf", code("222222222222"));
    sandbox
        .plangate("plan")
        .exits(3)
        .says("1 to add, 0 to change, 0 to destroy")
        .says("needs approval [data-loss]: `aws_dynamodb_table.a`: The state has it, but the provider no longer finds it");
}

fn a_destroy_says_that_its_block_had_prevent_destroy(engine: &'static str) {
    let sandbox = Sandbox::new(engine);
    let block = |name: &str, protected: bool| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{\n lifecycle {{ prevent_destroy = {protected} }}\n}}\n"
        )
    };
    sandbox.write("db/main.tf", block("guarded", true) + &block("plain", false));
    sandbox.apply(".", "module \"db\" { source = \"./db\" }");
    sandbox.commit();
    sandbox.git(&["switch", "--quiet", "--create", "tidy"]);
    sandbox.write("main.tf", "");
    sandbox.commit();
    sandbox
        .plangate("plan .")
        .exits(3)
        .says("guarded  (removed from the code; its block had `prevent_destroy`)")
        .says("plain  (removed from the code)");
}
