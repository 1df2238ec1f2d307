//! A server process that ends with its test.

use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use super::wait_until;

pub struct Server {
    process: Child,
    log: PathBuf,
}

impl Server {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = std::fs::File::create(&log).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file);
        Self { process: command.spawn().unwrap(), log }
    }

    /// Waits until the server prints `text`, and returns the rest of that line.
    pub fn line_after(&mut self, text: &str) -> String {
        let mut found = None;
        wait_until(&format!("a server prints {text:?}"), || {
            let log = std::fs::read_to_string(&self.log).unwrap();
            assert!(self.process.try_wait().unwrap().is_none(), "the server has ended:\n{log}");
            let line = log.split_once(text).and_then(|(_, rest)| rest.split_once('\n'));
            found = line.map(|(line, _)| line.trim().to_owned());
            found.is_some()
        });
        found.unwrap()
    }
}

impl Drop for Server {
    /// PostgreSQL frees its shared memory only if it is interrupted and not killed. Python ignores an
    /// interrupt if the tests run as a shell's background job.
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            for signal in [Signal::INT, Signal::TERM] {
                let _ = kill_process(Pid::from_child(&self.process), signal);
            }
            let _ = self.process.wait();
        }
    }
}
