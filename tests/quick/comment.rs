//! The comment as a whole: its escaping, its memory, templates and labels.

use serde_json::{Value, json};

use crate::support::github::{Fault, GitHub};
use crate::support::job::Job;
use crate::support::plans::{self, destroy, entry, update_note};
use crate::support::{Sandbox, markdown};

#[test]
fn text_from_a_plan_never_changes_the_layout() {
    let comment_for = |text: &str| {
        let key = json!(text);
        let mut forced =
            plans::replace(&format!("rule.edge[{key}]"), json!({text: text}), json!({text: "b"}));
        forced["change"]["replace_paths"] = json!([[text]]);
        let lines = update_note("app.main", "a\nb\n", &format!("a\n{text}\n"));
        let renamed = [
            plans::delete("disk.a", json!({"v": text})),
            plans::create(&format!("disk.b[{key}]"), json!({"v": text})),
        ];
        let mut plan = plans::with([forced, lines].into_iter().chain(renamed));
        plan["resource_drift"] = plan["resource_changes"].clone();
        plan["output_changes"] = json!({"o": {"actions": ["create"], "after": text}});
        plan["checks"] = json!([{"address": {"kind": "check", "to_display": "check.c"}, "status": "fail", "problems": [{"message": text}]}]);
        let mut sandbox = Sandbox::without_engine();
        sandbox.set("GITHUB_ACTIONS", "true");
        for format in ["text", "markdown", "json", "sarif"] {
            let run = sandbox.check(&plan, format).exits(3).never_says("##[").never_says("\x1b");
            assert!(!run.all().lines().any(|line| line.trim_start().starts_with("::")));
        }
        markdown::read(&sandbox.check(&plan, "markdown").stdout)
    };
    let plain = comment_for("plain");
    for text in [
        "`",
        "\n```\n# heading\n- item",
        "````\n~~~",
        "*_a|b_*",
        "a\\|b",
        "</details><img src=x>",
        "@team #12",
        "\n::error::x ##[error]",
        "[a](http://b) \x1b[31m -->",
    ] {
        let page = comment_for(text);
        assert_eq!(
            (&page.headings, page.html.replace("<!-- -->", ""), &page.links),
            (&plain.headings, plain.html.clone(), &plain.links),
            "{text}"
        );
        assert!(
            page.rows.len() == 3
                && page.rows.iter().all(|row| row.len() == 3)
                && !page.prose.contains(['@', '#']),
            "{text}"
        );
        assert_eq!(page.rows[0][1], format!("rule.edge[{}]", json!(text)).replace("##[", "##\\["));
    }
}

#[test]
fn several_stacks_open_with_a_table_worst_first() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    for (name, case) in [("a", "no-changes"), ("b", "import-update"), ("c", "lanterns")] {
        job.add_report(name, &plans::tofu(case));
    }
    job.publish_reports().exits(3);
    let rows = markdown::read(&github.only_comment().body).rows;
    assert_eq!(
        rows[..3].iter().map(|row| row.join(" ")).collect::<Vec<_>>(),
        ["c blocked, approval needed 1 1 3", "b passed 0 1 0", "a no changes 0 0 0"]
    );
}

#[test]
fn the_comment_says_what_is_new_and_gone_since_the_last_push() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let push = |entries: &[Value]| {
        let job = Job::for_push(&sandbox, &github);
        job.publish(&plans::with(entries.to_vec()));
        (job, github.only_comment().body)
    };
    let (_, first) = push(&[destroy("db.a"), destroy("db.b"), update_note("app.main", "1", "2")]);
    assert!(!first.contains("Since the last push"));
    let first_commit = sandbox.git(&["rev-parse", "--short=7", "HEAD"]);
    push(&[entry("db.a", &["shred"], json!({}), json!({}))]);

    let entries = [destroy("db.b"), destroy("db.c"), update_note("app.main", "1", "3")];
    let (job, second) = push(&entries);
    assert!(
        second.contains("Since the last push: 1 new, 1 with different values, 1 no longer planned")
    );
    assert!(second.contains(&first_commit));
    assert!(second.contains("# new\n- db.c\n") && second.contains("# no longer planned\n- db.a\n"));
    job.publish(&plans::with(entries.clone()));
    assert_eq!(github.only_comment().body, second);
    assert!(push(&entries).1.contains("Since the last push: the same plan"));

    let many = (0..2000).map(|n| update_note(&format!("app.n{n}"), "1", "2"));
    push(&many.chain([destroy("db.a")]).collect::<Vec<_>>());
    assert!(push(&entries).1.contains("only destructive changes are compared"));
    github.state().comments[0].body =
        "<!-- plangate -->\n<!-- plangate-history damaged -->".to_owned();
    assert!(!push(&entries).1.contains("Since the last push"));
}

#[test]
fn a_provider_action_is_remembered_as_one_even_in_a_large_plan() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let push = |actions: Value| {
        let mut plan = plans::with((0..300).map(|n| update_note(&format!("app.n{n}"), "1", "2")));
        plan["action_invocations"] = actions;
        Job::for_push(&sandbox, &github).publish(&plan);
        github.only_comment().body
    };
    push(json!([{"address": "action.db.reboot"}]));
    let comment = push(json!([{"address": "action.db.wipe"}]));
    assert!(
        comment.contains("# new\n! action.db.wipe\n\n# no longer planned\n! action.db.reboot\n"),
        "{comment}"
    );
}

