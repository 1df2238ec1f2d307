//! Rules, conditions, limits and waivers, and the manual's recipes.

use serde_json::{Value, json};

use crate::support::plans::{self, destroy, entry};
use crate::support::{Run, Sandbox, fields, markdown, project};

fn judged(config: &str, plan: &Value, format: &str) -> Run {
    let sandbox = Sandbox::without_engine();
    sandbox.configure(config);
    sandbox.check(plan, format)
}

/// "rule effect" for each finding.
fn findings(config: &str, plan: &Value) -> Vec<String> {
    fields(&judged(config, plan, "json").stack()["findings"], &["rule", "effect"])
}

fn rule(fields: &str) -> String {
    format!("policy:\n  rules:\n    - {{id: r, {fields}}}")
}

fn moved(from: &str, mut entry: Value) -> Value {
    entry["previous_address"] = from.into();
    entry
}

#[test]
fn the_strictest_rule_wins_and_allow_lifts_only_the_default() {
    let plan = plans::with([destroy("db.main")]);
    for (effects, code) in
        [("allow", 0), ("warn", 3), ("allow warn", 0), ("allow approve", 3), ("deny allow", 3)]
    {
        let rules: Vec<_> = effects
            .split(' ')
            .map(|effect| format!("{{id: {effect}-it, effect: {effect}}}"))
            .collect();
        let verdict = judged(&format!("policy: {{rules: [{}]}}", rules.join(", ")), &plan, "json")
            .exits(code)
            .json()["verdict"]
            .take();
        assert_eq!(verdict == "denied", effects.contains("deny"));
    }
    assert_eq!(findings("policy: {defaults: {destroy: deny}}", &plan), ["destroy deny"]);
    assert_eq!(findings("policy: {defaults: {replace: allow}}", &plan), ["destroy approve"]);
}

#[test]
fn every_given_selector_must_match() {
    let mut removed = destroy("aws_db_instance.main[0]");
    removed["action_reason"] = json!("delete_because_count_index");
    let plan = plans::with([removed]);
    for (selectors, matches) in [
        (
            "actions: [destroy], types: ['aws_db_*'], stacks: ['.'], reasons: [index-out-of-range]",
            true,
        ),
        ("actions: [replace], types: ['aws_db_*']", false),
        ("types: [aws_db]", false),
        ("stacks: ['envs/*']", false),
        ("reasons: [removed-from-code]", false),
        ("addresses: ['*.main[0]']", true),
        ("addresses: [aws_db_instance.main]", true),
        ("addresses: ['*.main[01]']", false),
    ] {
        assert_eq!(
            findings(&rule(&format!("effect: deny, {selectors}")), &plan)
                .contains(&"r deny".to_owned()),
            matches,
            "{selectors}"
        );
    }
    let action: Value =
        serde_json::from_slice(&std::fs::read(&plans::of("action-invoke")[0]).unwrap()).unwrap();
    assert_eq!(
        findings(&rule("effect: allow, actions: [invoke], types: [local_command]"), &action),
        ["r allow"]
    );
    assert_eq!(
        findings(&rule("effect: warn, actions: [import]"), &plans::tofu("import-update")),
        ["r warn"]
    );
}

#[test]
fn a_moved_block_neither_escapes_a_rule_nor_earns_an_allowance() {
    let plan = plans::with([moved("db.main", destroy("db.scratch"))]);
    assert_eq!(
        findings(&rule("effect: deny, addresses: [db.main]"), &plan),
        ["r deny", "destroy approve"]
    );
    assert_eq!(
        findings(&rule("effect: allow, addresses: [db.scratch]"), &plan),
        ["destroy approve"]
    );
    let retyped = plans::with([moved("module.db[0].old.main", destroy("new.main"))]);
    for selector in [
        "types: [old]",
        "addresses: [module.db]",
        "addresses: ['module.db[0]']",
        "when: type == 'old'",
    ] {
        assert_eq!(
            findings(&rule(&format!("effect: deny, {selector}")), &retyped),
            ["r deny", "destroy approve"],
            "{selector}"
        );
    }
    let only_moves =
        plans::with([moved("db.main", entry("db.scratch", &["no-op"], json!({}), json!({})))]);
    assert_eq!(
        findings(&rule("effect: deny, actions: [destroy], addresses: [db.main]"), &only_moves),
        ["moved-away warn"]
    );
}

