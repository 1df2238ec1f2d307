//! Lets an apply outlive plangate. An engine that writes to a pipe dies with the pipe's reader, and
//! leaves the state locked and incomplete. So an apply writes to files, and plangate follows them.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::process::Command;

const BETWEEN_READS: Duration = Duration::from_millis(20);

/// The reading end of a file that has no name, since the engine's output has secrets.
pub struct OutputFile(File);

/// Sends the command's standard output and standard error to files, and returns those.
pub fn redirect(command: &mut Command) -> Result<[OutputFile; 2]> {
    let create = || {
        let file = tempfile::NamedTempFile::new()?;
        std::io::Result::Ok((OutputFile(file.reopen()?), file.into_file()))
    };
    let files = create().and_then(|stdout| Ok((stdout, create()?)));
    let (stdout, stderr) = files.context("cannot create a temporary file; check TMPDIR")?;
    command.stdout(stdout.1).stderr(stderr.1);
    // The engine holds this lock through its standard input, for exactly as long as it runs.
    if let Some(path) = lock_path() {
        let lock = File::create(&path).and_then(|_| File::open(&path));
        let lock = lock.and_then(|lock| lock.lock_shared().map(|()| lock));
        command.stdin(lock.with_context(|| format!("cannot lock {}", path.display()))?);
    }
    Ok([stdout.0, stderr.0])
}

fn lock_path() -> Option<PathBuf> {
    let dir = std::env::var_os("RUNNER_TEMP").filter(|dir| !dir.is_empty())?;
    Some(PathBuf::from(dir).join("plangate-engine.lock"))
}

/// Waits for an apply whose plangate was killed. A runner kills what is left when its job ends.
pub fn wait_for_orphans() -> Result<()> {
    let Some(path) = lock_path().filter(|path| path.exists()) else { return Ok(()) };
    let waited = File::open(&path).and_then(|lock| lock.lock());
    waited.with_context(|| format!("cannot wait for the engine through {}", path.display()))
}

impl OutputFile {
    /// Copies what the engine writes into `pipe`, until the engine has ended and all is copied.
    pub async fn follow(mut self, mut pipe: DuplexStream, has_ended: &Cell<bool>) {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let is_complete = has_ended.get();
            match self.0.read(&mut buffer) {
                Ok(0) if !is_complete => tokio::time::sleep(BETWEEN_READS).await,
                Ok(count) if count > 0 && pipe.write_all(&buffer[..count]).await.is_ok() => {}
                Ok(_) | Err(_) => return,
            }
        }
    }
}
