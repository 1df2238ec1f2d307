//! Runs workflows with the real act. act opens a socket to a public address when it starts, so it
//! runs only in a network namespace that has nothing but loopback.

use std::process::Command;

use serde_json::Value;

use super::github::{GitHub, REPOSITORY, TOKEN, WORKFLOW, runtime_token};
use super::{PLANGATE, Run, Sandbox, tool};

const INSIDE: &str = "PLANGATE_TEST_IN_NAMESPACE";

const LOOPBACK_UP: &str = "import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH22x', b'lo', UP_AND_RUNNING))
os.execv(sys.argv[1], sys.argv[1:])";

/// Runs the calling test again in a new namespace, where its fake GitHub and act share loopback.
pub fn isolated(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut command = Command::new("unshare");
    command.arg(if rustix::process::geteuid().is_root() { "-n" } else { "-rn" });
    command.args(["python3", "-c", LOOPBACK_UP]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(INSIDE, "1");
    Run::of(&mut command).exits(0).says("1 passed");
}

/// Every remote action that `text` uses, but for checkout, which act does itself.
fn remote_actions(text: &str) -> impl Iterator<Item = &str> {
    let uses =
        text.lines().filter_map(|line| line.split_once("uses: ")?.1.split_whitespace().next());
    uses.filter(|action| action.contains('@') && !action.starts_with("actions/checkout"))
}

/// The files of the real Action, without the build folder, which act would copy.
pub fn copy_action(sandbox: &Sandbox) -> std::path::PathBuf {
    let copy = sandbox.outside("action");
    if !copy.exists() {
        std::fs::create_dir_all(copy.join("scripts")).unwrap();
        sandbox.write(copy.join("src/main.rs"), "");
        let at_the_top =
            ["action.yml", "Cargo.toml", "Cargo.lock", "templates"].map(|name| (name, ""));
        for (from, to) in at_the_top.into_iter().chain([("scripts/action", "scripts")]) {
            sandbox.copy(from, copy.join(to));
        }
    }
    copy
}

/// Local copies of the actions that act cannot fetch, and the Node.js that runs them.
fn install_stand_ins(sandbox: &Sandbox) {
    let stand_ins = sandbox.outside("stand-ins");
    if !stand_ins.exists() {
        sandbox.copy("tests/act", &stand_ins);
        for nested in ["nothing/restore", "nothing/save"] {
            sandbox.copy("tests/act/nothing", stand_ins.join(nested));
        }
        sandbox.install("bin/node");
    }
}

/// Releases `program` as the release workflow does: on GitHub, and with its checksum in the Action's files.
pub fn release(sandbox: &Sandbox, github: &GitHub, repository: &str, program: &[u8]) {
    github.release(repository, program);
    let action = copy_action(sandbox);
    let asset = sandbox.write(sandbox.outside("plangate-x86_64-unknown-linux-musl"), program);
    let mut checksums = sandbox.command(action.join("scripts/action/checksums"));
    sandbox.write(action.join("SHA256SUMS"), Run::of(checksums.arg(asset)).exits(0).stdout);
}

/// A workflow that `init` writes, told to use the binary under test. `name` is `plan`, `matrix`,
/// `apply` or `drift`. `more` stands for the plan step's own inputs, and may go on with more steps.
pub fn workflow(name: &str, more: Option<&str>) -> String {
    let sandbox = Sandbox::without_engine();
    sandbox.plangate(if name == "matrix" { "init --matrix" } else { "init" }).exits(0);
    let file = if ["plan", "matrix"].contains(&name) {
        WORKFLOW.to_owned()
    } else {
        format!(".github/workflows/plangate-{name}.yml")
    };
    let written = sandbox.read(file);
    let line_with = |text: &str| written.lines().find(|line| line.contains(text)).unwrap();
    let step = format!("{}\n", line_with("your-org/plangate@main"));
    let mut workflow = written
        .replace("        id: stacks\n", "")
        .replace("steps.stacks.", "steps.gate.")
        .replace(&format!("{step}        with:\n"), &step);
    if let Some(more) = more {
        workflow = workflow.replace(line_with("fail-on-block"), more);
    }
    workflow.replace(
        &step,
        &format!("{step}        id: gate\n        with:\n          binary: {PLANGATE}\n"),
    )
}

/// Tells each of plangate's steps that has inputs to use the binary under test.
pub fn with_this_binary(workflow: &str) -> String {
    let with_binary = format!("        with:\n          binary: {PLANGATE}\n");
    let steps = workflow.split_inclusive("\n      - ").map(|step| {
        let count = usize::from(step.starts_with("uses: your-org/plangate@"));
        step.replacen("        with:\n", &with_binary, count)
    });
    steps.collect()
}

pub fn run(
    sandbox: &Sandbox,
    github: &GitHub,
    workflow: &str,
    event: &str,
    payload: &Value,
) -> Run {
    run_as(sandbox, github, workflow, (github.start_run(event, payload), event, payload))
}

/// As a re-run does, it keeps the run's id and its artifacts.
pub fn run_as(
    sandbox: &Sandbox,
    github: &GitHub,
    workflow: &str,
    (run, event, payload): (u64, &str, &Value),
) -> Run {
    let interfaces = std::fs::read_to_string("/proc/self/net/dev").unwrap();
    assert_eq!(
        interfaces.lines().skip(2).count(),
        1,
        "act runs only inside `isolated`:\n{interfaces}"
    );
    let action = copy_action(sandbox);
    install_stand_ins(sandbox);
    let mut act = sandbox.command(tool("bin/act"));
    act.arg(event).arg("-e").arg(sandbox.write(sandbox.outside("event.json"), payload.to_string()));
    act.arg("-W").arg(sandbox.write(sandbox.outside("workflow.yml"), workflow));
    act.args([
        "-P",
        "ubuntu-latest=-self-hosted",
        "--no-cache-server",
        "--container-daemon-socket",
        "-",
    ]);
    act.arg("--action-cache-path").arg(sandbox.outside("act-cache"));
    for used in
        remote_actions(workflow).chain(remote_actions(&sandbox.read(action.join("action.yml"))))
    {
        let (name, version) = used.split_once('@').unwrap();
        let repository = name.split('/').take(2).collect::<Vec<_>>().join("/");
        let local = match name {
            "your-org/plangate" => action.clone(),
            "actions/upload-artifact" => sandbox.outside("stand-ins/upload-artifact"),
            "actions/download-artifact" => sandbox.outside("stand-ins/download-artifact"),
            _ => sandbox.outside("stand-ins/nothing"),
        };
        act.arg("--local-repository").arg(format!("{repository}@{version}={}", local.display()));
    }
    for (name, value) in [
        ("GITHUB_API_URL", github.api_url()),
        ("GITHUB_GRAPHQL_URL", github.graphql_url()),
        // The artifact library refuses any other host than GitHub's own and `*.localhost`.
        ("GITHUB_SERVER_URL", github.url.replace("127.0.0.1", "github.localhost")),
        ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
        ("GITHUB_RUN_ID", run.to_string()),
        ("ACTIONS_RESULTS_URL", github.url.clone()),
        ("ACTIONS_RUNTIME_TOKEN", runtime_token(run)),
        ("TEST_NODE_MODULES", tool("node_modules").display().to_string()),
    ] {
        act.arg("--env").arg(format!("{name}={value}"));
    }
    let key = sandbox
        .env
        .get(std::ffi::OsStr::new("PLANGATE_KEY"))
        .map_or("", |key| key.to_str().unwrap().trim());
    act.env_remove("PLANGATE_KEY").arg("-s").arg(format!("PLANGATE_KEY={key}"));
    sandbox.refuse_writes_to_the_record(!workflow.contains("contents: write"));
    let ran = Run::of(act.arg("-s").arg(format!("GITHUB_TOKEN={TOKEN}")));
    sandbox.refuse_writes_to_the_record(false);
    ran
}
