//! Which stacks there are and which a change affects. `stacks` runs no engine, and none is on PATH.

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::job::Job;
use crate::support::{Run, Sandbox};

fn repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::without_engine();
    for (path, text) in files {
        match text.strip_prefix("-> ") {
            Some(target) => sandbox.link(path, target),
            None => drop(sandbox.write(path, text)),
        }
    }
    sandbox.commit();
    sandbox
}

/// Each change is made, looked at and taken back in turn.
#[track_caller]
fn expect(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (change, expected) in cases {
        Run::of(sandbox.command("sh").args(["-ec", change])).exits(0);
        let run = sandbox.plangate("stacks --changed-since HEAD --format json").exits(0);
        assert_eq!(run.stack_names().join(" "), *expected, "after `{change}`: {}", run.stdout);
        sandbox.git(&["reset", "--quiet", "--hard"]);
        sandbox.git(&["clean", "--quiet", "-fd"]);
    }
}

#[test]
fn root_modules_are_told_from_the_rest_and_each_says_why() {
    let sandbox = repository(&[
        ("a/main.tf", "module \"m\" { source = \"../shared\" }"),
        ("b/main.tofu", "terraform {\n backend \"s3\" {}\n}"),
        ("c/main.tf.json", r#"{"module": {"m": {"source": "./part"}}}"#),
        ("c/part/main.tf", ""),
        ("shared/main.tf", ""),
        ("modules/unused/main.tf", ""),
        ("shared/examples/basic/main.tf", ""),
        ("tests/fixtures/main.tf", ""),
        ("examples/live/main.tf", "terraform {\n backend \"s3\" {}\n}"),
    ]);
    let listed = sandbox.plangate("stacks --format json").exits(0);
    assert_eq!(listed.stack_names(), ["a", "b", "c", "examples/live"]);
    assert_eq!(listed.json()["version"], 1);
    let [a, b] = [0, 1].map(|index| listed.json()["stacks"][index].take());
    assert_eq!(
        [&a["dir"], &a["workspace"], &a["depends_on"], &a["why"]],
        [&json!("a"), &json!("default"), &json!([]), &json!("not-called")]
    );
    assert_eq!([&b["why"], &b["engine"]], ["backend", "tofu"]);
    sandbox.plangate("stacks").says("has a backend").says("no stack calls it").says("4 stacks");
    sandbox.configure("ignore: [./a/, 'ex*']");
    assert_eq!(sandbox.plangate("stacks --format json").stack_names(), ["b", "c"]);
    sandbox.plangate("stacks --format markdown").says("| `b` | has a backend; tofu |");
}

#[test]
fn a_change_to_anything_that_a_stack_reads_selects_it_and_no_other() {
    let sandbox = repository(&[
        (
            ".plangate.yml",
            "discover: true\nstacks:\n- {dir: live/w, watch: ['extra/**']}\n- {name: s, dir: live/api, var-files: [s.tfvars, ../../common.tfvars]}\n- {name: p, dir: live/api, workspace: p, var-files: [p.tfvars]}",
        ),
        ("live/shop/main.tf", "module \"a\" { source = \"../../modules/app\" }"),
        ("live/api/main.tf", ""),
        ("live/api/s.tfvars", "cert = \"../../data/cert.pem\""),
        ("live/api/p.tfvars", ""),
        ("common.tfvars", ""),
        ("live/w/main.tf", ""),
        (
            "live/files/main.tf",
            "locals {\n a = templatefile(\"../../data/t.tftpl\", {})\n b = fileset(\"${path.module}/../../sets\", \"*.json\")\n c = file(\"${path.module}/../../envs/${var.e}.yaml\")\n d = file(\"docs/motd.md\")\n}",
        ),
        ("live/files/docs/motd.md", ""),
        ("data/t.tftpl", "${file(\"../../data/inner\")}"),
        ("data/inner", ""),
        ("data/cert.pem", ""),
        (
            "live/linked/main.tf",
            "module \"z\" { source = \"./mods/zone\" }\nlocals { a = file(\"d/linked.txt\") }",
        ),
        ("live/linked/mods", "-> ../../modules"),
        ("live/linked/d", "-> ../../data"),
        ("live/linked/shared.tf", "-> ../../modules/common/shared.tf"),
        ("modules/common/shared.tf", ""),
        ("data/linked.txt", ""),
        ("modules/app/main.tf", "module \"t\" { source = \"../tags\" }"),
        ("modules/app/examples/a/main.tf", ""),
        ("modules/tags/main.tf", "locals { a = file(\"${path.module}/../../data/tags.json\") }"),
        ("modules/zone/main.tf", "module \"r\" { source = \"../record\" }"),
        ("modules/record/main.tf", "# a record"),
        ("data/tags.json", "{}"),
    ]);
    let all = "live/w s p live/files live/linked live/shop";
    expect(
        &sandbox,
        &[
            ("echo >>modules/tags/main.tf", "live/shop"),
            ("echo >modules/tags/new.tf", "live/shop"),
            ("mkdir modules/tags/bin; echo >modules/tags/bin/run", "live/shop"),
            ("rm -r modules/tags", "live/shop"),
            ("git mv modules/record modules/row", "live/linked"),
            ("git mv modules/record/main.tf live/w/moved.tf", "live/w live/linked"),
            ("echo >>data/tags.json", "live/shop"),
            ("rm data/tags.json", "live/shop"),
            ("echo >>data/inner", "live/files"),
            ("mkdir sets; echo >sets/a.json", "live/files"),
            ("mkdir envs; echo >envs/prod.yaml", "live/files"),
            ("echo >>live/files/docs/motd.md", "live/files"),
            ("echo >>data/cert.pem", "s"),
            ("echo >>live/api/p.tfvars", "p"),
            ("echo >>common.tfvars", "s"),
            ("echo >live/api/x.auto.tfvars", "s p"),
            ("echo >live/shop/.terraform.lock.hcl; git add -f live/shop", "live/shop"),
            ("echo >>modules/common/shared.tf", "live/linked"),
            ("echo >>data/linked.txt", "live/linked"),
            ("rm live/linked/d; ln -s ../../other live/linked/d", "live/linked"),
            ("mkdir -p extra/a; echo >extra/a/b.md", "live/w"),
            ("echo 1.9.1 >live/.opentofu-version", all),
            ("echo 'engine: tofu' | cat - .plangate.yml >x; mv x .plangate.yml", all),
            ("sed -i 's/workspace: p,/workspace: p, destroy: true,/' .plangate.yml", "p"),
            ("mkdir live/new; echo >live/new/main.tf", "live/new"),
            ("echo >README.md; echo >modules/app/README.md; echo >live/shop/NOTES.md", ""),
            ("echo >>modules/app/examples/a/main.tf; echo >data/unused", ""),
        ],
    );
    sandbox.write("modules/tags/new.tf", "");
    sandbox
        .plangate("stacks --changed-since HEAD")
        .says("`modules/tags/new.tf` changed, in the module `modules/tags`")
        .says("1 of 6 stacks affected");
    sandbox.plangate("stacks --changed-since nowhere").exits(1).complains("nowhere");
}

#[test]
fn a_stack_is_planned_when_its_inputs_cannot_be_determined() {
    let sandbox = repository(&[
        ("code/main.tf", "module \"m\" { source = var.where }"),
        ("data/main.tf", "locals { a = file(local.path) }"),
        ("end/main.tf", "locals { a = file(\"${local.top}/conf/a.yaml\") }"),
        ("unreadable/main.tf", "{{{"),
        ("plain/main.tf", ""),
        ("modules/m/main.tf", ""),
        (".gitignore", "generated\n"),
    ]);
    expect(
        &sandbox,
        &[
            ("echo >>modules/m/main.tf", "code unreadable"),
            ("echo >anything.json", "code data unreadable"),
            ("mkdir conf; echo >conf/a.yaml", "code data end unreadable"),
            ("echo >README", ""),
        ],
    );
    sandbox.configure("stacks: [{dir: generated}, {dir: plain}]");
    sandbox.write("generated/main.tf", "");
    sandbox.commit();
    expect(&sandbox, &[("true", "generated")]);
}

#[test]
fn a_path_with_a_computed_part_still_leads_to_its_files() {
    let two_includes =
        "include \"a\" { path = \"../x/a.hcl\" }\ninclude \"root\" { path = \"../root.hcl\" }\n";
    for (file, code, changed) in [
        (
            "main.tf",
            r#"data "a" "b" { source_dir = "${path.module}/../fn/${each.key}/src" }"#,
            "fn/f/src/index.js",
        ),
        (
            "main.tf",
            r#"data "a" "b" { filename = "${path.module}/../conf/${var.f}" }"#,
            "conf/prod.json",
        ),
        (
            "main.tf",
            r#"data "a" "b" { chart = "../charts/${each.key}" }"#,
            "charts/a/templates/b.yaml",
        ),
        ("main.tf", r#"locals { a = file("${local.here}/../../shared/s.json") }"#, "shared/s.json"),
        ("main.tf", r#"locals { a = file("${path.module}/${var.name}") }"#, "s/motd.md"),
        ("main.tf", r#"locals { a = templatefile("../t.tpl", {}) }"#, "s.sh"),
        (
            "terragrunt.hcl",
            r#"inputs = { a = "${get_repo_root()}/conf/${local.computed}" }"#,
            "conf/prod.json",
        ),
        (
            "terragrunt.hcl",
            r#"inputs = { a = ["-var-file=${include.root.locals.dir}/common.tfvars"] }"#,
            "common.tfvars",
        ),
        (
            "terragrunt.hcl",
            "generate \"m\" {\n contents = <<E\nmodule \"m\" { source = \"${get_repo_root()}/modules/m\" }\nE\n}",
            "modules/m/more.tf",
        ),
        (
            "terragrunt.hcl",
            &format!(
                "{two_includes}terraform {{ source = \"${{get_parent_terragrunt_dir(\"root\")}}/modules/m\" }}"
            ),
            "modules/m/more.tf",
        ),
    ] {
        let sandbox = repository(&[
            ("s/own.tf", ""),
            (&format!("s/{file}"), code),
            ("modules/m/main.tf", ""),
            ("t.tpl", "${filebase64(\"../s.sh\")}"),
        ]);
        let folder = std::path::Path::new(changed).parent().unwrap().display();
        expect(
            &sandbox,
            &[(&format!("mkdir -p ./{folder}; echo >{changed}"), "s"), ("echo >README.md", "")],
        );
    }
    let sandbox = repository(&[
        (
            "a/terragrunt.hcl",
            "locals { b = read_terragrunt_config(\"../b/terragrunt.hcl\") }\nterraform { source = \"tfr:///a/b/c\" }",
        ),
        ("b/terragrunt.hcl", "terraform { source = \"tfr:///a/b/c\" }"),
    ]);
    expect(&sandbox, &[("echo >>b/terragrunt.hcl", "a b")]);
}

#[test]
fn terragrunt_units_follow_what_they_include_read_and_wrap() {
    let root = "include \"root\" { path = find_in_parent_folders() }";
    let sandbox = repository(&[
        (
            "live/terragrunt.hcl",
            "locals { env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")) }",
        ),
        ("live/env.hcl", "locals { a = file(\"${get_terragrunt_dir()}/../data/a.json\") }"),
        (
            "live/prod/vpc/terragrunt.hcl",
            &format!(
                "{root}\nlocals {{ base = \"${{get_repo_root()}}/lib\" }}\nterraform {{ source = \"${{local.base}}//vpc\" }}"
            ),
        ),
        (
            "live/prod/app/terragrunt.hcl",
            &format!(
                "{root}\ninclude \"c\" {{ path = \"${{dirname(find_in_parent_folders())}}/_common/app.hcl\" }}"
            ),
        ),
        (
            "live/_common/app.hcl",
            "terraform { source = \"${local.base}?ref=v1\" }\ndependency \"vpc\" { config_path = \"${get_terragrunt_dir()}/../vpc\" }",
        ),
        ("live/dev/own/terragrunt.hcl", "dependencies { paths = [\"../../../examples/base\"] }"),
        ("live/dev/own/main.tf", ""),
        ("examples/base/terragrunt.hcl", "terraform { source = \"tfr:///a/b/c\" }"),
        (
            "lib/vpc/main.tf",
            "terraform {\n backend \"s3\" {}\n}\nmodule \"t\" { source = \"../tags\" }",
        ),
        ("lib/tags/main.tf", ""),
        ("data/a.json", ""),
    ]);
    let listed = sandbox.plangate("stacks --format json").exits(0);
    assert_eq!(
        listed.stack_names(),
        ["examples/base", "live/dev/own", "live/prod/app", "live/prod/vpc"]
    );
    assert_eq!(listed.json()["stacks"][2]["depends_on"], json!(["live/prod/vpc"]));
    let both = "live/prod/app live/prod/vpc";
    expect(
        &sandbox,
        &[
            ("echo >>live/terragrunt.hcl", both),
            ("echo >>live/env.hcl", both),
            ("echo >live/prod/env.hcl", both),
            ("echo >>data/a.json", both),
            ("echo >>live/_common/app.hcl", "live/prod/app"),
            ("echo >>lib/tags/main.tf", "live/prod/vpc"),
            ("echo >>live/prod/vpc/terragrunt.hcl", "live/prod/vpc"),
            (
                "echo >live/dev/env.hcl; echo >lib/unused.tf; echo 'ignore: [lib]' >.plangate.yml",
                "",
            ),
        ],
    );
    std::fs::remove_dir_all(sandbox.repo.join("live/prod/app")).unwrap();
    assert_eq!(
        sandbox.plangate("stacks --changed-since HEAD --format json").json()["vanished"],
        json!(["live/prod/app"])
    );
}

#[test]
fn the_merge_base_counts_also_in_a_shallow_checkout() {
    let sandbox = repository(&[("a/main.tf", ""), ("b/main.tf", "")]);
    let (start, github) = (sandbox.merge(), GitHub::start());
    sandbox.write("b/main.tf", "# on the default branch");
    sandbox.merge();
    sandbox.checkout(&start);
    sandbox.write("a/main.tf", "# in the pull request");
    let (job, head) = (Job::for_push(&sandbox, &github), sandbox.git(&["rev-parse", "HEAD"]));
    assert_eq!(
        sandbox.plangate("stacks --changed-since origin/main --format json").stack_names(),
        ["a"]
    );
    assert_eq!(job.plangate("stacks --all --format json").stack_names(), ["a", "b"]);

    sandbox.checkout("origin/main");
    sandbox.git(&["merge", "--quiet", "--no-ff", "--no-edit", &head]);
    sandbox.push("HEAD:refs/heads/merged");
    sandbox.push(&format!("{head}:refs/heads/head"));
    // With the head alone there is no merge base, and all that differs counts.
    for (branch, expected) in [("merged", "a"), ("head", "a b")] {
        sandbox.clone_shallow(branch, branch);
        for arguments in
            ["stacks --format json", "stacks --format json --changed-since origin/main"]
        {
            let run = Run::of(job.command(arguments).current_dir(sandbox.outside(branch))).exits(0);
            assert_eq!(run.stack_names().join(" "), expected);
        }
    }
}

#[test]
fn a_stack_that_vanishes_needs_approval_though_nothing_is_planned() {
    let sandbox = repository(&[("live/legacy/main.tf", ""), ("live/kept/main.tf", "")]);
    let (_, github) = (sandbox.merge(), GitHub::start());
    std::fs::remove_dir_all(sandbox.repo.join("live/legacy")).unwrap();
    sandbox
        .plangate("plan --changed-since HEAD")
        .exits(3)
        .says("`live/legacy`")
        .says("`destroy: true`");
    Job::for_push(&sandbox, &github).plangate("plan --publish").exits(3).says("live/legacy");
    assert!(github.states() == ["pending", "failure"] && github.only_comment_with("live/legacy"));

    std::fs::remove_dir_all(sandbox.repo.join("live")).unwrap();
    Job::for_push(&sandbox, &github)
        .plangate("plan --publish")
        .exits(3)
        .says("`live/kept` and `live/legacy`");

    // One that becomes another's module has lost its state too.
    sandbox.checkout("origin/main");
    sandbox.write("live/kept/main.tf", "module \"m\" { source = \"../legacy\" }");
    assert_eq!(
        sandbox.plangate("stacks --changed-since HEAD --format json").json()["vanished"],
        json!(["live/legacy"])
    );
}

#[test]
fn a_cycle_or_an_unknown_dependency_is_a_fault_in_the_configuration() {
    let sandbox = repository(&[("a/main.tf", ""), ("b/main.tf", "")]);
    for (stacks, fault) in [
        ("[{dir: a, depends-on: [b]}, {dir: b, depends-on: [a]}]", "cycle: `a` → `b` → `a`"),
        ("[{dir: a, depends-on: [a]}]", "cycle: `a` → `a`"),
        (
            "[{dir: a, depends-on: [bb]}, {dir: b}]",
            "`a` depends on `bb`, which is neither listed nor found by `discover: true`. Did you mean `b`?",
        ),
    ] {
        sandbox.configure(format!("stacks: {stacks}"));
        for command in ["stacks", "plan", "plan a", "drift"] {
            assert!(sandbox.plangate(command).exits(1).all().contains(fault), "{command}: {fault}");
        }
    }
}

#[test]
fn a_shard_has_one_environment_and_one_engine_and_there_are_at_most_256() {
    let sandbox = Sandbox::without_engine();
    let entry = |number: usize| {
        sandbox.write(format!("{}/{number}/main.tf", ["old", "new"][number % 2]), "");
        json!({"name": format!("s{number}"), "dir": format!("{}/{number}", ["old", "new"][number % 2]), "environment": (["dev", "prod", "qa"][number % 3])})
    };
    sandbox.configure(json!({"stacks": Vec::from_iter((0..1100).map(entry))}).to_string());
    sandbox.write("old/.terraform-version", "\u{feff}# pinned\r\nv1.5.7\r\n");
    sandbox.write("new/.opentofu-version", "1.11.5\n");
    let shards = sandbox.plangate("stacks --matrix").exits(0).json()["include"].take();
    let (shards, mut seen) = (shards.as_array().unwrap(), Vec::new());
    assert!((200..=256).contains(&shards.len()));
    for (shard, name) in shards
        .iter()
        .flat_map(|shard| shard["stacks"].as_str().unwrap().lines().map(move |name| (shard, name)))
    {
        let number: usize = name[1..].parse().unwrap();
        assert_eq!(shard["environment"], ["dev", "prod", "qa"][number % 3]);
        assert_eq!(
            [&shard["engine"], &shard["engine-version"]],
            [["terraform", "1.5.7"], ["tofu", "1.11.5"]][number % 2]
        );
        seen.push(number);
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..1100));
    sandbox.write("new/.opentofu-version", "$(FAKE_SECRET)");
    assert_eq!(
        sandbox.plangate("stacks --format json").never_says("FAKE_").json()["stacks"][1]["engine_version"],
        Value::Null
    );
}

