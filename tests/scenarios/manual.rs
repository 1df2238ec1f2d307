//! The manual's claims that need a tool: conftest for Rego, and Python for a terminal.

use crate::support::manual::{assert_valid_config, yaml_examples};
use crate::support::{PLANGATE, Run, Sandbox, plans};

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    let mut sandbox = Sandbox::without_engine();
    sandbox.set("TERM", "xterm");
    let check = format!("check {}", plans::of("lanterns")[0].display());
    for arguments in [&check, "--help"] {
        let on_terminal = |no_color: &str| {
            let mut python = sandbox.command("python3");
            python
                .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", PLANGATE])
                .args(arguments.split(' '));
            Run::of(python.env("NO_COLOR", no_color)).says("plangate")
        };
        on_terminal("").says("\x1b[");
        on_terminal("1").never_says("\x1b");
        sandbox.plangate(arguments).never_says("\x1b");
    }
}

#[test]
fn each_yaml_example_with_conftest_is_a_valid_configuration() {
    let sandbox = Sandbox::without_engine();
    sandbox.install("bin/conftest");
    for config in yaml_examples().iter().filter(|example| example.contains("conftest")) {
        assert_valid_config(&sandbox, config);
    }
}