#[test]
fn an_error_has_its_detail_and_only_the_engines_warnings_are_folded() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let job = Job::for_push(&sandbox, &github);
    let mut report: Value = serde_json::from_str(&job.add_report(".", &plans::with([]))).unwrap();
    report["diagnostics"] =
        json!([{"severity": "error", "summary": "Broken", "detail": "in detail"}]);
    report["stacks"][0]["diagnostics"] = json!([
        {"severity": "warning", "summary": "Ours"},
        {"severity": "warning", "summary": "Theirs", "from_engine": true},
    ]);
    sandbox.write(".plangate/report.json", report.to_string());
    job.plangate("publish").exits(1).says("Broken");
    let comment = github.only_comment().body;
    for part in [
        "> Broken\n\n```text\nin detail\n```\n\n",
        "> [!WARNING]\n> Ours\n",
        "1 engine warning</summary>\n\nTheirs\n\n</details>",
    ] {
        assert!(comment.contains(part), "{part} in {comment}");
    }
}

#[test]
fn a_template_replaces_or_extends_ours() {
    let mut sandbox = Sandbox::without_engine();
    sandbox.set("HIDDEN", "FAKE_ENV");
    sandbox.configure("comment:\n  template: plan.md.tera");
    let with = |template: &str| {
        sandbox.write("plan.md.tera", template);
        sandbox.check(&plans::tofu("sensitive"), "markdown").never_says("FAKE_")
    };
    let own = with("\u{feff}{{ verdict }}: {% for stack in stacks %}{{ stack.counts.destroy }}{% endfor %}\r\n").exits(3);
    assert_eq!(own.stdout, "<!-- plangate -->\nneeds-approval: 3\n");
    with("{% extends \"plangate/comment.md\" %}{% block footer %}\nSee the runbook.{% endblock %}")
        .exits(3)
        .says("| resource |")
        .says("See the runbook.");
    with("{{ __tera_context }}").exits(3).says("(sensitive)");
    for broken in [
        "{% if %}",
        "{{ nosuch }}",
        "{{ get_env(name=\"HIDDEN\") }}",
        "{{ headline | nosuch }}",
        "{% include \".plangate.yml\" %}",
    ] {
        let run = with(&format!("fine\nfine\n{broken}")).exits(1).says("plan.md.tera");
        assert!(run.stderr.contains("line 3"), "{}", run.stderr);
    }
    with("{% for n in range(end=99999) %}long{% endfor %}")
        .exits(1)
        .says("even with every detail left out");

    std::fs::remove_file(sandbox.repo.join("plan.md.tera")).unwrap();
    std::os::unix::fs::symlink(
        sandbox.write(sandbox.outside("secret.tera"), "FAKE_FILE"),
        sandbox.repo.join("plan.md.tera"),
    )
    .unwrap();
    sandbox
        .check(&plans::tofu("lanterns"), "markdown")
        .exits(1)
        .says("inside the repository")
        .never_says("FAKE_");
}

#[test]
fn the_manual_names_every_template_variable() {
    let sandbox = Sandbox::without_engine();
    sandbox.configure("comment: {template: t.tera}\npolicy: {rules: [{id: a, effect: warn}]}");
    let lists = [
        "__tera_context",
        "stacks[0]",
        "stacks[0].destructive[0]",
        "stacks[0].folds[0]",
        "stacks[0].findings[0]",
    ];
    sandbox.write(
        "t.tera",
        lists
            .map(|list| format!("{{% for name, value in {list} %}}{{{{ name }}}}\n{{% endfor %}}"))
            .concat(),
    );
    let manual = std::fs::read_to_string(crate::support::project("docs/comment.md")).unwrap();
    let names =
        sandbox.check(&plans::tofu("lanterns"), "markdown").exits(3).says("holds_data").stdout;
    for name in names.lines().skip(1) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn labels_follow_the_result_when_asked_for() {
    let (sandbox, github) = (Sandbox::without_engine(), GitHub::start());
    let labels_for = |case: &str, code: i32| {
        let run = Job::for_push(&sandbox, &github).publish(&plans::tofu(case)).exits(code);
        (run, github.state().pulls[&1].labels.clone())
    };
    assert!(labels_for("lanterns", 3).1.is_empty());
    sandbox.configure("comment: {labels: true}");
    github.state().pulls.get_mut(&1).unwrap().labels =
        vec!["bug".to_owned(), "plangate: no changes".to_owned()];
    for (case, code, label) in [
        ("lanterns", 3, "destroys"),
        ("ephemeral", 0, "changes"),
        ("errored", 1, "error"),
        ("no-changes", 0, "no changes"),
    ] {
        assert_eq!(labels_for(case, code).1, ["bug", &format!("plangate: {label}")]);
    }
    github.fail("POST", "/labels", 1, Fault::Status(403));
    labels_for("ephemeral", 1).0.says("/labels");
    assert_eq!(github.states(), ["error"]);
}
