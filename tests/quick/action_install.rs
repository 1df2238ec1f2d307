//! How the Action gets its binary, against a release server on loopback.

use crate::support::github::{Fault, GitHub};
use crate::support::{Run, Sandbox, act, project};

const PROGRAM: &[u8] = b"#!/bin/sh\necho released\n";

fn runner(github: &GitHub) -> Sandbox {
    let mut sandbox = Sandbox::without_engine();
    sandbox.set("ACTION_PATH", act::copy_action(&sandbox));
    sandbox.set("ACTION_REPOSITORY", "acme/plangate");
    sandbox.set("GITHUB_SERVER_URL", &github.url);
    sandbox.set("GITHUB_OUTPUT", sandbox.outside("output"));
    sandbox.set("RUNNER_TEMP", sandbox.outside("tmp"));
    sandbox.set("RUNNER_OS", "Linux");
    sandbox.set("RUNNER_ARCH", "X64");
    sandbox
}

fn step(sandbox: &Sandbox, name: &str) -> Run {
    Run::of(&mut sandbox.command(project("scripts/action").join(name)))
}

fn output(sandbox: &Sandbox, name: &str) -> Option<String> {
    sandbox
        .read("../output")
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

#[test]
fn a_release_is_used_only_with_the_checksum_in_the_actions_own_commit() {
    let github = GitHub::start();
    let sandbox = runner(&github);
    act::release(&sandbox, &github, "acme/plangate", PROGRAM);
    // Whoever can replace the release's binary can replace its SHA256SUMS too.
    github.release("acme/plangate", b"#!/bin/sh\necho tampered\n");
    step(&sandbox, "get").exits(1).says("does not match the checksum");
    let binary = output(&sandbox, "binary").unwrap();
    assert!(!std::path::Path::new(&binary).exists());

    github.release("acme/plangate", PROGRAM);
    github.fail("GET", "plangate-x86_64", 1, Fault::Status(403));
    step(&sandbox, "get").exits(1).says("cannot download");
    step(&sandbox, "get").exits(0);
    Run::of(&mut sandbox.command(binary)).says("released");
    assert_eq!(output(&sandbox, "build-key"), None);
}

#[test]
fn a_commit_that_is_not_the_releases_own_is_built_from_source() {
    let github = GitHub::start();
    let sandbox = runner(&github);
    github.release("acme/plangate", PROGRAM);
    step(&sandbox, "get").exits(0).says("built from source");
    act::release(&sandbox, &github, "acme/plangate", PROGRAM);
    sandbox.write("../action/src/main.rs", "// Changed since the release.");
    step(&sandbox, "get").exits(0).says("built from source");
    assert!(github.requests("GET", "/releases/").is_empty());
}

#[test]
fn without_a_release_the_actions_source_is_built_once() {
    let github = GitHub::start();
    let mut sandbox = runner(&github);
    // A crate of one line keeps the test quick; the steps are those of the real one.
    let package = "name = \"plangate\"\nversion = \"9.9.9\"\n";
    sandbox.write(
        "Cargo.toml",
        format!(
            "[package]\n{package}edition = \"2024\"\n[profile.action]\ninherits = \"release\"\n"
        ),
    );
    sandbox.write("Cargo.lock", format!("version = 4\n\n[[package]]\n{package}"));
    sandbox.write("src/main.rs", "fn main() { println!(\"built\"); }");
    sandbox.write("templates/comment.md.tera", "");
    sandbox.set("ACTION_PATH", sandbox.repo.clone());
    step(&sandbox, "get").exits(0);
    assert!(output(&sandbox, "build-key").unwrap().starts_with("plangate-Linux-X64-"));

    let binary = output(&sandbox, "binary").unwrap();
    sandbox.set("BINARY", &binary);
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    step(&sandbox, "build").exits(0);
    Run::of(&mut sandbox.command(binary)).says("built");
    step(&sandbox, "build").exits(0);
    assert_eq!(sandbox.read("../output").matches("built=true").count(), 1);
}