#[test]
fn a_stack_vanishes_even_if_its_code_had_a_stray_byte() {
    let sandbox = repository(&[("kept/main.tf", "")]);
    sandbox.write("examples/live/main.tf", b"# caf\xe9\nterraform {\n backend \"s3\" {}\n}");
    sandbox.commit();
    sandbox.git(&["rm", "--quiet", "-r", "examples"]);
    let listed = sandbox.plangate("stacks --changed-since HEAD --format json").exits(0);
    assert_eq!(listed.json()["vanished"], json!(["examples/live"]));
}

#[test]
fn a_committed_terraform_directory_is_refused() {
    let sandbox = repository(&[("app/main.tf", "")]);
    sandbox.write("app/.terraform/environment", "other");
    sandbox.git(&["add", "--force", "app"]);
    sandbox.plangate("stacks").exits(1).complains("would decide which state");
}

#[test]
fn a_directory_of_files_that_roots_link_to_is_no_stack() {
    let (backend, resource) = ("terraform {\n backend \"s3\" {}\n}", "resource \"a_b\" \"c\" {}");
    let sandbox = repository(&[
        ("common/labels.tf", "locals { team = \"a\" }"),
        ("common/unused.tf", "variable \"b\" {}"),
        ("settings/backend.tf", backend),
        ("shared/main.tf", resource),
        ("dev/labels.tf", "-> ../common/labels.tf"),
        ("dev/backend.tf", "-> ../settings/backend.tf"),
        ("dev/main.tf", "-> ../shared/main.tf"),
        // Another root links to all of this one, which has a state and resources of its own.
        ("prod/main.tf", &format!("{backend}\n{resource}")),
        ("prod/labels.tf", "-> ../common/labels.tf"),
        ("staging/main.tf", "-> ../prod/main.tf"),
    ]);
    assert_eq!(sandbox.plangate("stacks --format json").stack_names(), ["dev", "prod", "staging"]);
    expect(&sandbox, &[("echo >> common/labels.tf", "dev prod")]);
}

