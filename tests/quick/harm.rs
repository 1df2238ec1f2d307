//! Harm inside a plan: when it is a finding, and what a finding does. The data files have their own examples.

mod layout;

use serde_json::{Value, json};

use crate::support::plans::{self, FORMATS, create, delete, entry, replace, update};
use crate::support::{Sandbox, fields, markdown, project};

/// Checks the cases in one plan each, and expects the rules of their hazards.
fn assert_rules(cases: &[(&str, Vec<Value>, &str)]) {
    let sandbox = Sandbox::without_engine();
    for (case, entries, expected) in cases {
        let mut findings =
            sandbox.check(&plans::with(entries.clone()), "json").stack()["findings"].take();
        findings.as_array_mut().unwrap().retain(|finding| finding["hazard"] == true);
        assert_eq!(fields(&findings, &["rule"]).join(" "), *expected, "{case}");
    }
}

fn with(mut entry: Value, field: &str, value: Value) -> Value {
    entry["change"][field] = value;
    entry
}

fn shorter_logs() -> Value {
    let days = |days| json!({"name": "audit", "retention_in_days": days});
    update("aws_cloudwatch_log_group.audit", days(365), days(7))
}

#[test]
fn the_rest_of_the_plan_can_make_a_change_harmless() {
    let expiry = |bucket| json!({"bucket": bucket, "rule": [{"status": "Enabled", "expiration": [{"days": 7}]}]});
    let lifecycle = create("aws_s3_bucket_lifecycle_configuration.new", expiry("logs"));
    let bucket = |name| json!({"bucket": name});
    let block = json!({"bucket": "logs", "block_public_acls": true});
    let unblock = delete("aws_s3_bucket_public_access_block.old", block.clone());
    let ssh = |group| json!({"security_group_id": group, "ip_protocol": "tcp", "from_port": 22, "to_port": 22, "cidr_ipv4": "0.0.0.0/0"});
    let group = json!({"id": "sg-1", "ingress": [{"protocol": "tcp", "from_port": 20, "to_port": 30, "cidr_blocks": ["0.0.0.0/0"]}]});
    let open_group = entry("aws_security_group.a", &["no-op"], group.clone(), group);
    let public = |bucket| json!({"bucket": bucket, "role": "roles/viewer", "member": "allUsers"});
    assert_rules(&[
        ("an existing bucket", vec![lifecycle.clone()], "data-loss"),
        ("a new bucket", vec![lifecycle.clone(), create("aws_s3_bucket.a", bucket("logs"))], ""),
        (
            "another new bucket",
            vec![lifecycle.clone(), create("aws_s3_bucket.a", bucket("other"))],
            "data-loss",
        ),
        (
            "an unknown bucket",
            vec![with(lifecycle.clone(), "after_unknown", json!({"bucket": true}))],
            "",
        ),
        (
            "a renamed rule",
            vec![
                lifecycle.clone(),
                delete("aws_s3_bucket_lifecycle_configuration.old", expiry("logs")),
            ],
            "",
        ),
        (
            "a rule moved to another bucket",
            vec![replace(
                "aws_s3_bucket_lifecycle_configuration.a",
                expiry("scratch"),
                expiry("logs"),
            )],
            "data-loss",
        ),
        ("a destroyed block", vec![unblock.clone()], "access-opened"),
        ("with its bucket", vec![unblock.clone(), delete("aws_s3_bucket.a", bucket("logs"))], ""),
        (
            "a renamed block",
            vec![unblock, create("aws_s3_bucket_public_access_block.new", block)],
            "",
        ),
        (
            "a port that is open",
            vec![open_group.clone(), create("aws_vpc_security_group_ingress_rule.a", ssh("sg-1"))],
            "",
        ),
        (
            "in another group",
            vec![open_group, create("aws_vpc_security_group_ingress_rule.a", ssh("sg-2"))],
            "access-opened",
        ),
        (
            "a grant moved to another bucket",
            vec![replace("google_storage_bucket_iam_member.a", public("site"), public("backups"))],
            "access-opened",
        ),
        (
            "an imported policy",
            vec![with(
                entry(
                    "google_project_iam_policy.a",
                    &["no-op"],
                    json!({"project": "p"}),
                    json!({"project": "p"}),
                ),
                "importing",
                json!({}),
            )],
            "",
        ),
    ]);
}

