//! What an apply did to a stack.

use super::budget::Budget;
use super::detail::Cut;
use super::folds::most_keys;
use crate::render::escape::{fenced, visible};
use crate::render::{groups, lines};
use crate::report::Applied;

/// The text is empty if there is nothing to add to the stack's overview. `None` means that it does not fit.
pub fn render(applied: &Applied, budget: &Budget) -> Option<String> {
    let mut text = String::new();
    for (title, labels) in groups::apply_progress(applied, most_keys(Cut::HarmlessKeys, budget)) {
        let shown: Vec<_> =
            budget.rows(&labels, "block", |_| 1).iter().map(|label| visible(label)).collect();
        text +=
            &budget.spend(format!("**{title}**\n\n{}\n\n", fenced("text", &shown.join("\n"))))?;
    }
    if !budget.detail.keeps(Cut::HarmlessLists) {
        budget.leave_out("", applied.outputs.len(), "output");
    } else if !applied.outputs.is_empty() {
        let style = lines::Style { context: true, ..budget.detail.style() };
        let shown: Vec<_> =
            lines::render(&applied.outputs, style).into_iter().map(|line| line.text).collect();
        text += &budget.spend(format!("**Outputs**\n\n{}", fenced("hcl", &shown.join("\n"))))?;
    }
    Some(text.trim_end().to_owned())
}
