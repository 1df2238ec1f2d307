//! The built-in comment template, or a team's own. A template sees only the view: it cannot read a file
//! or the environment.

use anyhow::{Result, anyhow};
use tera::{Context, ErrorKind, Tera};

use super::view::View;

const BUILT_IN: &str = "plangate/comment.md";

pub struct Template {
    tera: Tera,
    name: String,
    /// A template that has its own way of showing stacks gets each stack with all its changes.
    pub(super) shows_shared_changes: bool,
}

impl Template {
    pub fn built_in() -> Result<Self> {
        let mut tera = Tera::new();
        // The view is escaped already, for Markdown.
        tera.autoescape_on(Vec::<&str>::new());
        tera.add_raw_template(BUILT_IN, include_str!("../../../templates/comment.md.tera"))?;
        Ok(Self { tera, name: BUILT_IN.to_owned(), shows_shared_changes: true })
    }

    /// A team's template may extend the built-in template.
    pub fn custom(name: &str, text: &str) -> Result<Self> {
        let Self { mut tera, .. } = Self::built_in()?;
        tera.add_raw_template(name, &text.replace("\r\n", "\n"))
            .map_err(|error| explain(name, &error))?;
        Ok(Self { tera, name: name.to_owned(), shows_shared_changes: !text.contains("stacks") })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` when the text is longer than `limit`.
    pub(super) fn render(&self, view: &View, limit: usize) -> Result<Option<String>> {
        let mut buffer = vec![0; limit];
        let mut free = &mut buffer[..];
        let rendered = self.tera.render_to(&self.name, &Context::from_serialize(view)?, &mut free);
        let used = limit - free.len();
        if used == limit {
            return Ok(None);
        }
        rendered.map_err(|error| explain(&self.name, &error))?;
        buffer.truncate(used);
        Ok(Some(String::from_utf8(buffer)?))
    }
}

fn explain(name: &str, error: &tera::Error) -> anyhow::Error {
    let problem = match error.kind() {
        ErrorKind::SyntaxError(report) | ErrorKind::RenderingError(report) => {
            format!("line {}: {}", report.span().start_line, report.message())
        }
        // Tera reports an unknown name with its location in the message, as `--> FILE:LINE:COLUMN`.
        _ => {
            let text = error.to_string();
            let (message, place) = text.split_once("--> ").unwrap_or((&text, ""));
            let line = place.lines().next().and_then(|place| place.rsplit(':').nth(1));
            let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            line + message.trim_start_matches("error: ").trim()
        }
    };
    anyhow!("the comment template {name} is not valid: {problem}")
}