#[test]
fn conditions_see_both_sides_and_fail_closed() {
    let before = json!({"size": 5, "ratio": 0.5, "password": "FAKE_OLD", "tags": {"Name": "a"}, "key": null, "rules": [{"port": 22}]});
    let after = json!({"size": 20, "ratio": 1.5, "password": "FAKE_NEW", "tags": {"Name": "b"}, "key": null, "rules": [{"port": 22}]});
    let mut update = plans::update("db.main", before, after);
    update["change"]["after_unknown"] = json!({"acl": true, "rules": [{"id": true}]});
    update["change"]["after_sensitive"] = json!({"password": true});
    let plan = plans::with([update]);
    let outcome = |when: &str| {
        let stack = judged(&rule(&format!("effect: deny, when: {when:?}")), &plan, "json")
            .never_says("FAKE_")
            .stack();
        stack["findings"][0]["message"]
            .as_str()
            .unwrap_or_else(
                || if stack["verdict"] == "pass" { "no match" } else { panic!("{when}") },
            )
            .to_owned()
    };
    for when in [
        "after.size == 20 && after.size > before.size + 1 && after.ratio > 1 && after.size - 30 < 0",
        "type == 'db' && address == 'db.main' && action == 'update' && stack == '.'",
        "'tags.Name' in changed && 'tags' in changed && !('key' in changed) && 'acl' in unknown",
        "after.password != before.password && after['password'].lowerAscii().endsWith('new')",
        "!has(after.key) && !has(after.key.id) && !has(after.nosuch.id) && has(after.tags.Name)",
        "after != null && after.rules.exists(rule, rule.port == 22)",
        "'acl.owner' in changed && address.matches('^db[.]') && after.size in [1, 20] && after.key != 'x'",
        "after.?nosuch.orValue(1) == 1",
    ] {
        assert_eq!(outcome(when), "the plan would update it", "{when}");
    }
    for when in [
        "after.size == 21",
        "action == 'create' && after.acl == 'x'",
        "!('acl' in unknown) && after.acl == 'x'",
    ] {
        assert_eq!(outcome(when), "no match", "{when}");
    }
    for (when, why) in [
        ("after.acl == 'public'", "known only after apply"),
        ("has(after.acl) && after.acl == 'public'", "known only after apply"),
        ("!has(after.acl)", "known only after apply"),
        ("after.?acl.?id.orValue('') == 'x'", "known only after apply"),
        ("after['acl'] in ['a']", "known only after apply"),
        ("after.rules.exists(rule, rule.id == 'x')", "known only after apply"),
        ("{'port': 22, 'id': 'x'} in after.rules", "known only after apply"),
        ("after.nosuch == 1", "missing"),
        ("before.tags[after.password] == 1", "missing"),
        ("after.size == '20'", "has the wrong type"),
        ("after.size != '20'", "has the wrong type"),
        ("after.size in ['20']", "has the wrong type"),
        ("after.password > 1", "has the wrong type"),
        ("after.password", "not true or false"),
    ] {
        assert!(outcome(when).contains(why), "{when}: {}", outcome(when));
    }
    assert_eq!(
        findings(&rule("effect: allow, when: after.x == 1"), &plans::with([destroy("db.main")])),
        ["r warn", "destroy approve"]
    );
}

#[test]
fn a_waiver_shows_until_it_expires_and_then_says_so() {
    let config = |expires: &str| {
        let waivers = ["r", "destroy"].map(|rule| {
            format!("{{rule: {rule}, address: db.old, reason: migrated, expires: {expires}}}")
        });
        format!("{}\n  waivers: [{}]", rule("effect: deny, message: Keep it."), waivers.join(", "))
    };
    let today = jiff::Timestamp::now().to_string()[..10].to_owned();
    let old = plans::with([destroy("db.old")]);
    let rows =
        markdown::read(&judged(&config("2999-01-31"), &old, "markdown").exits(0).stdout).rows;
    assert_eq!(rows[1], ["waived", "r", "db.old: Keep it. (Waived until 2999-01-31: migrated)"]);
    judged(&config(&today), &old, "text").exits(0);
    judged(&config("2999-01-31"), &plans::with([destroy("db.old"), destroy("db.new")]), "text")
        .exits(3)
        .says("denied [r]: `db.new`");
    judged(&config("2020-01-31"), &old, "markdown")
        .exits(3)
        .says("denied")
        .says("Its waiver expired on 2020-01-31.");
}