#[test]
fn a_policy_is_public_only_if_nothing_keeps_a_stranger_out() {
    let allow = |principal: Value, condition: Value| json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "b/*", "Principal": principal, "Condition": condition});
    let account = |condition| allow(json!({"AWS": "1"}), condition);
    let anyone = |condition| allow(json!("*"), condition);
    let deny = |condition| json!({"Effect": "Deny", "Action": "s3:*", "Resource": "*", "Principal": "*", "Condition": condition});
    let (open, outside) =
        (anyone(json!({})), deny(json!({"StringNotEquals": {"aws:SourceVpce": "vpce-1"}})));
    let mut writes = open.clone();
    writes["Action"] = json!(["s3:GetObject", "s3:PutObject"]);
    let github = |key: &str| {
        allow(
            json!({"Federated": "arn:aws:iam::1:oidc-provider/token.actions.githubusercontent.com"}),
            json!({"StringEquals": {key: "x"}}),
        )
    };
    let cases = [
        (
            "an organization",
            json!([]),
            json!([anyone(json!({"StringEquals": {"aws:PrincipalOrgID": "o-1"}}))]),
            false,
        ),
        (
            "only TLS",
            json!([]),
            json!([anyone(json!({"Bool": {"aws:SecureTransport": "true"}}))]),
            true,
        ),
        (
            "every address",
            json!([]),
            json!([anyone(json!({"IpAddress": {"aws:SourceIp": "0.0.0.0/0"}}))]),
            true,
        ),
        (
            "all but one account",
            json!([]),
            json!([anyone(json!({"StringNotEquals": {"aws:PrincipalAccount": "1"}}))]),
            true,
        ),
        (
            "one statement and a list of principals",
            json!([]),
            allow(json!({"AWS": ["1", "*"]}), json!({})),
            true,
        ),
        ("a deny for outsiders", json!([]), json!([open, outside]), false),
        ("that deny removed", json!([open, outside]), json!([open]), true),
        (
            "a deny for plain HTTP",
            json!([]),
            json!([open, deny(json!({"Bool": {"aws:SecureTransport": "false"}}))]),
            true,
        ),
        (
            "a role in any account",
            json!([]),
            json!([anyone(json!({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/deploy"}}))]),
            true,
        ),
        (
            "a bucket in any account",
            json!([]),
            json!([anyone(json!({"ArnLike": {"aws:SourceArn": "arn:aws:s3:*:*:uploads"}}))]),
            false,
        ),
        (
            "no more second factor",
            json!([account(json!({"Bool": {"aws:MultiFactorAuthPresent": "true"}}))]),
            json!([account(json!({}))]),
            true,
        ),
        (
            "no more external id",
            json!([account(json!({"StringEquals": {"sts:ExternalId": "x"}}))]),
            json!([account(json!({"Bool": {"aws:SecureTransport": "true"}}))]),
            true,
        ),
        (
            "public already",
            json!([open]),
            json!([allow(json!({"AWS": "1"}), json!({})), open]),
            false,
        ),
        ("another action", json!([open]), json!([writes]), true),
        ("fewer actions", json!([writes]), json!([open]), false),
        (
            "any workflow on GitHub",
            json!([github("token.actions.githubusercontent.com:sub")]),
            json!([github("token.actions.githubusercontent.com:aud")]),
            true,
        ),
    ];
    assert_rules(&cases.map(|(case, before, after, is_opened)| {
        let policy = |statements| json!({"policy": json!({"Statement": statements}).to_string()});
        let change = update("aws_s3_bucket_policy.a", policy(before), policy(after));
        (case, vec![change], if is_opened { "access-opened" } else { "" })
    }));
}

#[test]
fn an_open_port_that_reaches_further_is_a_finding() {
    let rule = |(ranges, tags): (&[&str], &[&str])| json!({"network": "n", "source_ranges": ranges, "target_tags": tags, "allow": [{"protocol": "tcp", "ports": ["22"]}]});
    let change =
        |before, after| vec![update("google_compute_firewall.a", rule(before), rule(after))];
    assert_rules(&[
        (
            "every machine",
            change((&["0.0.0.0/0"], &["bastion"]), (&["0.0.0.0/0"], &[])),
            "access-opened",
        ),
        ("fewer machines", change((&["0.0.0.0/0"], &[]), (&["0.0.0.0/0"], &["bastion"])), ""),
        ("IPv4 too", change((&["::/0"], &[]), (&["::/0", "0.0.0.0/0"], &[])), "access-opened"),
    ]);
}

#[test]
fn an_unknown_value_that_the_code_computes_is_named_and_does_not_block() {
    let policy = with(
        create("aws_s3_bucket_policy.a", json!({"bucket": "b"})),
        "after_unknown",
        json!({"policy": true}),
    );
    let bucket = with(
        create("aws_s3_bucket.a", json!({"bucket": "b"})),
        "after_unknown",
        json!({"policy": true}),
    );
    let mut plan = plans::with([policy, bucket]);
    let block = |address, expressions| json!({"address": address, "expressions": expressions});
    let blocks = [
        block("aws_s3_bucket_policy.a", json!({"policy": {"references": ["data.x.y"]}})),
        block("aws_s3_bucket.a", json!({})),
    ];
    plan["configuration"] = json!({"root_module": {"resources": blocks}});
    Sandbox::without_engine()
        .check(&plan, "markdown")
        .exits(0)
        .says("+ aws_s3_bucket_policy.a  # cannot check policy for harm before the apply")
        .says("+ aws_s3_bucket.a\n");
}

#[test]
fn a_name_collides_only_if_it_is_certain() {
    let group = |vpc| json!({"name": "web", "vpc_id": vpc});
    let swap = |vpc, forcing| {
        with(
            entry("aws_security_group.a", &["create", "delete"], group("a"), group(vpc)),
            "replace_paths",
            json!([[forcing]]),
        )
    };
    let unknown = |entry, attribute: &str| with(entry, "after_unknown", json!({attribute: true}));
    assert_rules(&[
        ("the same VPC", vec![swap("a", "description")], "apply-will-fail"),
        (
            "a VPC that the provider fills in",
            vec![unknown(swap("a", "description"), "vpc_id")],
            "apply-will-fail",
        ),
        (
            "no reason that rules a new VPC out",
            vec![with(unknown(swap("a", ""), "vpc_id"), "replace_paths", json!([]))],
            "",
        ),
        ("another VPC", vec![swap("b", "vpc_id")], ""),
        ("a new VPC", vec![unknown(swap("a", "vpc_id"), "vpc_id")], ""),
        ("a generated name", vec![unknown(swap("a", "description"), "name")], ""),
        ("destroyed first", vec![replace("aws_security_group.a", group("a"), group("a"))], ""),
    ]);
}

#[test]
fn a_hazard_can_be_lowered_turned_off_or_waived_and_an_allow_rule_does_not_lift_it() {
    let (sandbox, plan) = (Sandbox::without_engine(), plans::with([shorter_logs()]));
    let waiver = |year| {
        format!(
            "waivers: [{{rule: data-loss, address: '*.audit', reason: exported, expires: {year}-01-01}}]"
        )
    };
    for (policy, code, said) in [
        (
            "rules: [{id: all, effect: allow}]".to_owned(),
            3,
            "**data-loss**: `retention_in_days` 365 → 7.",
        ),
        ("defaults: {data-loss: warn}".to_owned(), 0, "data-loss (warning): `retention_in_days`"),
        ("defaults: {data-loss: deny}".to_owned(), 3, "**denied:** **data-loss**"),
        (waiver(2999), 0, "Waived until 2999-01-01: exported"),
        (waiver(2001), 3, "Its waiver expired on 2001-01-01"),
        (
            "rules: [{id: data-loss, effect: deny, message: ours}]".to_owned(),
            3,
            "| **denied** | `data-loss` | `aws_cloudwatch_log_group.audit`: ours |",
        ),
    ] {
        sandbox.configure(format!("policy: {{{policy}}}"));
        sandbox.check(&plan, "markdown").exits(code).says(said);
    }
    sandbox.configure("policy: {defaults: {data-loss: allow}}");
    sandbox.check(&plan, "markdown").exits(0).never_says("data-loss");
}

#[test]
fn a_hazard_is_in_every_format() {
    let sandbox = Sandbox::without_engine();
    for format in FORMATS {
        sandbox
            .check(&plans::with([shorter_logs()]), format)
            .exits(3)
            .says("data-loss")
            .says("Log events older than the new limit are deleted.")
            .says("export the data first");
    }
}

#[test]
fn a_secret_is_judged_but_not_shown_and_changes_the_approval_code() {
    let sandbox = Sandbox::without_engine();
    let rule = |range| json!({"type": "ingress", "protocol": "tcp", "from_port": 48213, "to_port": 48213, "cidr_blocks": [range]});
    let marks = json!({"from_port": true, "to_port": true, "cidr_blocks": true});
    let hide = |entry, marks: &Value| {
        with(with(entry, "before_sensitive", marks.clone()), "after_sensitive", marks.clone())
    };
    let opening = |range| {
        plans::with([hide(
            replace("aws_security_group_rule.a", rule("10.0.0.0/8"), rule(range)),
            &marks,
        )])
    };
    let snapshot = delete(
        "aws_db_instance.a",
        json!({"skip_final_snapshot": false, "final_snapshot_identifier": "FAKE_name"}),
    );
    let others = plans::with([
        hide(shorter_logs(), &json!({"retention_in_days": true})),
        hide(snapshot, &json!({"final_snapshot_identifier": true})),
    ]);
    for format in FORMATS {
        sandbox
            .check(&opening("0.0.0.0/0"), format)
            .exits(3)
            .says("access-opened")
            .never_says("48213")
            .never_says("0.0.0.0");
        sandbox
            .check(&others, format)
            .says("`retention_in_days` changes.")
            .never_says("365 ")
            .never_says("FAKE_name");
    }
    let code = |range| sandbox.check(&opening(range), "json").stack()["approval_code"].take();
    assert_eq!(code("10.1.0.0/16"), code("10.2.0.0/16"));
    assert_ne!(code("10.1.0.0/16"), code("0.0.0.0/0"));
}

#[test]
fn a_destroy_of_data_says_what_remains() {
    let cases = [
        ("aws_db_instance.a", json!({"skip_final_snapshot": true}), "no final snapshot"),
        (
            "aws_db_instance.b",
            json!({"skip_final_snapshot": false, "final_snapshot_identifier": "last"}),
            "final snapshot `last`",
        ),
        (
            "aws_secretsmanager_secret.a",
            json!({"recovery_window_in_days": 30}),
            "recoverable for 30 days",
        ),
        ("aws_s3_bucket.a", json!({"force_destroy": true}), "`force_destroy` deletes its objects"),
        (
            "aws_s3_bucket.b",
            json!({"force_destroy": false}),
            "the apply fails if the bucket is not empty",
        ),
        ("aws_sqs_queue.a", json!({}), "the plan shows no backup"),
    ];
    let plan =
        plans::with(cases.iter().map(|(address, before, _)| delete(address, before.clone())));
    let stack = Sandbox::without_engine().check(&plan, "json").stack();
    assert_eq!(fields(&stack["changes"], &["remains"]), cases.map(|case| case.2));
    assert_eq!(stack["verdict"], "needs-approval");
}

#[test]
fn harm_stays_in_the_table_among_thousands_of_destroys() {
    let destroys = (0..3000).map(|number| plans::destroy(&format!("null_resource.n{number}")));
    let comment = Sandbox::without_engine()
        .check(&plans::with(destroys.chain([shorter_logs()])), "markdown")
        .stdout;
    assert_eq!(markdown::read(&comment).rows[0][1], "aws_cloudwatch_log_group.audit");
    assert!(
        comment.contains("**data-loss**") && comment.contains("destructive or harmful changes")
    );
}

#[test]
fn the_comment_for_the_example() {
    let plan = project("examples/harm/plan.json");
    insta::assert_snapshot!(Sandbox::without_engine().check_file(plan, "markdown").exits(3).stdout);
}
