//! What `plangate fix` did, and what it leaves to the user.

use std::collections::HashSet;

use super::escape::visible;
use super::{groups, wording};
use crate::report::prose::plural;
use crate::report::{Change, HintKind, Stack};

/// For a stack whose directory got no blocks.
pub fn unchanged(stack: &Stack) -> String {
    let mut lines = Vec::new();
    list("The plan has these destructive changes:", destructive(stack), &mut lines);
    left_to_the_user(stack, &mut lines);
    let why = if stack.hints.is_empty() {
        "the plan has no hint, so there is nothing to write"
    } else {
        "nothing can be written yet"
    };
    section(&format!("{}: {why}.", stack.name), &lines)
}

/// For the stacks of one directory, with their plans from before and after the blocks were written.
pub fn written<'r>(
    file: &str,
    blocks: usize,
    before: impl Iterator<Item = &'r Stack>,
    after: &[Stack],
) -> String {
    let pairs = before
        .filter_map(|before| Some((before, after.iter().find(|one| one.name == before.name)?)));
    let title = format!("Wrote {} to {}.\n", plural(blocks, "`moved` block"), visible(file));
    pairs.fold(title, |page, (before, after)| page + &compared(before, after))
}

fn compared(before: &Stack, after: &Stack) -> String {
    // A change that has only moved to another address is still there.
    let addresses =
        destructive(after).flat_map(|one| one.previous_address.iter().chain([&one.address]));
    let left: HashSet<_> = addresses.collect();
    let gone = groups::by_block(
        destructive(before).filter(|change| !left.contains(&change.address)),
        |_| (),
    );
    let mut lines =
        Vec::from_iter((!gone.is_empty()).then(|| "These destroys are gone:".to_owned()));
    lines.extend(
        gone.iter().map(|group| format!("{:>5} {}", group.sign(), group.label(usize::MAX))),
    );
    list("These destructive changes are left:", destructive(after), &mut lines);
    left_to_the_user(after, &mut lines);
    section(&format!("{}: {}", after.name, wording::overview(after, str::to_owned)), &lines)
}

fn left_to_the_user(stack: &Stack, lines: &mut Vec<String>) {
    for hint in stack.hints.iter().filter(|hint| hint.kind == HintKind::IndexShift) {
        lines.push(format!("Left to you: {}", hint.message));
        lines.extend(
            hint.hcl.lines().filter(|line| !line.is_empty()).map(|line| format!("    {line}")),
        );
        lines.push("The engine refuses these blocks while the code has `count`. After the switch, `plangate fix` can write them.".to_owned());
    }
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

fn section(title: &str, lines: &[String]) -> String {
    lines
        .iter()
        .fold(format!("{}\n", visible(title)), |page, line| format!("{page}  {}\n", visible(line)))
}
