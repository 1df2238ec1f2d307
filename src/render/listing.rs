//! The list of stacks, as a table and as a matrix for GitHub Actions.

use serde_json::json;

use super::escape::{self, cell, visible};
use crate::report::prose::{code, listed, plural};
use crate::report::{Listed, Listing, Needs, Shard, StackReason};

fn why(stack: &Listed) -> String {
    let reason = match stack.why {
        StackReason::Listed => "listed in the configuration",
        StackReason::Backend => "has a backend",
        StackReason::NotCalled => "a root module, since no stack calls it",
        StackReason::Unit => "a Terragrunt unit",
    };
    let needed: Vec<_> = stack.depends_on.iter().map(|name| code(name)).collect();
    let Needs { environment, engine, engine_version, .. } = &stack.needs;
    let facts = [
        Some(reason.to_owned()),
        environment.as_ref().map(|name| format!("in {}", code(name))),
        engine.as_ref().map(|name| {
            Vec::from_iter([name].into_iter().chain(engine_version).cloned()).join(" ")
        }),
        (!needed.is_empty()).then(|| format!("depends on {}", listed(&needed, 5))),
        stack.destroy.then(|| "to be destroyed".to_owned()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn closing_lines(listing: &Listing) -> Vec<String> {
    let count = listing.stacks.len();
    let total = match &listing.changed_since {
        Some(commit) => format!(
            "{count} of {} affected since {commit:.7}",
            plural(count + listing.unaffected, "stack")
        ),
        None => plural(count, "stack"),
    };
    let vanished = listing.vanished.iter().map(|name| {
        format!("{} is no longer a stack, and removing a stack needs approval", code(name))
    });
    vanished.chain([total]).collect()
}

pub fn text(listing: &Listing) -> String {
    let width =
        listing.stacks.iter().map(|stack| stack.name.chars().count()).max().unwrap_or(0).min(60);
    let lines = listing.stacks.iter().flat_map(|stack| {
        let cause =
            stack.affected_by.iter().map(|cause| format!("{:width$}  affected: {cause}", ""));
        [format!("{:width$}  {}", stack.name, why(stack))].into_iter().chain(cause)
    });
    lines.chain(closing_lines(listing)).map(|line| format!("{}\n", visible(&line))).collect()
}

pub fn markdown(listing: &Listing) -> String {
    let row = |stack: &Listed| {
        let cells = [code(&stack.name), why(stack), stack.affected_by.clone().unwrap_or_default()];
        format!("| {} |\n", cells.map(|text| cell(&escape::sentence(&text))).join(" | "))
    };
    let rows: String = listing.stacks.iter().map(row).collect();
    let head = if rows.is_empty() {
        ""
    } else {
        "| stack | why it is a stack | why it is affected |\n|---|---|---|\n"
    };
    let closing: String = closing_lines(listing)
        .iter()
        .map(|line| format!("\n{}.\n", escape::sentence(line)))
        .collect();
    format!("{head}{rows}{closing}")
}

pub fn matrix(shards: &[Shard]) -> String {
    let job = |(index, Shard { stacks, needs }): (usize, &Shard)| {
        json!({
            "shard": index + 1,
            "stacks": stacks.join("\n"),
            "environment": needs.environment.as_deref().unwrap_or_default(),
            "engine": needs.engine.as_deref().unwrap_or_default(),
            "engine-version": needs.engine_version.as_deref().unwrap_or_default(),
            "terragrunt": needs.terragrunt,
        })
    };
    super::json_line(&json!({"include": shards.iter().enumerate().map(job).collect::<Vec<_>>()}))
}
