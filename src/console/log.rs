//! Progress by stack. Stacks that run at once keep their lines together.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::streams::{is_on_runner, note, workflow_command};
use crate::render::escape::{visible, without_workflow_commands};

/// The progress of a run over several stacks.
pub struct Board {
    total: usize,
    finished: RefCell<usize>,
    /// Set only on a terminal.
    bars: Option<MultiProgress>,
}

/// One stack's progress.
pub struct Log {
    stack: String,
    sink: Sink,
}

enum Sink {
    AtOnce,
    Held(RefCell<Vec<String>>),
    Bar(ProgressBar),
}

impl Board {
    pub fn new(total: usize) -> Self {
        let is_live = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { total, finished: RefCell::new(0), bars: is_live.then(MultiProgress::new) }
    }

    pub fn start(&self, stack: &str) -> Log {
        let sink = match &self.bars {
            Some(bars) => {
                let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}");
                let bar = bars.add(
                    ProgressBar::new_spinner()
                        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())),
                );
                bar.enable_steady_tick(Duration::from_millis(120));
                Sink::Bar(bar)
            }
            // A stack that hangs would otherwise not show at all.
            None => {
                note(&format!("started {stack}"));
                Sink::Held(RefCell::default())
            }
        };
        Log { stack: stack.to_owned(), sink }
    }

    pub fn finish(&self, log: Log, result: &str) {
        *self.finished.borrow_mut() += 1;
        let title = format!("[{}/{}] {}: {result}", self.finished.borrow(), self.total, log.stack);
        match log.sink {
            Sink::AtOnce => note(&title),
            Sink::Bar(bar) => {
                bar.finish_and_clear();
                self.bars.iter().for_each(|bars| bars.suspend(|| note(&title)));
            }
            Sink::Held(lines) if is_on_runner() => {
                let title = without_workflow_commands(&visible(&title)).replace('%', "%25");
                workflow_command(&format!("::group::{title}"));
                lines.borrow().iter().for_each(|line| note(line));
                workflow_command("::endgroup::");
            }
            Sink::Held(lines) => lines.borrow().iter().chain([&title]).for_each(|line| note(line)),
        }
    }
}

impl Log {
    /// A log that prints each line immediately, for a stack that runs alone.
    pub fn at_once(stack: &str) -> Self {
        Self { stack: stack.to_owned(), sink: Sink::AtOnce }
    }

    pub fn say(&self, text: &str) {
        let line = format!("{}: {text}", self.stack);
        match &self.sink {
            Sink::AtOnce => note(&line),
            Sink::Held(lines) => lines.borrow_mut().push(line),
            Sink::Bar(bar) => bar.set_message(visible(&line).into_owned()),
        }
    }
}
