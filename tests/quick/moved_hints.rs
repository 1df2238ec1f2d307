//! When plangate suggests `moved` blocks, and which keys it puts in them.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::plans::{self, create, delete, entry};

/// A field of the first hint.
fn hint(plan: &Value, field: &str) -> String {
    hints(plan)[0][field].as_str().unwrap().to_owned()
}

fn hints(plan: &Value) -> Value {
    Sandbox::without_engine().check(plan, "json").stack()["hints"].take()
}

#[test]
fn a_doubtful_rename_gives_no_hint() {
    let disk = || json!({"size": 8, "zone": "a"});
    assert_eq!(
        hints(&plans::with([delete("disk.a", disk()), create("disk.b", disk())]))[0]["kind"],
        "rename"
    );
    let twins = [
        delete("disk.a[0]", disk()),
        delete("disk.a[1]", disk()),
        create("disk.b[0]", disk()),
        create("disk.b[1]", disk()),
    ];
    assert!(hint(&plans::with(twins), "hcl").contains("from = disk.a[1]\n  to   = disk.b[1]"));
    for entries in [
        vec![delete("disk.a", disk()), create("disk.b", disk()), create("disk.c", disk())],
        vec![delete("disk.a", disk()), delete("disk.c", disk()), create("disk.b", disk())],
        vec![delete("disk.a", disk()), create("disk.b", json!({"size": 9, "zone": "a"}))],
        vec![delete("disk.a", disk()), create("disk.b", json!({"size": 8}))],
        vec![delete("disk.a", disk()), create("volume.b", disk())],
        vec![
            delete("disk.a[\"ann\"]", disk()),
            create("disk.a[\"bob\"]", disk()),
            entry("disk.a[\"cyd\"]", &["no-op"], disk(), disk()),
        ],
        vec![delete("disk.a[\"prod\"]", disk()), create("disk.a[\"dev\"]", disk())],
        vec![
            delete("password.a", json!({"length": 16})),
            create("password.b", json!({"length": 16})),
        ],
        vec![delete("disk.a", json!({})), create("disk.b", json!({}))],
    ] {
        assert_eq!(hints(&plans::with(entries.clone())), json!([]), "{entries:?}");
    }
    let mut still_declared = delete("disk.a", disk());
    still_declared["action_reason"] = json!("delete_because_wrong_repetition");
    assert_eq!(hints(&plans::with([still_declared, create("disk.b", disk())])), json!([]));
    let mut on_another_server = create("disk.b", json!({"size": 8}));
    on_another_server["change"]["after_unknown"] = json!({"server": true});
    let mut plan =
        plans::with([delete("disk.a", json!({"size": 8, "server": "i-1"})), on_another_server]);
    plan["configuration"] = json!({"root_module": {"resources": [{"address": "disk.b", "expressions": {"server": {}}}]}});
    assert_eq!(hints(&plan), json!([]));
}

/// A block under `count` whose instances go from `before` to `after`.
fn counted(before: &[Value], after: &[Value]) -> Value {
    plans::with((0..before.len().max(after.len())).map(|index| {
        let (old, new) = (before.get(index), after.get(index));
        let action = match (old, new) {
            (None, _) => "create",
            (_, None) => "delete",
            _ if old == new => "no-op",
            _ => "update",
        };
        entry(&format!("user.all[{index}]"), &[action], json!(old), json!(new))
    }))
}

#[test]
fn a_doubtful_or_secret_shift_gives_no_hint() {
    let user = |name: &str, team: &str| json!({"name": name, "team": team});
    let three = [user("ann", "x"), user("bob", "y"), user("cyd", "z")];
    assert!(hint(&counted(&three, &three[1..]), "hcl").contains("user.all[\"cyd\"]"));
    assert!(hint(&counted(&three[1..], &three), "message").contains("nothing is removed"));
    assert_eq!(hints(&counted(&three, &three[..2])), json!([]));
    assert_eq!(hints(&counted(&three, &[user("bob", "z"), user("cyd", "y")])), json!([]));
    let twins = [user("ann", "x"), user("bob", "x"), user("bob", "x")];
    assert_eq!(hints(&counted(&twins, &twins[1..])), json!([]));

    let mut secret = counted(&three, &three[1..]);
    secret["resource_changes"][2]["change"]["before_sensitive"] = json!({"name": true});
    assert!(hint(&secret, "hcl").contains("user.all[\"z\"]"));
    secret["resource_changes"][2]["change"]["before_sensitive"] = json!(true);
    assert_eq!(hints(&secret), json!([]));
}

#[test]
fn the_keys_are_the_lists_own_items_where_those_can_be_told() {
    let keys = |plan: &Value| hint(plan, "message").split("the keys ").nth(1).unwrap().to_owned();
    let files = ["ann", "bob", "cyd"]
        .map(|name| json!({"content": format!("hi {name}"), "path": format!("out/{name}.txt")}));
    assert!(keys(&counted(&files, &files[1..])).starts_with("`\"bob\"` and `\"cyd\"`"));
    let named = ["ann", "bob", "cyd"].map(|name| json!({"name": format!("shop-{name}")}));
    let mut swapped = counted(&named, &[named[1].clone(), named[0].clone(), named[2].clone()]);
    assert!(keys(&swapped).starts_with("`\"shop-bob\"`"));
    swapped["variables"] = json!({"names": {"value": ["bob", "ann", "cyd"]}});
    assert!(keys(&swapped).starts_with("`\"bob\"`"));
}