#[test]
fn a_waiver_that_lacks_the_instance_key_is_told_how_to_cover_it() {
    let plan = plans::with([destroy("db.main[0]")]);
    let config = |address: &str| {
        format!(
            "policy: {{waivers: [{{rule: destroy, address: '{address}', reason: r, expires: 2999-01-31}}]}}"
        )
    };
    judged(&config("db.main"), &plan, "text").exits(3).says(
        "The waiver of `destroy` for `db.main` does not cover `db.main[0]`. Write the address with its keys, or with `[*]` for every instance.",
    );
    for advised in ["db.main[0]", "db.main[*]"] {
        assert_eq!(
            judged(&config(advised), &plan, "json").exits(0).stack()["diagnostics"],
            json!([])
        );
    }
}

#[test]
fn only_a_waiver_that_names_the_stack_is_told_that_it_matches_nothing() {
    let mut plan = plans::with([entry("db.main[0]", &["no-op"], json!({}), json!({}))]);
    let warnings = |fields: &str, plan: &Value| {
        let config = format!(
            "stacks: [{{name: prod, dir: .}}]\npolicy: {{waivers: [{{{fields}, reason: r, expires: 2999-01-31}}]}}"
        );
        judged(&config, plan, "json").exits(0).stack()["diagnostics"].take()
    };
    let mistaken = "rule: destroy, stacks: [prod], address: db.main";
    assert_eq!(
        warnings(mistaken, &plan),
        json!([{
            "severity": "warning",
            "summary": "The waiver of `destroy` for `db.main` names this stack, and matches none of its resources. Correct it or remove it.",
        }])
    );
    for fields in [
        "rule: destroy, stacks: [prod], address: 'db.main[0]'",
        "rule: destroy, stacks: ['pro*'], address: db.main",
        "rule: destroy, address: db.main",
        "rule: invoke, stacks: [prod], address: action.db.reboot",
    ] {
        assert_eq!(warnings(fields, &plan), json!([]), "{fields}");
    }
    plan["complete"] = false.into();
    assert_eq!(warnings(mistaken, &plan), json!([]));
}

#[test]
fn a_fault_in_the_policy_names_its_line_before_any_engine_starts() {
    let sandbox = Sandbox::without_engine();
    sandbox.write("main.tf", "");
    let first = "policy:\n  rules:\n    - {id: a, effect: deny}\n";
    let deep = format!(
        "    - {{id: b, effect: deny, when: '{}true{}'}}",
        "(".repeat(200),
        ")".repeat(200)
    );
    for (rest, problem) in [
        (
            "    - {id: b, efect: deny}",
            "line 4, column 15: unknown key `efect`. Did you mean `effect`?",
        ),
        (
            "    - {id: b, effect: deny, actions: [destory]}",
            "unknown value `destory`. Did you mean `destroy`?",
        ),
        ("    - {id: b, effect: deny, actions: [delete]}", "Did you mean `destroy`?"),
        ("    - {id: a, effect: warn}", "duplicate id `a`, used on line 3 too"),
        ("    - {id: destroy, effect: warn}", "built-in rule"),
        ("    - {id: stale, effect: warn}", "built-in rule"),
        ("  limits: [{id: error, count: add, max: 1, effect: warn}]", "built-in rule"),
        ("    - {id: b, effect: allow, types: []}", "the list is empty"),
        ("    - {id: b, effect: allow, types: }", "the list is empty"),
        ("    - {id: b, effect: allow, when: }", "the condition of `b` is broken"),
        ("    - {id: b, effect: deny, when: 'after.a =='}", "the condition of `b` is broken"),
        (
            "    - {id: b, effect: deny, when: 'afte.a == 1'}",
            "no variable `afte`. Did you mean `after`?",
        ),
        (
            "    - {id: b, effect: deny, when: 'type.startswith(\"a\")'}",
            "Did you mean `startsWith`?",
        ),
        ("    - {id: b, effect: allow, when: !before.a && true}", "put the condition in quotes"),
        ("    - {id: b, effect: deny, when: 'action == \"delete\"'}", "Did you mean `destroy`?"),
        ("    - {id: b, effect: deny, when: 'type.matches(\"(\")'}", "not a regular expression"),
        ("    - {id: b, effect: deny, types: [db.main]}", "has a dot, which no type has"),
        ("    - {id: b, effect: deny, actions: destroy}", "takes a list"),
        ("    - {id: b, effect: deny, types: [*_db]}", "Put quotes"),
        ("  limits: [{id: b, count: add, max: many, effect: deny}]", "takes a whole number"),
        ("    - b", "check the indentation"),
        ("policy: {}", "appears twice"),
        (&deep, "is broken"),
        (
            "  waivers: [{rule: a, address: x.y, reason: y, expires: 2027-02-30}]",
            "`2027-02-30` is not a date",
        ),
        ("  waivers: [{rule: a, address: x.y, reason: y}]", "expires"),
        (
            "  waivers: [{rule: destory, address: x.y, reason: y, expires: 2027-02-03}]",
            "no rule `destory`",
        ),
        ("  limits: [{id: b, count: destroy, max: 1, effect: allow}]", "a limit cannot allow"),
        ("  conftest: [nowhere]", "has no .rego file"),
        ("approval: {count: 0}", "at least 1"),
        ("approval: {from: ['a/b/c']}", "write a user as"),
    ] {
        sandbox.configure(format!("{first}{rest}"));
        sandbox
            .plangate("plan")
            .exits(1)
            .says(".plangate.yml is not valid")
            .says("line 4, column ")
            .says(problem);
    }
}

