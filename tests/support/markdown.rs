//! Reads a comment as GitHub would, so that tests assert on what a reviewer sees.

use comrak::nodes::{AstNode, NodeValue};

#[derive(Default)]
pub struct Page {
    /// The cells of each table row but the headers.
    pub rows: Vec<Vec<String>>,
    pub headings: Vec<String>,
    /// Text outside code, where GitHub looks for mentions and references.
    pub prose: String,
    pub html: String,
    pub links: Vec<String>,
    /// The blocks of code, joined, by language.
    pub code: std::collections::BTreeMap<String, String>,
}

fn text_of<'a>(node: &'a AstNode<'a>) -> String {
    let part = |node: &AstNode| match &node.data.borrow().value {
        NodeValue::Text(text) => text.to_string(),
        NodeValue::Code(code) => code.literal.clone(),
        _ => String::new(),
    };
    node.descendants().map(part).collect()
}

/// Also checks that the comment fits, and that every fold is closed.
pub fn read(markdown: &str) -> Page {
    assert!(markdown.len() < 65_536, "{} bytes", markdown.len());
    let mut options = comrak::Options::default();
    options.extension.table = true;
    options.extension.autolink = true;
    options.extension.strikethrough = true;
    options.extension.alerts = true;
    let arena = comrak::Arena::new();
    let mut page = Page::default();
    for node in comrak::parse_document(&arena, markdown, &options).descendants() {
        match &node.data.borrow().value {
            NodeValue::TableRow(row) if !row.header => {
                page.rows.push(node.children().map(text_of).collect())
            }
            NodeValue::Heading(_) => page.headings.push(text_of(node)),
            NodeValue::Text(text) => page.prose.push_str(text),
            NodeValue::HtmlBlock(block) => page.html.push_str(&block.literal),
            NodeValue::HtmlInline(html) => page.html.push_str(html),
            NodeValue::Link(link) | NodeValue::Image(link) => page.links.push(link.url.clone()),
            NodeValue::CodeBlock(block) => {
                assert!(block.fenced && block.closed, "{}", block.literal);
                page.code.entry(block.info.clone()).or_default().push_str(&block.literal);
            }
            _ => {}
        }
    }
    assert_eq!(page.html.matches("<details").count(), page.html.matches("</details>").count());
    page
}
