//! `--verbose`: plangate's own `tracing` events, on standard error.

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::streams::note;

/// The events of libraries are left out, since an HTTP client's could show a token.
pub fn log_verbosely() {
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let lines =
        fmt::layer().with_writer(|| Notes).with_target(false).with_timer(fmt::time::uptime());
    tracing_subscriber::registry().with(only_ours).with(lines).init();
}

/// Each event is one write. As a note, it cannot act as a workflow command.
struct Notes;

impl io::Write for Notes {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        note(String::from_utf8_lossy(event).trim());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
