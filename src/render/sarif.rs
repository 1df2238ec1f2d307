//! The findings and errors as SARIF 2.1.0, for code scanning and editors.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::alerts::{self, Alert, Level};
use crate::digest;
use crate::report::{Report, Verdict};

pub fn from_report(report: &Report) -> Value {
    let alerts = alerts::from_report(report);
    let rules: BTreeSet<_> = alerts.iter().map(|alert| alert.rule).collect();
    let rules: Vec<_> = rules
        .into_iter()
        .map(|id| json!({"id": id, "shortDescription": {"text": format!("plangate: {id}")}}))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "plangate", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.verdict != Verdict::Error}],
            "results": alerts.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(alert: &Alert) -> Value {
    let mut location = json!({});
    // Code scanning rejects a result without a file, so an alert with no location gets the stack's main file.
    if let Some(file) = alert
        .location
        .map(|place| &place.file)
        .or(alert.stack.and_then(|stack| stack.main_file.as_ref()))
    {
        const IN_PATH: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": utf8_percent_encode(file, IN_PATH).to_string()}});
    }
    if let Some(place) = alert.location {
        location["physicalLocation"]["region"] = json!({"startLine": place.line});
    }
    if let Some(address) = alert.address {
        location["logicalLocations"] = json!([{"fullyQualifiedName": address, "kind": "resource"}]);
    }
    let stack = alert.stack.map_or("", |stack| &stack.name);
    json!({
        "ruleId": alert.rule,
        "level": match alert.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        },
        // In SARIF's plain text, `[a](b)` is a link.
        "message": {"text": alert.message.replace("](", "\\](")},
        "locations": [location],
        // An alert with no address is known by its message, so rewording the message makes a new alert.
        "partialFingerprints": {"plangate/v1": digest::of_parts([stack, alert.rule, alert.address.unwrap_or(&alert.message)])},
        "properties": {"stack": stack},
    })
}