/// The YAML under a heading of the manual.
fn recipe(heading: &str) -> String {
    let manual = std::fs::read_to_string(project("docs/policy.md")).unwrap();
    let section = manual.split_once(&format!("### {heading}\n")).unwrap().1;
    section.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}

fn verdict(config: &str, stack: &str, entries: Vec<Value>) -> Value {
    let config = format!("{config}\nstacks: [{{name: {stack}, dir: .}}]");
    judged(&config, &plans::with(entries), "json").json()["verdict"].take()
}

fn replace(address: &str) -> Value {
    plans::replace(address, json!({}), json!({}))
}

#[test]
fn the_database_recipe_denies_losing_a_database() {
    let verdict = |entry| verdict(&recipe("Protect databases"), "prod", vec![entry]);
    let protection = |before: Value, after: Value| {
        plans::update(
            "aws_db_instance.a",
            json!({"deletion_protection": before}),
            json!({"deletion_protection": after}),
        )
    };
    assert_eq!(verdict(destroy("aws_db_instance.a")), "denied");
    assert_eq!(verdict(replace("aws_rds_cluster.a")), "denied");
    assert_eq!(
        verdict(entry("aws_dynamodb_table.a", &["forget"], json!({}), Value::Null)),
        "denied"
    );
    assert_eq!(verdict(protection(json!(true), json!(false))), "needs-approval");
    assert_eq!(verdict(protection(Value::Null, json!(true))), "pass");
    assert_eq!(verdict(plans::create("aws_db_instance.a", json!({}))), "pass");
}

#[test]
fn the_replacement_recipe_allows_routine_replacements_only() {
    let verdict = |entries| verdict(&recipe("Allow routine replacements"), "prod", entries);
    assert_eq!(
        verdict(vec![replace("aws_ecs_task_definition.a"), replace("null_resource.a")]),
        "pass"
    );
    assert_eq!(verdict(vec![destroy("aws_ecs_task_definition.a")]), "needs-approval");
}

#[test]
fn the_removal_recipe_allows_deliberate_removals_in_dev_only() {
    let verdict = |stack, reason: &str| {
        let mut removed = destroy("aws_instance.a[1]");
        removed["action_reason"] = format!("delete_because_{reason}").into();
        verdict(&recipe("Let deliberate removals through in dev"), stack, vec![removed])
    };
    assert_eq!(verdict("envs/dev", "no_resource_config"), "pass");
    assert_eq!(verdict("envs/dev", "count_index"), "needs-approval");
    assert_eq!(verdict("envs/prod", "no_resource_config"), "needs-approval");
}

#[test]
fn the_mass_deletion_recipe_denies_more_than_twenty_destroys() {
    let verdict = |count| {
        verdict(
            &recipe("Cap mass deletion"),
            "prod",
            (0..count).map(|n| destroy(&format!("a.b[{n}]"))).collect(),
        )
    };
    assert_eq!([verdict(20), verdict(21)], ["needs-approval", "denied"]);
}

#[test]
fn the_committed_schema_is_current_and_takes_the_manuals_examples() {
    let printed = Sandbox::without_engine().plangate("schema").exits(0);
    let committed = std::fs::read_to_string(project("plangate.schema.json")).unwrap();
    assert!(printed.stdout == committed, "run `plangate schema > plangate.schema.json`");
    let schema = jsonschema::validator_for(&printed.json()).unwrap();
    assert!(!schema.is_valid(&json!({"policy": {"rules": [{"id": "a", "effect": "block"}]}})));
    for page in ["policy", "configuration", "secrets", "approval"] {
        let manual = std::fs::read_to_string(project(&format!("docs/{page}.md"))).unwrap();
        for example in
            manual.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0)
        {
            assert!(schema.is_valid(&serde_saphyr::from_str(example).unwrap()), "{example}");
        }
    }
}
