//! Diffs are short enough to read, and a rename is found through unknown values.

use serde_json::{Value, json};

use super::with;
use crate::support::plans::{self, create, delete, update};
use crate::support::{Sandbox, markdown};

/// The lines of the one change's diff, without their indentation.
fn lines(entry: Value) -> Vec<String> {
    let comment = Sandbox::without_engine().check(&plans::with([entry]), "markdown").stdout;
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    markdown::read(&comment).code["diff"].lines().skip(1).map(words).collect()
}

#[test]
fn a_change_deep_in_blocks_is_one_line_with_its_path() {
    let deployment = |tag: &str| {
        let container =
            |name: &str| json!({"name": name, "image": format!("{name}:{tag}"), "tty": false});
        let containers =
            json!([container("app"), {"name": "logs", "image": "logs:1"}, container("proxy")]);
        json!({"spec": [{"replicas": "2", "template": [{"spec": [{"container": containers}]}]}]})
    };
    assert_eq!(
        lines(update("kubernetes_deployment_v1.a", deployment("1"), deployment("2"))),
        [
            r#"!~ spec.template.spec.container["app"].image = "app:1" -> "app:2""#,
            r#"!~ spec.template.spec.container["proxy"].image = "proxy:1" -> "proxy:2""#,
        ]
    );
}

#[test]
fn a_create_leaves_out_what_is_empty_or_unknown() {
    let values = json!({
        "name": "a", "note": "", "zones": [], "ports": [1, 2], "tags": {"Team": "x"}, "tags_all": {"Team": "x"},
        "disk": [{"size": 8}], "network": [{}], "allow_all": [{"from": []}], "policy": "{\"Deny\": []}",
    });
    let unknown = json!({"id": true, "disk": [{"id": true}], "network": [{"ip": true}]});
    assert_eq!(
        lines(with(create("x_thing.a", values), "after_unknown", unknown)),
        [
            "+ allow_all = [{}]",
            "+ disk.size = 8",
            "+ name = \"a\"",
            "+ network = (known after apply)",
            "+ policy = jsonencode({",
            "+ Deny = []",
            "+ })",
            "+ ports = [1, 2]",
            "+ tags.Team = \"x\""
        ]
    );
}

#[test]
fn a_long_value_shows_each_part_that_differs() {
    let filler = "--flag ".repeat(200);
    let command = |size: &str, mode: &str| json!({"command": format!("{filler}{size} {filler}{mode} {filler}")});
    let shown =
        lines(update("x_thing.a", command("small", "safe"), command("large", "fast"))).concat();
    assert!(
        shown.len() < 300
            && ["small", "safe", "large", "fast"].iter().all(|word| shown.contains(word)),
        "{shown}"
    );
}

#[test]
fn a_rename_is_found_when_a_nested_attribute_is_unknown() {
    let instance = |disk| json!({"ami": "ami-1", "root_block_device": [disk]});
    let old =
        delete("aws_instance.old", instance(json!({"volume_size": 20, "volume_id": "vol-1"})));
    let new = create("aws_instance.new", instance(json!({"volume_size": 20})));
    let mut plan = plans::with([
        old,
        with(new, "after_unknown", json!({"root_block_device": [{"volume_id": true}]})),
    ]);
    let mut hints = |disk: Value| {
        let expressions = json!({"ami": {"constant_value": "ami-1"}, "root_block_device": [disk]});
        plan["configuration"] = json!({"root_module": {"resources": [{"address": "aws_instance.new", "expressions": expressions}]}});
        Sandbox::without_engine().check(&plan, "json").stack()["hints"].as_array().unwrap().len()
    };
    assert_eq!(hints(json!({"volume_size": {"constant_value": 20}})), 1);
    // The code takes this value from a resource that is yet to be created, so it will differ.
    assert_eq!(hints(json!({"volume_id": {"references": ["aws_ebs_volume.new.id"]}})), 0);
}
