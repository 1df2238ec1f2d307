//! What happens to a VPC on moto between its plan and its apply.

use crate::apply::stale;
use crate::on_both_engines;
use crate::support::Sandbox;
use crate::support::moto::Moto;

on_both_engines!(only_drift_that_the_plan_would_write_over_stops_it);

/// Right after an apply the provider reports drift on the group by itself.
fn code(name: &str) -> String {
    format!(
        r#"provider "aws" {{
          skip_credentials_validation = true
          skip_requesting_account_id  = true
        }}
        variable "team" {{}}
        module "range" {{ source = "./range" }}
        resource "aws_vpc" "v" {{
          cidr_block = module.range.cidr
          tags       = {{ Name = "{name}", Team = templatefile("team.tftpl", {{ team = var.team }}) }}
        }}
        resource "aws_security_group" "g" {{ vpc_id = aws_vpc.v.id }}
        resource "aws_vpc_security_group_ingress_rule" "r" {{
          security_group_id = aws_security_group.g.id
          cidr_ipv4         = "10.0.0.0/8"
          ip_protocol       = "-1"
        }}"#
    )
}

fn only_drift_that_the_plan_would_write_over_stops_it(engine: &'static str) {
    let mut sandbox = Sandbox::new(engine);
    let moto = Moto::start(&mut sandbox);
    let sources = [
        ("terraform.tfvars", "team = \"a\"", "inputs"),
        ("team.tftpl", "${team}", "inputs"),
        ("range/main.tf", "output \"cidr\" { value = \"10.0.0.0/16\" }", "config"),
    ];
    sources.iter().for_each(|(path, text, _)| drop(sandbox.write(path, text)));
    sandbox.apply(".", &code("p1"));
    let state = sandbox.read("terraform.tfstate");
    let vpc = &state[state.find("\"vpc-").unwrap() + 1..].split('"').next().unwrap();
    let tag = |key: &str, value: &str| {
        moto.ec2(&format!(
            "Action=CreateTags&ResourceId.1={vpc}&Tag.1.Key={key}&Tag.1.Value={value}"
        ))
    };
    let has = |value: &str| {
        moto.ec2(&format!("Action=DescribeVpcs&VpcId.1={vpc}"))
            .contains(&format!("<value>{value}</value>"))
    };
    let logged =
        sandbox.script(&format!("logged/{engine}"), "echo $1 >>../runs; exec $REAL \"$@\"");
    sandbox.write("main.tf", code("p2"));
    sandbox.plangate("plan").exits(0);
    let apply = || sandbox.plangate("apply --format json");

    sandbox.plangate(&format!("verify --engine {logged}")).exits(0);
    assert!(
        !sandbox.read("../runs").contains("providers"),
        "no schema is loaded when nothing drifted"
    );

    tag("Name", "hotfix");
    assert!(stale(apply(), "drift").contains(
        "`aws_vpc.v` has changed outside the code: `tags.Name` was `\"p1\"` at plan time and is `\"hotfix\"` now, and the plan would write `\"p2\"`. "
    ));
    let state = sandbox.read("terraform.tfstate");
    let drifted = sandbox.plangate("drift --format json").exits(5).stack()["drift"].take();
    assert!(
        drifted[0]["address"] == "aws_vpc.v" && drifted[1].is_null(),
        "the group's own noise is no drift: {drifted}"
    );
    assert!(has("hotfix") && sandbox.read("terraform.tfstate") == state);
    tag("Name", "p1");

    // In one run, since each takes the AWS provider many seconds.
    sandbox.write("main.tf", code("p3"));
    sources.iter().for_each(|(path, text, _)| drop(sandbox.write(path, format!("{text}\n"))));
    let reasons = apply().exits(4).stack()["freshness"]["reasons"].take();
    for (path, _, kind) in sources.into_iter().chain([("main.tf", "", "config")]) {
        let mut of_kind = reasons.as_array().unwrap().iter().filter(|one| one["kind"] == kind);
        assert!(
            of_kind.any(|one| one["message"].to_string().contains(&format!("`{path}`"))),
            "{reasons}"
        );
    }
    sandbox.write("main.tf", code("p2"));
    sources.iter().for_each(|(path, text, _)| drop(sandbox.write(path, text)));

    tag("Team", "b");
    moto.ec2(&format!("Action=ModifyVpcAttribute&VpcId={vpc}&EnableDnsHostnames.Value=true"));
    let options = moto.ec2("Action=CreateDhcpOptions&DhcpConfiguration.1.Key=domain-name&DhcpConfiguration.1.Value.1=a");
    let options = options[options.find("dopt-").unwrap()..].split('<').next().unwrap();
    moto.ec2(&format!("Action=AssociateDhcpOptions&VpcId={vpc}&DhcpOptionsId={options}"));
    sandbox.configure("apply: {drift: any}");
    let any = stale(apply(), "drift");
    assert!(any.contains("`tags.Team`") && any.contains("`enable_dns_hostnames`"), "{any}");
    assert!(!any.contains("dhcp_options_id"), "only the provider sets it");
    sandbox.configure("");
    crate::support::Run::of(sandbox.command("cp").args(["-R", ".plangate", "../copy"])).exits(0);
    let applied = apply().exits(0).stack();
    assert!(applied["drift"][0]["message"].as_str().unwrap().contains("since the plan"));
    assert_eq!(applied["drift"][0]["address"], "aws_vpc.v");
    assert!(has("p2") && applied["drift"].to_string().contains("dhcp_options_id"));

    stale(sandbox.plangate("apply --from ../copy --format json"), "serial");
}
