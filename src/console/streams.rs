//! Standard output and standard error. Nothing printed here can act as a workflow command, except
//! through `workflow_command`.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use crate::render::escape::{visible, without_workflow_commands};

/// One line of progress or diagnostics. A closed stderr must not stop a running engine.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", without_workflow_commands(&visible(line)));
}

/// The runner reads both streams, and stdout may be redirected to a file.
pub fn workflow_command(line: &str) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}

pub fn is_on_runner() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some()
}

/// The command's result.
pub fn result(text: &str) -> io::Result<()> {
    let text = if is_on_runner() { without_workflow_commands(text) } else { Cow::Borrowed(text) };
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

pub fn result_is_on_screen() -> bool {
    io::stdout().is_terminal()
}
