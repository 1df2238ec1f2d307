//! Keeps text from a plan, a branch or a comment from acting as anything but text.

use std::borrow::Cow;

use crate::report::is_invisible;
use crate::report::prose::{self, Span, is_hidden};

/// Makes `text` one line, and writes as escapes the control characters and those that reorder or hide text.
pub fn visible(text: &str) -> Cow<'_, str> {
    spelt_out(text, is_hidden)
}

/// Like [`visible`], but also escapes unusual spaces, which matter in a diff.
pub fn exact(text: &str) -> Cow<'_, str> {
    spelt_out(text, is_invisible)
}

fn spelt_out(text: &str, is_hidden: fn(char) -> bool) -> Cow<'_, str> {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) || !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            c if is_hidden(c) => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// The runner obeys `::name::` at the start of a line, after any blanks, and `##[name]` anywhere.
pub fn without_workflow_commands(text: &str) -> Cow<'_, str> {
    let is_command = |line: &str| line.trim_start().starts_with("::");
    if !text.contains("##[") && !text.lines().any(is_command) {
        return Cow::Borrowed(text);
    }
    let defused = |line: &str| {
        if is_command(line) { line.replacen("::", "\\::", 1) } else { line.to_owned() }
    };
    Cow::Owned(text.replace("##[", "##\\[").split_inclusive('\n').map(defused).collect())
}

/// Separates two code spans, and shows as nothing.
const SPAN_SEPARATOR: &str = "<!-- -->";

/// A Markdown code span.
pub fn code(text: &str) -> String {
    // In a table, parsers disagree on a backslash before an escaped pipe, so the two are kept apart.
    let parted = visible(text).replace("\\|", "\\\n|");
    parted.split('\n').map(prose::code).collect::<Vec<_>>().join(SPAN_SEPARATOR)
}

/// A report's sentence as inline Markdown.
pub fn sentence(text: &str) -> String {
    let mut pieces: Vec<(bool, String)> = Vec::new();
    // Two code spans side by side would read as one with backticks inside, so neighbours are joined.
    let mut add = |is_code: bool, text: &str| match pieces.last_mut() {
        _ if text.is_empty() => {}
        Some((was_code, last)) if *was_code == is_code => last.push_str(text),
        _ => pieces.push((is_code, text.to_owned())),
    };
    for span in prose::spans(text.trim()) {
        match span {
            Span::Code(text) => add(true, text),
            Span::Text(text) => {
                for (position, word) in text.split(char::is_whitespace).enumerate() {
                    add(false, if position > 0 { " " } else { "" });
                    add(github_would_link(word), word);
                }
            }
        }
    }
    let shown = |(is_code, text): (bool, String)| {
        if is_code { code(&text) } else { plain(&visible(&text)) }
    };
    let markdown: String = pieces.into_iter().map(shown).collect();
    // "1. x" would start a list.
    let digits = markdown.bytes().take_while(u8::is_ascii_digit).count();
    let starts_block =
        markdown[digits..].starts_with(if digits > 0 { &['.', ')'][..] } else { &['-', '+', '='] });
    if starts_block {
        format!("{}\\{}", &markdown[..digits], &markdown[digits..])
    } else {
        markdown
    }
}

/// GitHub finds mentions, references, links, emoji and maths after it undoes escapes. Only code spans
/// are exempt.
fn github_would_link(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    word.contains(['@', '#', '$'])
        || word.matches(':').count() > 1
        || ["://", "www.", "gh-"].iter().any(|mark| lower.contains(mark))
}

fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '|' => escaped.push_str("&#124;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' => escaped.extend(['\\', c]),
            c => escaped.push(c),
        }
    }
    escaped
}

/// Inline Markdown for a table cell, where a pipe ends the cell even inside code.
pub fn cell(markdown: &str) -> String {
    markdown.replace('|', "\\|")
}

/// A block of code that no line of `body` can end.
pub fn fenced(language: &str, body: &str) -> String {
    let fence = "`".repeat(prose::longest_backtick_run(body).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches('\n'))
}

/// Escapes the label of a Mermaid node: all but the plainest characters become entities.
pub fn mermaid(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || " ._-".contains(c);
    let shown = |c: char| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) };
    visible(text).chars().map(shown).collect()
}

/// Escapes the target of a Markdown link.
pub fn link_target(url: &str) -> String {
    use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
    const ENDS_A_LINK: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'(')
        .add(b')')
        .add(b'<')
        .add(b'>')
        .add(b'\\')
        .add(b'|')
        .add(b'"')
        .add(b'`');
    utf8_percent_encode(url, ENDS_A_LINK).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use comrak::nodes::NodeValue;
    use proptest::prelude::*;

    /// The text of a document, which must hold nothing but `allowed` structure, text and code.
    fn only_text(markdown: &str, allowed: impl Fn(&NodeValue) -> bool) -> String {
        let mut options = comrak::Options::default();
        options.extension.table = true;
        options.extension.autolink = true;
        options.extension.strikethrough = true;
        let arena = comrak::Arena::new();
        let mut text = String::new();
        for node in comrak::parse_document(&arena, markdown, &options).descendants() {
            match &node.data.borrow().value {
                NodeValue::Text(part) => {
                    assert!(!part.contains(['@', '#']), "{markdown}");
                    text.push_str(part);
                }
                NodeValue::Code(code) => text.push_str(&code.literal),
                NodeValue::Document => {}
                NodeValue::HtmlInline(html) if html == SPAN_SEPARATOR => {}
                other => assert!(allowed(other), "{other:?} in {markdown}"),
            }
        }
        text
    }

    const NASTY: &str = r"(a|1|\.| |`|``|\||\\|\*|_|~|#1|@t|<b>|</details>|&amp;|\[x\]\(y\)|!|-|\+|=|>|\n|http://a\.b|:){1,10}";

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_sentence_stays_one_paragraph_of_text(text in NASTY) {
            let shown = only_text(&sentence(&text), |node| matches!(node, NodeValue::Paragraph));
            let letters = |text: &str| text.replace("\\n", "").replace(['`', ' ', '\n'], "");
            prop_assert_eq!(letters(&shown), letters(&text));
        }

        #[test]
        fn code_in_a_cell_comes_out_exactly(text in NASTY) {
            let text = format!("{text}x");
            let table = format!("| h |\n|---|\n| {} |\n", cell(&code(&text)));
            let is_table = |node: &NodeValue| matches!(node, NodeValue::Table(_) | NodeValue::TableRow(_) | NodeValue::TableCell);
            prop_assert_eq!(only_text(&table, is_table), format!("h{}", visible(&text)));
        }

        #[test]
        fn no_workflow_command_survives(text in r"(:|::|#|##\[|\[| |\t|\n|a){0,12}") {
            let safe = without_workflow_commands(&text);
            prop_assert!(!safe.contains("##[") && !safe.lines().any(|line| line.trim_start().starts_with("::")));
        }
    }
}
