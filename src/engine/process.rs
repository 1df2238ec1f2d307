//! Runs one engine process to its end.
//!
//! A killed engine, a second signal or a closed pipe can each strand the state lock and lose state.
//! So both pipes are drained, and a cancellation is passed on as exactly one interrupt.

use std::cell::Cell;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Cancel, detached};
use crate::plan::MAX_BYTES;

/// With these, code under review could write the job's outputs, environment and artifacts.
const RUNNER_CHANNELS: [&str; 6] = [
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "ACTIONS_RUNTIME_TOKEN",
];

/// How long a process that the engine left behind may keep its pipes open.
const LINGER: Duration = Duration::from_secs(5);

const SUBCOMMANDS: &str =
    "apply init list output plan providers pull render run schema show state version workspace";

const CANCELLED: &str = "the run was cancelled; the engine has stopped cleanly. Run it again";

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let ours = std::env::vars_os().map(|(name, _)| name);
    for name in ours.filter(|name| name.to_string_lossy().to_uppercase().starts_with("PLANGATE_")) {
        command.env_remove(name);
    }
    for name in
        RUNNER_CHANNELS.into_iter().chain(["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_show"])
    {
        command.env_remove(name);
    }
    // Debug logs contain secrets, and on standard error they could be mistaken for the cause of a
    // failure.
    if std::env::var_os("TF_LOG_PATH").is_none_or(|path| path.is_empty()) {
        for name in ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER"] {
            command.env_remove(name);
        }
    }
    command.envs([("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0"), ("GIT_TERMINAL_PROMPT", "0")]);
    if std::env::var_os("SSH_ASKPASS").is_none() {
        // ssh, fetching a module, would ask on the terminal.
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    }
    // In its own process group, the engine gets a Ctrl-C only when plangate passes it on.
    #[cfg(unix)]
    command.process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// The process may die with plangate.
    Attached,
    /// The process runs to its end even if plangate is killed.
    Detached,
}

/// `keep` sees each line of stdout as it comes, and says whether [`Output`] should hold it.
pub async fn run(
    command: Command,
    cancel: &Cancel,
    keep: impl FnMut(&[u8]) -> bool,
) -> Result<Output> {
    run_as(Lifetime::Attached, command, cancel, keep).await
}

pub async fn run_as(
    lifetime: Lifetime,
    mut command: Command,
    cancel: &Cancel,
    keep: impl FnMut(&[u8]) -> bool,
) -> Result<Output> {
    ensure!(!cancel.is_requested(), CANCELLED);
    let program = Path::new(command.as_std().get_program()).display().to_string();
    tracing::debug!(dir = ?command.as_std().get_current_dir(), "running {program} {}", loggable_arguments(&command));
    let files =
        (lifetime == Lifetime::Detached).then(|| detached::redirect(&mut command)).transpose()?;
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = if let Some([out_file, err_file]) = files {
        let [out, err] = [(); 2].map(|()| tokio::io::duplex(1 << 16));
        let has_ended = Cell::new(false);
        let ended = async {
            let status = wait(&mut child, cancel).await;
            has_ended.set(true);
            status
        };
        tokio::join!(
            ended,
            out_file.follow(out.0, &has_ended),
            err_file.follow(err.0, &has_ended),
            drain(Some(out.1), &mut stdout, keep),
            drain(Some(err.1), &mut stderr, |_| true),
        )
        .0
    } else {
        let (out, err) = (child.stdout.take(), child.stderr.take());
        let drained = async {
            tokio::join!(drain(out, &mut stdout, keep), drain(err, &mut stderr, |_| true))
        };
        let ended = wait(&mut child, cancel);
        tokio::pin!(drained, ended);
        tokio::select! {
            _ = &mut drained => ended.await,
            status = &mut ended => {
                let _ = tokio::time::timeout(LINGER, drained).await;
                status
            }
        }
    };
    // An engine that a signal has killed did not stop cleanly, whether or not the run was cancelled.
    let was_killed = status.as_ref().is_ok_and(|status| status.code().is_none());
    ensure!(!cancel.is_requested() || (was_killed && lifetime == Lifetime::Detached), CANCELLED);
    ensure!(
        stdout.len() as u64 <= MAX_BYTES,
        "{program} printed more than the limit of {} MiB",
        MAX_BYTES >> 20
    );
    let status = status.with_context(|| format!("lost track of {program}"))?;
    tracing::debug!("{program} ended with {status}");
    Ok(Output { status, stdout, stderr })
}

/// Only subcommands and the names of flags are logged, since any value may be a secret.
fn loggable_arguments(command: &Command) -> String {
    let is_flag = |word: &str| {
        word.starts_with('-') && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    };
    let loggable = |word: &str| match word.split_once('=') {
        Some((flag, "true" | "false")) if is_flag(flag) => word.to_owned(),
        Some((flag, _)) if is_flag(flag) => format!("{flag}=…"),
        None if is_flag(word) || SUBCOMMANDS.split(' ').any(|known| known == word) => {
            word.to_owned()
        }
        _ => "…".to_owned(),
    };
    let words = command.as_std().get_args().map(|word| loggable(&word.to_string_lossy()));
    words.collect::<Vec<_>>().join(" ")
}

async fn drain(
    pipe: Option<impl AsyncRead + Unpin>,
    kept: &mut Vec<u8>,
    mut keep: impl FnMut(&[u8]) -> bool,
) {
    let Some(pipe) = pipe else { return };
    let mut pipe = BufReader::with_capacity(1 << 16, pipe);
    while kept.len() as u64 <= MAX_BYTES {
        let start = kept.len();
        match (&mut pipe).take(MAX_BYTES + 1).read_until(b'\n', kept).await {
            Ok(0) | Err(_) => return,
            Ok(_) if keep(&kept[start..]) => {}
            Ok(_) => kept.truncate(start),
        }
    }
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

async fn wait(child: &mut Child, cancel: &Cancel) -> std::io::Result<ExitStatus> {
    tokio::select! {
        status = child.wait() => return status,
        () = cancel.requested() => {}
    }
    // On Windows the console has already sent the engine its Ctrl-C.
    #[cfg(unix)]
    if let Some(pid) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::INT);
    }
    child.wait().await
}
