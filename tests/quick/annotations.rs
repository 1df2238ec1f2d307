//! Annotations and SARIF point at a resource's block.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::plans::{self, destroy};

fn repository() -> (Sandbox, Value) {
    let sandbox = Sandbox::without_engine();
    let main = "# first\r\n\r\nresource \"db\" \"main\" {}\r\nmodule \"near\" { source = \"../shared\" }\r\nmodule \"far\" { source = \"acme/far/aws\" }";
    sandbox.write("my app, 1/main.tf", format!("\u{feff}{main}"));
    sandbox.write(
        "shared/disks.tf.json",
        "{\"resource\": {\n\"db\": {\"x\": {\"name\": \"logs\"}},\n\"disk\": {\n\"logs\": {}}}}",
    );
    let at = |address: &str| {
        let mut entry = destroy("db.main");
        entry["address"] = address.into();
        entry
    };
    let addresses = [
        "db.main[\"50%\"]",
        "db.main[\"b\"]",
        "module.near[0].disk.logs",
        "module.far.module.x.db.main",
        "db.removed",
    ];
    sandbox.write("plan.json", plans::with(addresses.map(at)).to_string());
    let mut check = sandbox.command(crate::support::PLANGATE);
    check
        .args(["check", "plan.json", "--dir", "my app, 1", "--format", "sarif"])
        .env("GITHUB_ACTIONS", "true");
    let run = crate::support::Run::of(&mut check).exits(3);
    (sandbox, json!({"sarif": run.json(), "annotations": run.stderr.lines().collect::<Vec<_>>()}))
}

#[test]
fn sarif_has_the_file_and_line_where_the_block_still_exists() {
    let (_sandbox, printed) = repository();
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        format!(
            "{} {}:{}",
            result["ruleId"].as_str().unwrap(),
            place["artifactLocation"]["uri"].as_str().unwrap(),
            place["region"]["startLine"]
        )
    };
    let main = "destroy my%20app%2C%201/main.tf";
    let results = printed["sarif"]["runs"][0]["results"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(results.iter().map(place)),
        [
            format!("{main}:3"),
            format!("{main}:3"),
            "destroy shared/disks.tf.json:4".to_owned(),
            format!("{main}:5"),
            format!("{main}:null")
        ]
    );
}

#[test]
fn a_block_gets_one_escaped_annotation() {
    let (sandbox, printed) = repository();
    assert_eq!(printed["annotations"].as_array().unwrap().len(), 3);
    assert_eq!(
        printed["annotations"][0],
        "::error file=my app%2C 1/main.tf,line=3,title=plangate%3A destroy::\
         `db.main[\"50%25\"]`: the engine gives no reason%0A`db.main[\"b\"]`: the engine gives no reason"
    );
    sandbox.plangate("check plan.json").never_says("::error");
}
