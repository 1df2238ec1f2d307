//! What `init` has guessed about a repository's stacks, and how that is written in the configuration.

use std::collections::BTreeSet;

use crate::report::prose::in_yaml;

#[derive(Default)]
pub struct Layout {
    /// The value of `engine`, and a remark on it.
    pub engine: Option<(String, String)>,
    pub entries: Vec<Entry>,
    pub ignore: BTreeSet<String>,
    pub environments: Vec<Environment>,
    /// One sentence for each guess, for a person to check.
    pub guesses: Vec<String>,
}

/// An entry under `stacks`.
#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub name: Option<String>,
    pub dir: String,
    pub each: Option<Each>,
    pub workspace: Option<String>,
    pub var_files: Vec<String>,
    pub backend_config: Vec<String>,
    pub watch: Vec<String>,
    pub depends_on: Vec<String>,
    pub environment: Option<String>,
    pub engine: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Each {
    Files(String),
    Names(Vec<String>),
}

pub struct Environment {
    pub name: String,
    pub stacks: Vec<String>,
    pub after: Vec<String>,
}

fn list<'t>(texts: impl IntoIterator<Item = &'t String>) -> Option<String> {
    let items: Vec<_> = texts.into_iter().map(|text| in_yaml(text)).collect();
    (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
}

fn settings<const N: usize>(all: [(&str, Option<String>); N]) -> Vec<String> {
    all.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?))).collect()
}

impl Entry {
    fn in_yaml(&self) -> String {
        let text = |value: &Option<String>| value.as_deref().map(in_yaml);
        let each = self.each.as_ref().and_then(|each| match each {
            Each::Files(pattern) => Some(in_yaml(pattern)),
            Each::Names(names) => list(names),
        });
        let settings = settings([
            ("name", text(&self.name)),
            ("dir", Some(in_yaml(&self.dir))),
            ("each", each),
            ("workspace", text(&self.workspace)),
            ("var-files", list(&self.var_files)),
            ("backend-config", list(&self.backend_config)),
            ("watch", list(&self.watch)),
            ("depends-on", list(&self.depends_on)),
            ("environment", text(&self.environment)),
            ("engine", text(&self.engine)),
        ]);
        format!("  - {}\n", settings.join("\n    "))
    }
}

impl Layout {
    pub fn in_yaml(&self) -> String {
        let mut text = String::new();
        if let Some((engine, remark)) = &self.engine {
            text += &format!("engine: {engine} # {remark}\n");
        }
        if !self.entries.is_empty() {
            text += "discover: true # any other root module is a stack too\nstacks:\n";
            text.extend(self.entries.iter().map(Entry::in_yaml));
        }
        text.extend(list(&self.ignore).map(|ignored| format!("ignore: {ignored}\n")));
        if !self.environments.is_empty() {
            text += "environments:\n";
        }
        for Environment { name, stacks, after } in &self.environments {
            let settings = settings([("stacks", list(stacks)), ("after", list(after))]);
            text += &format!("  {}: {{{}}}\n", in_yaml(name), settings.join(", "));
        }
        text
    }
}
