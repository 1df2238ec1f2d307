//! Input past a limit, with little memory, and output that nobody reads.

use std::fs::File;
use std::io::{Cursor, Write};

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::{PLANGATE, Run, Sandbox, plans};

/// With 256 MiB, a quarter of the largest input that is allowed.
fn capped(sandbox: &Sandbox, arguments: &str) -> Run {
    let script = format!("ulimit -d 262144; exec {PLANGATE} {arguments}");
    Run::of(sandbox.command("bash").args(["-c", &script]))
}

fn sparse(sandbox: &Sandbox, path: &str, size: u64) {
    File::create(sandbox.write(path, "")).unwrap().set_len(size).unwrap();
}

/// Each member has a mebibyte of zeros, and says that it has `claimed` bytes.
fn zip_claiming(claimed: u32) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["tfplan", "tfstate"] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&[0; 1 << 20]).unwrap();
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    for entry in Vec::from_iter(memchr::memmem::find_iter(&bytes, b"PK\x01\x02")) {
        bytes[entry + 24..entry + 28].copy_from_slice(&claimed.to_le_bytes());
    }
    bytes
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}1{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let sandbox = Sandbox::without_engine();
    sparse(&sandbox, "huge.json", (1 << 30) + 1);
    capped(&sandbox, "check huge.json").exits(1).says("limit of 1024 MiB");
    sparse(&sandbox, ".plangate/huge-0123456789ab.bundle", (1 << 30) + 1);
    capped(&sandbox, "verify").exits(1).says("limit of 1024 MiB");
    sparse(&sandbox, ".plangate.yml", (1 << 20) + 1);
    capped(&sandbox, "check huge.json").exits(1).says("limit of 1 MiB");
}

#[test]
fn input_within_the_limit_that_does_not_fit_the_memory_is_an_error() {
    let sandbox = Sandbox::without_engine();
    sparse(&sandbox, "large.json", 1 << 29);
    capped(&sandbox, "check large.json").exits(1).says("memory");
    capped(&sandbox, "check - </dev/zero").exits(1).says("memory");
}

#[test]
fn a_zip_is_not_unpacked_past_the_limit_or_past_its_declared_size() {
    let sandbox = Sandbox::without_engine();
    for (claimed, says) in [(600 << 20, "expands past the limit of 1024 MiB"), (10, "damaged")] {
        let bomb = sandbox.write(".plangate/bomb-0123456789ab.bundle", zip_claiming(claimed));
        capped(&sandbox, &format!("check {}", bomb.display())).exits(1).says(says);
        capped(&sandbox, "verify").exits(1).says(says);
    }
}

#[test]
fn a_value_within_the_limit_on_nesting_is_published_and_a_deeper_one_refused() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let plan = |depth| {
        let after = nested("{\"a\":", "}", depth);
        format!(
            r#"{{"format_version":"1.2","resource_changes":[{{"address":"a.b","type":"a","change":{{"actions":["create"],"after":{after}}}}}]}}"#
        )
    };
    sandbox.write("deep.json", plan(50_000));
    capped(&sandbox, "check deep.json").exits(1).says("limit of 100 levels");
    Job::for_push(&sandbox, &github).publish(&serde_json::from_str(&plan(100)).unwrap()).exits(0);
}

#[test]
fn a_configuration_or_code_that_nests_or_multiplies_without_end_is_no_crash() {
    let sandbox = Sandbox::without_engine();
    let aliases = (1..40).map(|level| format!("  - &a{level} [*a{0}, *a{0}]\n", level - 1));
    for config in [
        format!("ignore: {}", nested("[", "]", 100_000)),
        format!("ignore:\n  - &a0 [a]\n{}", String::from_iter(aliases)),
    ] {
        sandbox.configure(config);
        capped(&sandbox, "stacks").exits(1).complains(".plangate.yml is not valid");
    }
    sandbox.configure("");
    let repeated = "${local.a}".repeat(40);
    sandbox.write(
        "unit/terragrunt.hcl",
        format!("locals {{ a = \"{repeated}\" }}\nterraform {{ source = local.a }}"),
    );
    let reads = ["a", "b"].map(|link| {
        sandbox.link(&format!("loop/{link}"), ".");
        format!("{link} = read_terragrunt_config(\"{link}/terragrunt.hcl\")")
    });
    sandbox.write("loop/terragrunt.hcl", format!("locals {{\n{}\n}}", reads.join("\n")));
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("{a=", "}"),
        ("\"${", "}\""),
        ("f(", ")"),
        ("true ? 1 : ", ""),
        ("!", ""),
        ("1+", ""),
    ] {
        let deep = nested(open, close, 100_000);
        sandbox.write("app/main.tf", format!("locals {{ a = {deep} }}"));
        sandbox.write("other/terragrunt.hcl", format!("terraform {{ source = {deep} }}"));
        capped(&sandbox, "stacks").exits(0).says("app");
    }
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let sandbox = Sandbox::without_engine();
    let check = format!("check {}", plans::of("no-changes")[0].display());
    for arguments in [&check, "schema", "keygen", "completions bash"] {
        let (_, closed) = std::io::pipe().unwrap();
        for stdout in [closed.into(), std::process::Stdio::from(File::create("/dev/full").unwrap())]
        {
            let run = Run::of(sandbox.command(PLANGATE).args(arguments.split(' ')).stdout(stdout));
            run.exits(1).complains("cannot write the result");
        }
    }
}
