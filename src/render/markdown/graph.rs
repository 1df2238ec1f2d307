//! A Mermaid graph of the replacements that force each other, where words alone are hard to follow.

use std::collections::{HashMap, HashSet};

use crate::address;
use crate::render::escape::{fenced, mermaid};
use crate::report::Change;
use crate::report::prose::shortened;

/// With more arrows than this, a block's instances share a node.
const MOST_FOR_INSTANCES: usize = 12;
const MOST_ARROWS: usize = 24;

/// `None` unless a cascade branches or has three steps.
pub fn render(changes: &[Change]) -> Option<String> {
    let arrows = changes
        .iter()
        .filter_map(|change| Some((change.caused_by.as_deref()?, change.address.as_str())));
    let mut arrows: Vec<_> = arrows.collect();
    let mut ends: HashMap<&str, usize> = HashMap::new();
    arrows
        .iter()
        .flat_map(|(from, to)| [from, to])
        .for_each(|end| *ends.entry(end).or_default() += 1);
    arrows.retain(|(from, to)| ends[from] > 1 || ends[to] > 1);
    let name = |end: &str| {
        if arrows.len() > MOST_FOR_INSTANCES { address::block(end) } else { end.to_owned() }
    };
    let mut seen = HashSet::new();
    let named = arrows.iter().map(|(from, to)| [name(from), name(to)]);
    let named: Vec<_> = named.filter(|arrow| seen.insert(arrow.clone())).collect();
    let (mut nodes, mut text) = (Vec::new(), "flowchart LR\n".to_owned());
    for arrow in named.iter().take(MOST_ARROWS) {
        let [from, to] =
            arrow.each_ref().map(|end| match nodes.iter().position(|node| *node == end) {
                Some(number) => format!("n{number}"),
                None => {
                    nodes.push(end);
                    format!("n{}[\"{}\"]", nodes.len() - 1, mermaid(&shortened(end, 100)))
                }
            });
        text += &format!("  {from} --> {to}\n");
    }
    if named.len() > MOST_ARROWS {
        text += &format!("  more[\"and {} more\"]\n", named.len() - MOST_ARROWS);
    }
    (!named.is_empty()).then(|| fenced("mermaid", &text))
}
