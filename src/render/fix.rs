//! What `plangate fix` did in one stack, and what it leaves to the user.

use std::collections::HashSet;

use super::escape::visible;
use super::{groups, wording};
use crate::report::prose::plural;
use crate::report::{Change, HintKind, Stack};

/// `fixed` is the new plan and the file that has the blocks, if the stack's code was changed.
pub fn text(before: &Stack, fixed: Option<(&Stack, &str)>) -> String {
    let name = &before.name;
    let mut lines = Vec::new();
    let Some((after, file)) = fixed else {
        lines.push(format!("{name}: the plan has no hint, so there is nothing to write."));
        list("The plan still has these destructive changes:", destructive(before), &mut lines);
        return page(&lines);
    };
    let blocks =
        before.hints.iter().flat_map(|hint| hint.hcl.lines()).filter(|line| *line == "moved {");
    lines.push(match blocks.count() {
        0 => format!("{name}: {file} now has `moved` blocks for another stack of this directory."),
        count => format!("{name}: wrote {} to {file}.", plural(count, "`moved` block")),
    });
    // A change that has only moved to another address is still there.
    let addresses =
        destructive(after).flat_map(|one| one.previous_address.iter().chain([&one.address]));
    let left: HashSet<_> = addresses.collect();
    let gone = destructive(before).filter(|change| !left.contains(&change.address));
    let gone = groups::by_block(gone, |_| ());
    lines.extend((!gone.is_empty()).then(|| "These destroys are gone:".to_owned()));
    lines.extend(
        gone.iter().map(|group| format!("{:>5} {}", group.sign(), group.label(usize::MAX))),
    );
    list("These destructive changes are left:", destructive(after), &mut lines);
    for hint in before.hints.iter().filter(|hint| hint.kind == HintKind::IndexShift) {
        let (advice, _) =
            hint.message.rsplit_once(", and add these").unwrap_or((&hint.message, ""));
        lines.push(format!("Left to you: {advice}."));
        lines.push(
            "Until you have switched to `for_each`, the `moved` blocks point to instances that the code does not have, so the plan destroys them. Do not merge before that."
                .to_owned(),
        );
    }
    lines.push(format!("The plan is now: {}", wording::overview(after, str::to_owned)));
    page(&lines)
}

fn destructive(stack: &Stack) -> impl Iterator<Item = &Change> {
    stack.changes.iter().filter(|change| change.action.is_destructive())
}

fn list<'r>(title: &str, changes: impl Iterator<Item = &'r Change>, lines: &mut Vec<String>) {
    let groups = groups::by_cause(changes);
    lines.extend((!groups.is_empty()).then(|| title.to_owned()));
    lines.extend(groups.iter().map(|group| {
        format!(
            "{:>5} {}  ({})",
            group.sign(),
            group.label(usize::MAX),
            wording::facts(group.first())
        )
    }));
}

fn page(lines: &[String]) -> String {
    let indent = |position| if position == 0 { "" } else { "  " };
    lines
        .iter()
        .enumerate()
        .map(|(at, line)| format!("{}{}\n", indent(at), visible(line)))
        .collect()
}
