//! Input that is not a plan, and plans as people really save them.

use std::fs::File;

use crate::support::{PLANGATE, Run, Sandbox, plans};

fn lanterns() -> String {
    plans::tofu("lanterns").to_string()
}

#[test]
fn a_wrappers_lines_around_the_json_name_the_wrapper() {
    let sandbox = Sandbox::without_engine();
    let before = "[command]/opt/terraform-bin show -json tfplan\n";
    let after = "\n::debug::Terraform exited with code 0.\n";
    for (before, after) in [(before, after), (before, ""), ("", after)] {
        sandbox.write("plan.json", format!("{before}{}{after}", lanterns()));
        sandbox.plangate("check plan.json").exits(1).says("terraform_wrapper: false");
    }
}

#[test]
fn several_plans_in_one_file_are_refused_as_several() {
    let (sandbox, plan) = (Sandbox::without_engine(), lanterns());
    let pretty = format!("{:#}", plans::tofu("lanterns"));
    for content in [
        format!("{plan}\n{plan}\n{plan}\n"),
        format!("{pretty}{pretty}{pretty}"),
        format!("[{plan},{plan},{plan}]"),
        format!("12:00:01 STDOUT [app] tofu: {plan}\n").repeat(3),
    ] {
        sandbox.write("plans.json", content);
        sandbox.plangate("check plans.json").exits(1).says("3 plans").says("one plan at a time");
    }
}

#[test]
fn a_plan_gives_one_result_however_it_was_saved() {
    let sandbox = Sandbox::without_engine();
    let clean = sandbox.check(&plans::tofu("lanterns"), "json").stdout;
    let pretty = format!("{:#}", plans::tofu("lanterns")).replace('\n', "\r\n");
    let with_mark = format!("\u{feff}{pretty}");
    let utf16 = |order: fn(u16) -> [u8; 2]| with_mark.encode_utf16().flat_map(order).collect();
    for content in [
        pretty.into_bytes(),
        with_mark.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let path = sandbox.write("мой plan.JSON", content);
        assert_eq!(sandbox.check_file(&path, "json").exits(3).stdout, clean);
        let piped = Run::of(
            sandbox
                .command(PLANGATE)
                .args(["check", "-", "--format=json"])
                .stdin(File::open(path).unwrap()),
        );
        assert_eq!(piped.exits(3).stdout, clean);
    }
}

#[test]
fn wrong_usage_exits_2() {
    let sandbox = Sandbox::without_engine();
    sandbox.plangate("check").exits(2).complains("required arguments");
    sandbox.plangate("plan --format yaml").exits(2).complains("invalid value 'yaml'");
}

#[test]
fn a_large_plan_is_read_to_its_end() {
    let sandbox = Sandbox::without_engine();
    let plan = plans::with([plans::destroy("db.main")]).to_string();
    sandbox.write("plan.json", " ".repeat(3 << 20) + &plan);
    sandbox.plangate("check plan.json").exits(3).says("db.main");
}

#[test]
fn a_pointer_to_a_remote_run_is_no_plan() {
    let sandbox = Sandbox::without_engine();
    sandbox.write(
        "pointer",
        r#"{"remote_plan_format": 1, "run_id": "run-1", "hostname": "example.com"}"#,
    );
    sandbox.plangate("check pointer").exits(1).says("saves no local plan");
}