#[test]
fn a_symlink_never_hides_a_stack() {
    let resource = "resource \"a_b\" \"c\" {}";
    let sandbox = repository(&[
        ("prod/backend.tf", "terraform {\n backend \"s3\" {}\n}"),
        ("prod/labels.tf", "locals { team = \"a\" }"),
        ("prod/main.tf", resource),
        ("staging/labels.tf", "-> ../prod/labels.tf"),
        ("plain/main.tf", resource),
    ]);
    let link_from = |dir: &str| {
        format!(
            "echo >> plain/main.tf; mkdir -p {dir}; ln -s \"$PWD/plain/main.tf\" {dir}/x.tf; git add ."
        )
    };
    expect(&sandbox, &[("rm prod/main.tf", "prod"), (&link_from("examples"), "plain")]);
    Run::of(sandbox.command("sh").args(["-ec", &link_from("staging")])).exits(0);
    let listed = sandbox.plangate("stacks --changed-since HEAD --format json").json();
    assert_eq!(listed["vanished"], json!(["plain"]));
}

#[test]
fn a_linked_stack_that_loses_its_last_resource_is_still_planned() {
    let sandbox = repository(&[
        ("prod/main.tf", "terraform {\n backend \"s3\" {}\n}\nresource \"a_b\" \"c\" {}"),
        ("staging/main.tf", "-> ../prod/main.tf"),
    ]);
    expect(&sandbox, &[("sed -i /resource/d prod/main.tf", "prod staging")]);
}
