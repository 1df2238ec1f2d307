//! A difference that the eye cannot see is named in words.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::plans;

fn update(address: &str, before: Value, after: Value) -> Value {
    plans::update(address, json!({"v": before}), json!({"v": after}))
}

#[test]
fn a_value_that_only_becomes_sensitive_is_said_to_stay_the_same() {
    let note = "= (sensitive) -> (sensitive) # only the sensitive mark changes";
    for plan in plans::of("secret-mark") {
        for format in ["text", "markdown"] {
            let run = Sandbox::without_engine().check_file(&plan, format).never_says("FAKE");
            run.says(&format!("input {note}")).says(&format!("login {note}"));
        }
    }
}

#[test]
fn each_kind_of_invisible_difference_is_named() {
    let sandbox = Sandbox::without_engine();
    for (before, after, note) in [
        (json!("a b"), json!("a  b "), "only whitespace changes"),
        (json!("a b"), json!("a\u{a0}b"), "only whitespace changes"),
        (json!("a\nb\n"), json!("a\r\nb\r\n"), "only the line endings change"),
        (json!("a"), json!("a\n"), "only the line break at the end changes"),
        (json!("a\nb\nc\n1\n"), json!("a\nb \nc\n2\n"), "only whitespace changes"),
        (json!(["a", "b"]), json!(["a", "b "]), "only whitespace changes"),
        (json!("admin"), json!("ad\u{2060}min"), "only invisible characters change"),
        (json!("admin"), json!("\u{430}dmin"), "only characters that look alike change"),
        (json!({"admin": 1}), json!({"\u{430}dmin": 1}), "only characters that look alike change"),
        (json!("1"), json!(1), "only the type changes"),
        (Value::Null, json!([]), "only changes between null and empty"),
        (json!(""), Value::Null, "only changes between null and empty"),
        (
            json!(r#"{"a":1,"b":2}"#),
            json!(r#"{"b":2,"a":1}"#),
            "only the layout of the JSON changes",
        ),
        (json!("https://a:b@host"), json!("https://a:c@host"), "only the hidden part changes"),
        (json!(1), json!(1), "no value changes in the plan"),
    ] {
        let plan = plans::with([update("app.main", before, after)]);
        for format in ["text", "markdown"] {
            sandbox.check(&plan, format).exits(0).says(&format!("# {note}"));
        }
    }
    let plan = plans::with([update("app.main", json!("a"), json!("b"))]);
    sandbox.check(&plan, "text").never_says("# only").never_says("# no value");
}

#[test]
fn a_note_about_a_secret_shows_none_of_it_and_is_not_lent_to_another_instance() {
    let instances =
        [("app.main[0]", "FAKE_OLD\n"), ("app.main[1]", "FAKE_NEW")].map(|(at, new)| {
            let mut instance = update(at, json!("FAKE_OLD"), json!(new));
            instance["change"]["after_sensitive"] = json!({"v": true});
            instance
        });
    Sandbox::without_engine()
        .check(&plans::with(instances), "text")
        .says("v = (sensitive) -> (sensitive) # only the line break at the end changes")
        .says("v = (sensitive) -> (sensitive)\n")
        .never_says("FAKE");
}
