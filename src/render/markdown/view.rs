//! What a template sees. Every text in it is Markdown that is already escaped.

use std::cell::Cell;
use std::cmp::Reverse;

use serde::Serialize;

use super::detail::Detail;
use crate::render::escape::{self, cell, code, sentence, shortened};
use crate::render::groups::{self, Group};
use crate::render::wording;
use crate::report::prose::{self, plural};
use crate::report::{Diagnostic, Effect, Report, Stack};

#[derive(Serialize)]
pub struct View {
    headline: &'static str,
    commit: Option<String>,
    run_url: Option<String>,
    errors: Vec<String>,
    stacks: Vec<StackView>,
    left_out: Option<String>,
}

#[derive(Serialize)]
struct StackView {
    name: String,
    overview: String,
    errors: Vec<String>,
    stale: Vec<String>,
    destructive: Vec<Row>,
    warnings: Vec<String>,
    others: Vec<Row>,
    other_count: String,
}

#[derive(Serialize)]
struct Row {
    sign: &'static str,
    resource: String,
    why: String,
}

/// Counts bytes as the view grows, so that a level of detail that cannot fit is given up early.
struct Builder {
    detail: Detail,
    room: Cell<usize>,
    left_out: Cell<usize>,
}

const LONGEST_TEXT: usize = 2000;

impl View {
    pub fn within(report: &Report, detail: Detail, limit: usize) -> Option<Self> {
        let builder = Builder { detail, room: Cell::new(limit), left_out: Cell::new(0) };
        let mut stacks: Vec<_> = report.stacks.iter().collect();
        stacks.sort_by_key(|stack| Reverse(stack.verdict));
        let hidden = stacks.split_off(stacks.len().min(detail.most_stacks));
        let errors = builder.diagnostics(&report.diagnostics, true)?;
        let stacks = stacks.into_iter().map(|stack| builder.stack(stack)).collect::<Option<_>>()?;
        let left_out = [(builder.left_out.get(), "item"), (hidden.len(), "stack")];
        let left_out: Vec<_> = left_out
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| plural(*count, noun))
            .collect();
        Some(Self {
            headline: wording::headline(report),
            commit: report.origin.as_ref().map(|origin| code(&format!("{:.7}", origin.commit))),
            run_url: report
                .origin
                .as_ref()
                .and_then(|origin| origin.run_url.as_deref())
                .map(escape::link_target),
            errors,
            stacks,
            left_out: (!left_out.is_empty()).then(|| left_out.join(" and ")),
        })
    }
}

impl Builder {
    fn spend(&self, text: String) -> Option<String> {
        self.room.set(self.room.get().checked_sub(text.len())?);
        Some(text)
    }

    fn sentences(&self, texts: impl Iterator<Item = String>) -> Option<Vec<String>> {
        let texts: Vec<_> = texts.collect();
        self.left_out.update(|count| count + texts.len().saturating_sub(self.detail.most_rows));
        texts
            .iter()
            .take(self.detail.most_rows)
            .map(|text| self.spend(sentence(&shortened(text, LONGEST_TEXT))))
            .collect()
    }

    fn diagnostics(&self, all: &[Diagnostic], errors: bool) -> Option<Vec<String>> {
        self.sentences(all.iter().filter(|one| one.is_error() == errors).map(wording::one_line))
    }

    fn stack(&self, stack: &Stack) -> Option<StackView> {
        let (destructive, harmless): (Vec<_>, Vec<_>) =
            stack.changes.iter().partition(|change| change.action.is_destructive());
        let other_count = harmless.len() + stack.outputs.len();
        let groups = groups::by_block(destructive, |change| {
            (change.create_before_destroy, wording::facts(change))
        });
        self.left_out.update(|count| {
            count
                + groups
                    .iter()
                    .skip(self.detail.most_rows)
                    .map(|group| group.members.len())
                    .sum::<usize>()
        });
        let mut destructive: Vec<_> = groups
            .iter()
            .take(self.detail.most_rows)
            .map(|group| self.row(group))
            .collect::<Option<_>>()?;
        for invocation in stack.invocations.iter().take(self.detail.most_rows) {
            let resource = self.spend(cell(&code(&invocation.address)))?;
            destructive.push(Row {
                sign: "!",
                resource,
                why: "provider action, run by apply".to_owned(),
            });
        }
        let mut others = Vec::new();
        if self.detail.lists_harmless {
            others = groups::by_block(harmless, wording::facts)
                .iter()
                .map(|group| self.row(group))
                .collect::<Option<_>>()?;
            for output in &stack.outputs {
                let resource = self.spend(cell(&code(&format!("output.{}", output.name))))?;
                others.push(Row {
                    sign: wording::sign(output.action, false),
                    resource,
                    why: String::new(),
                });
            }
        } else {
            self.left_out.update(|count| count + other_count);
        }
        let warned =
            stack.findings.iter().filter(|finding| finding.effect == Effect::Warn).map(|finding| {
                finding
                    .address
                    .as_ref()
                    .map(|address| format!("{}: ", prose::code(address)))
                    .unwrap_or_default()
                    + &finding.message
            });
        Some(StackView {
            name: self.spend(code(&shortened(&stack.name, 200)))?,
            overview: self.spend(wording::overview(stack, |text| format!("**{text}**")))?,
            errors: self.diagnostics(&stack.diagnostics, true)?,
            stale: self
                .sentences(stack.freshness.reasons.iter().map(|reason| reason.message.clone()))?,
            destructive,
            warnings: [self.sentences(warned)?, self.diagnostics(&stack.diagnostics, false)?]
                .concat(),
            others,
            other_count: plural(other_count, "other change"),
        })
    }

    fn row(&self, group: &Group) -> Option<Row> {
        let change = group.first();
        let label = match self.detail.compact {
            true => shortened(&group.label(2), LONGEST_TEXT).into_owned(),
            false => group.label(usize::MAX),
        };
        let count = if group.members.len() > 1 {
            format!(" ({} instances)", group.members.len())
        } else {
            String::new()
        };
        Some(Row {
            sign: wording::sign(change.action, change.create_before_destroy),
            resource: self.spend(cell(&code(&label)) + &count)?,
            why: self.spend(cell(&sentence(&shortened(&wording::facts(change), LONGEST_TEXT))))?,
        })
    }
}
