//! The manual and the help say what the program does: their examples run, and nothing is missing.

use crate::support::github::WORKFLOW;
use crate::support::manual::{assert_valid_config, found, pages, read, yaml_examples};
use crate::support::{PLANGATE, Run, Sandbox};

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.plangate("--help").exits(0).stdout;
    let mut names = found(r"(?m)^  ([a-z]+)  ", &help);
    names.retain(|name| name != "help");
    assert!(names.len() >= 12, "{help}");
    names
}

#[test]
fn each_command_has_an_example_and_each_flag_is_in_the_manual() {
    let (sandbox, manual) = (Sandbox::without_engine(), read("docs/commands.md"));
    for name in commands(&sandbox) {
        let help = sandbox.plangate(&format!("{name} --help")).exits(0).stdout;
        let (options, example) = help.split_once("Example:").unwrap();
        let arguments = &found(&format!("plangate ({name}[^|;>)]*)"), example)[0];
        // An unknown flag is an error even before `--help`.
        sandbox.plangate(&format!("{} --help", arguments.split(" -- ").next().unwrap())).exits(0);
        for word in found(r"(?m)^ +(--[a-z-]+)", options).into_iter().chain([format!("`{name}")]) {
            assert!(manual.contains(&word), "docs/commands.md lacks {word}");
        }
    }
}

#[test]
fn each_input_and_output_of_the_action_is_in_the_manual() {
    let (action, manual) = (read("action.yml"), read("docs/github.md"));
    let names = found(r"(?m)^  ([a-z-]+):\n    description", &action);
    assert!(names.len() > 30);
    names.iter().for_each(|name| assert!(manual.contains(&format!("`{name}`")), "{name}"));
}

#[test]
fn each_link_leads_somewhere() {
    let anchor = |heading: &String| {
        heading.to_lowercase().replace(' ', "-").replace(['`', ',', ':', '\''], "")
    };
    for (page, text) in pages() {
        for link in found(r"\]\(([^):]+)\)", &text) {
            let (file, wanted) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let headings = || found(r"(?m)^#+ (.*)", &std::fs::read_to_string(&target).unwrap());
            assert!(
                target.exists()
                    && (wanted.is_empty() || headings().iter().any(|one| anchor(one) == wanted)),
                "{}: {link}",
                page.display()
            );
        }
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::without_engine();
    for (typed, completed) in
        [("pla", "plan"), ("init --so", "--solo"), ("check --format sa", "sarif")]
    {
        let script = format!(
            "source <({PLANGATE} completions bash); COMP_WORDS=(plangate {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _plangate plangate ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo \"${{COMPREPLY[@]}}\""
        );
        assert_eq!(Run::of(sandbox.command("bash").args(["-c", &script])).stdout.trim(), completed);
    }
    for shell in ["zsh", "fish", "powershell"] {
        sandbox.plangate(&format!("completions {shell}")).exits(0).says("changed-since");
    }
}

/// `scenarios/manual.rs` checks the examples that need conftest.
#[test]
fn each_yaml_example_is_a_valid_configuration_or_the_workflow_that_init_writes() {
    let sandbox = Sandbox::without_engine();
    sandbox.plangate("init").exits(0);
    let (workflows, configs): (Vec<_>, Vec<_>) =
        yaml_examples().into_iter().partition(|example| example.contains("uses:"));
    assert_eq!(workflows, [sandbox.read(WORKFLOW)]);
    assert!(configs.len() > 10);
    for config in configs.iter().filter(|config| !config.contains("conftest")) {
        assert_valid_config(&sandbox, config);
    }
}
