//! Diffs inside strings that hold JSON or several lines.

use compact_str::CompactString;

use super::{Differ, align, counterparts, edit, kept, unseen};
use crate::plan::Value;
use crate::report::{Diff, Edit, SENSITIVE, Shape};

/// A line of a text. A secret with line breaks in it counts as part of a single line.
struct Line<'t> {
    real: &'t str,
    shown: CompactString,
}

impl Differ<'_> {
    /// `None` unless each side is a string that holds JSON or several lines.
    pub(super) fn inside_strings(
        self,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> Option<(Shape, Vec<Diff>)> {
        if before.into_iter().chain(after).any(|side| side.as_str().is_none()) {
            return None;
        }
        let (before, after) = (before.and_then(Value::as_str), after.and_then(Value::as_str));
        self.inside_json(before, after).or_else(|| self.inside_text(before, after))
    }

    fn inside_json(self, before: Option<&str>, after: Option<&str>) -> Option<(Shape, Vec<Diff>)> {
        if self.in_json {
            return None;
        }
        let (old, new) = (self.document(before)?, self.document(after)?);
        let diff =
            Self { in_json: true, ..self }.node(before.and(Some(&old)), after.and(Some(&new)), &[]);
        let shape = if diff.shape? == Shape::List { Shape::JsonList } else { Shape::JsonObject };
        // If only the layout differs, the strings are compared as text instead.
        diff.children
            .iter()
            .any(|child| child.edit != Edit::Keep)
            .then(|| (shape, diff.children.into()))
    }

    fn document(self, text: Option<&str>) -> Option<Value<'_>> {
        text.map_or(Some(Value::Null), |text| self.redactor.document(text))
    }

    fn inside_text(self, before: Option<&str>, after: Option<&str>) -> Option<(Shape, Vec<Diff>)> {
        if !before.into_iter().chain(after).any(|text| text.contains('\n')) {
            return None;
        }
        let [mut old, mut new] = [before, after].map(|text| self.lines(text.unwrap_or_default()));
        if let (Some(old), Some(new)) = (old.last_mut(), new.last_mut())
            && old.real.ends_with('\n') != new.real.ends_with('\n')
        {
            if old.real.ends_with('\n') { new } else { old }
                .shown
                .push_str("  (no line break at the end)");
        }
        if old.len() < 2 && new.len() < 2 {
            return None;
        }
        let node = |from: Option<usize>, to: Option<usize>| Diff {
            edit: edit(from, to),
            before: from.map(|at| old[at].shown.clone()),
            after: to.map(|at| new[at].shown.clone()),
            ..Diff::default()
        };
        let [real_old, real_new] =
            [&old, &new].map(|lines| lines.iter().map(|line| line.real).collect::<Vec<_>>());
        let pairs = align::lines(&real_old, &real_new);
        let predecessors = unseen::predecessors(&pairs);
        let differing = |from, to: Option<usize>| {
            let note = to.and_then(|to| {
                let (old, new) = (&old[*predecessors.get(&to)?], &new[to]);
                unseen::between_texts(old.real, new.real)
                    .or_else(|| unseen::hidden_part(&old.shown, &new.shown))
            });
            Diff { note, ..node(from, to) }
        };
        let mut nodes =
            align::with_context(&pairs, 2, differing, |at| Some(kept(node(None, Some(at)))));
        if self.redactor.infers() && before.and(after).is_some() {
            counterparts::hide_in_sequence(&mut nodes, self.redactor);
        }
        Some((Shape::Text, nodes))
    }

    fn lines(self, text: &str) -> Vec<Line<'_>> {
        let mut lines = Vec::new();
        let (mut start, mut done, mut shown) = (0, 0, CompactString::default());
        let end = text.len()..text.len();
        for secret in self.redactor.spans(text).into_iter().chain([end]) {
            for piece in text[done..secret.start].split_inclusive('\n') {
                done += piece.len();
                shown.push_str(piece.strip_suffix('\n').unwrap_or(piece));
                if piece.ends_with('\n') {
                    lines
                        .push(Line { real: &text[start..done], shown: std::mem::take(&mut shown) });
                    start = done;
                }
            }
            shown.push_str(if secret.is_empty() { "" } else { SENSITIVE });
            done = secret.end;
        }
        lines.extend((start < text.len()).then(|| Line { real: &text[start..], shown }));
        lines
    }
}
