//! Takes YAML apart by its indentation, and puts it together again with its comments and its wording.

use serde_json::Value;

/// One key of a mapping with its value, or one item of a list, without the indentation of its level.
#[derive(Clone)]
pub struct Block {
    /// The comments and blank lines above it.
    pub above: String,
    pub text: String,
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#') || line.starts_with("---")
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn indented(text: &str) -> String {
    text.lines()
        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") })
        .collect()
}

pub fn split(text: &str) -> Vec<Block> {
    let level = text.lines().find(|line| !is_remark(line)).map_or(0, indentation);
    let (mut blocks, mut above) = (Vec::<Block>::new(), String::new());
    for line in text.lines().map(|line| &line[indentation(line).min(level)..]) {
        // A list may stand at the level of its key.
        let continues = |last: &&mut Block| {
            line.starts_with(' ') || (line.starts_with('-') && !last.text.starts_with('-'))
        };
        if line.is_empty()
            || (is_remark(line) && !line.starts_with(' '))
            || (is_remark(line) && blocks.is_empty())
        {
            above.extend([line, "\n"]);
        } else if let Some(last) = blocks.last_mut().filter(continues) {
            last.text.extend([&std::mem::take(&mut above), line, "\n"]);
        } else {
            blocks.push(Block { above: std::mem::take(&mut above), text: format!("{line}\n") });
        }
    }
    blocks.last_mut().iter_mut().for_each(|last| last.text += &above);
    blocks
}

pub fn join(blocks: &[Block]) -> String {
    blocks.iter().flat_map(|block| [block.above.as_str(), &block.text]).collect()
}

pub fn find<'b>(blocks: &'b [Block], key: &str) -> Option<&'b Block> {
    blocks.iter().find(|block| block.key() == key)
}

impl Block {
    pub fn new(text: String) -> Self {
        Self { above: String::new(), text }
    }

    pub fn key(&self) -> &str {
        self.text.split(':').next().unwrap_or_default().trim_matches(['"', '\''])
    }

    /// The key's value or the item. It is null if the block cannot be read alone.
    pub fn value(&self) -> Value {
        match serde_saphyr::from_str(&self.text) {
            Ok(Value::Array(items)) => items.into_iter().next().unwrap_or_default(),
            Ok(Value::Object(entries)) => entries.into_values().next().unwrap_or_default(),
            _ => Value::Null,
        }
    }

    /// The keys or the items inside. Those in brackets are written out one to a line.
    pub fn inside(&self) -> Vec<Self> {
        let (first, rest) = self.text.split_once('\n').unwrap_or_default();
        let start = first
            .strip_prefix('-')
            .or(first.split_once(':').map(|(_, value)| value))
            .unwrap_or_default();
        match self.value() {
            Value::Object(entries) if start.trim_start().starts_with('{') => {
                entries.iter().map(|(key, value)| Self::new(format!("{key}: {value}\n"))).collect()
            }
            Value::Array(items) if start.trim_start().starts_with('[') => {
                items.iter().map(|item| Self::new(format!("- {item}\n"))).collect()
            }
            _ if first.starts_with('-') => split(&format!(" {start}\n{rest}")),
            _ => split(rest),
        }
    }

    /// The same key or item, with these blocks inside.
    pub fn with_inside(&self, blocks: &[Self]) -> Self {
        let (inside, first) =
            (indented(&join(blocks)), self.text.lines().next().unwrap_or_default());
        let text = match first.split_once(':') {
            _ if first.starts_with('-')
                && blocks.first().is_some_and(|block| block.above.is_empty()) =>
            {
                format!("-{}", &inside[1..])
            }
            _ if first.starts_with('-') => format!("-\n{inside}"),
            Some((key, value)) if value.trim_start().starts_with(['{', '[']) => {
                format!("{key}:\n{inside}")
            }
            _ => format!("{first}\n{inside}"),
        };
        Self { above: self.above.clone(), text }
    }
}
