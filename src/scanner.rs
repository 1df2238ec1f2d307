//! Runs one of the team's checks as a process. What it returns may quote secrets.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::checks::{Check, Output, PLAN};
use crate::files;
use crate::plan::ScannerInput;
use crate::report::prose::code;

const MAX_OUTPUT: u64 = 64 * files::MIB;

/// plangate's token and key, the job's other tokens, and the files through which a step changes its job.
const WITHHELD: [&str; 9] = [
    "PLANGATE_",
    "ACTIONS_",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

/// Ends whatever a check has started, also when it is given up.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::KILL);
        }
    }
}

/// The command runs in a directory of its own, so that it reads no ignore file and no script from the
/// code under review.
pub async fn run(check: &Check, plan: &str) -> Result<Output> {
    let scratch = files::private_scratch()?;
    let mut command = command_in(scratch.path(), check, plan)?;
    let mut child = command.spawn().with_context(|| {
        let advice = match check.files.contains_key(check.run[0].trim_start_matches("./")) {
            true => "Its first line must name an installed interpreter, as in `#!/bin/sh`",
            false => "Install it in a step before plangate's",
        };
        format!("{} cannot be started. {advice}", code(&check.run[0]))
    })?;
    let _group = ProcessGroup(child.id());
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let ended =
        async { tokio::try_join!(drain(stdout), drain(stderr), async { Ok(child.wait().await?) }) };
    let (stdout, stderr, status) =
        tokio::time::timeout(check.timeout, ended).await.map_err(|_| {
            anyhow!(
                "it did not end within its `timeout` of {} s. Raise that if it needs longer",
                check.timeout.as_secs()
            )
        })??;
    let result = match &check.output {
        Some(name) if status.code().is_some_and(|code| code <= 1) => {
            let file = scratch.path().join(name);
            ensure!(file.is_file(), "it did not write {}{}", code(name), last_words(&stderr));
            files::read(&file, MAX_OUTPUT)?
        }
        _ => stdout,
    };
    let output = Output::read(&files::decode_lossy(&result), status.code());
    output.map_err(|error| anyhow!("{error:#}{}", last_words(&stderr)))
}

fn command_in(dir: &Path, check: &Check, plan: &str) -> Result<Command> {
    for (path, text) in &check.files {
        // The system cannot start a script with Windows line endings.
        let text = if text.starts_with("#!") { &text.replace("\r\n", "\n") } else { text };
        files::write_inside(dir, path, text.as_bytes())?;
        #[cfg(unix)]
        std::fs::set_permissions(
            dir.join(path),
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )?;
    }
    let plan_file = dir.join(ScannerInput::FILE);
    files::write_private(&plan_file, plan.as_bytes())?;
    let (program, arguments) = check.run.split_first().context("its `run` is empty")?;
    let mut command =
        Command::new(if program.contains('/') { dir.join(program) } else { program.into() });
    command.args(arguments.iter().map(|word| word.replace(PLAN, &plan_file.to_string_lossy())));
    command.current_dir(dir).stdin(std::fs::File::open(&plan_file)?).kill_on_drop(true);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    // A workflow may have given the token or the key to the job under another name too.
    let secrets = ["PLANGATE_TOKEN", "PLANGATE_KEY", "GITHUB_TOKEN"].map(std::env::var_os);
    for (name, value) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        let is_copy = !value.is_empty() && secrets.iter().flatten().any(|secret| *secret == value);
        if is_copy || WITHHELD.iter().any(|start| upper.starts_with(start)) {
            command.env_remove(name);
        }
    }
    #[cfg(unix)]
    command.process_group(0);
    Ok(command)
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.context("its output cannot be read")?.take(MAX_OUTPUT + 1).read_to_end(&mut bytes).await?;
    ensure!(
        bytes.len() as u64 <= MAX_OUTPUT,
        "it printed more than the limit of {} MiB",
        MAX_OUTPUT >> 20
    );
    Ok(bytes)
}

/// The text is not cut here, since half a secret could not be recognised.
fn last_words(stderr: &[u8]) -> String {
    match String::from_utf8_lossy(stderr).trim() {
        "" => String::new(),
        text => format!(". It said: {text}"),
    }
}
