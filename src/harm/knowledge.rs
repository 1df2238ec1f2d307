//! The format of the data files in `knowledge/`, which `docs/harm.md` describes.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use serde::Deserialize;

use super::expiry::Selectors;
use super::firewall::Fields;
use super::values::{Conditions, Paths, Test};
use crate::pattern::Pattern;
use crate::report::rule::HarmRule;

/// Each file, after the prefixes of the types that it describes. The last file has all other types.
pub const FILES: [(&[&str], &str); 7] = [
    (&["aws_"], include_str!("knowledge/aws.yml")),
    (&["azurerm_"], include_str!("knowledge/azurerm.yml")),
    (&["google_"], include_str!("knowledge/google.yml")),
    (&["kubernetes_", "helm_"], include_str!("knowledge/kubernetes.yml")),
    (&["github_"], include_str!("knowledge/github.yml")),
    (&["cloudflare_"], include_str!("knowledge/cloudflare.yml")),
    (&[""], include_str!("knowledge/other.yml")),
];

#[cfg(test)]
type Example = serde_json::Value;
#[cfg(not(test))]
type Example = serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Provider {
    pub holds_data: Types,
    #[serde(default)]
    pub remains: Vec<Remains>,
    #[serde(default)]
    pub hazards: Vec<Hazard>,
}

/// One kind of harmful change.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(not(test), expect(dead_code, reason = "tests read the source and the examples"))]
pub struct Hazard {
    pub rule: HarmRule,
    pub types: Types,
    #[serde(default = "only_updates")]
    pub actions: Vec<Verb>,
    /// An attribute, and the `TYPE.ATTRIBUTE` of the resource that it refers to.
    #[serde(default)]
    pub belongs_to: BTreeMap<String, String>,
    /// The attributes that say which real object the resource is, or configures.
    #[serde(default)]
    pub scope: Vec<String>,
    /// The attribute whose JSON the other paths lead into.
    pub document: Option<String>,
    /// The block that is examined once for each time that it is repeated.
    pub each: Option<String>,
    /// The attribute by which a repeated block is matched with its earlier self.
    pub match_by: Option<String>,
    #[serde(default)]
    pub attribute: Paths,
    pub direction: Direction,
    /// The values that stand for "no limit".
    pub unlimited: Option<Test>,
    #[serde(default, rename = "where")]
    pub now: Conditions,
    #[serde(default)]
    pub was: Conditions,
    pub consequence: String,
    pub fix: String,
    pub source: String,
    pub trips: [Example; 2],
    pub passes: [Example; 2],
    #[serde(skip)]
    shown_paths: OnceLock<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Becomes(Test),
    Leaves(Test),
    Is(Test),
    Falls,
    /// The version falls by at least this many minor versions.
    VersionFalls(u64),
    Changes,
    Gains,
    Loses,
    KeepsName,
    Widens(Selectors),
    Opens(Fields),
    AdmitsAnyone,
    DropsCondition,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Create,
    Update,
    Replace,
    Destroy,
}

/// What is left after a destroy.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(test), expect(dead_code, reason = "tests read the example"))]
pub struct Remains {
    pub types: Types,
    #[serde(default)]
    pub was: Conditions,
    pub say: String,
    /// The attribute whose value takes the place of `{}` in `say`.
    pub value: Option<String>,
    pub example: Example,
}

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Types(pub Vec<Pattern>);

fn only_updates() -> Vec<Verb> {
    vec![Verb::Update]
}

/// A file is parsed only when a plan has one of its types.
pub fn for_type(kind: &str) -> Result<&'static Provider> {
    static PARSED: [OnceLock<Result<Provider, String>>; FILES.len()] =
        [const { OnceLock::new() }; FILES.len()];
    let describes = |(prefixes, _): &(&[&str], &str)| prefixes.iter().any(|p| kind.starts_with(p));
    let position = FILES.iter().position(describes).unwrap_or(FILES.len() - 1);
    let parsed = PARSED[position].get_or_init(|| {
        let options = serde_saphyr::options! { strict_booleans: true };
        serde_saphyr::from_str_with_options(FILES[position].1, options).map_err(|e| e.to_string())
    });
    parsed.as_ref().map_err(|error| {
        anyhow!("plangate's built-in rules are broken. This is a bug; please report it: {error}")
    })
}

impl Hazard {
    /// The paths, from the resource down, of the values that a finding may show.
    pub fn shown_paths(&self) -> &[String] {
        self.shown_paths.get_or_init(|| self.find_shown_paths())
    }

    fn find_shown_paths(&self) -> Vec<String> {
        let own = match &self.direction {
            Direction::Opens(fields) => fields.paths().collect(),
            _ => self.attribute.0.iter().collect::<Vec<_>>(),
        };
        let own = own.into_iter().map(|path| self.full_path(path));
        self.document.clone().map_or_else(|| own.collect(), |document| vec![document])
    }

    /// The path from the resource down. A path that starts with `/` is such a path already.
    pub fn full_path(&self, path: &str) -> String {
        let outer = self.document.iter().chain(&self.each).map(String::as_str);
        match path.strip_prefix('/') {
            Some(from_resource) => from_resource.to_owned(),
            None => outer.chain([path]).collect::<Vec<_>>().join("."),
        }
    }
}

impl Types {
    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(kind))
    }
}

impl From<Vec<String>> for Types {
    fn from(written: Vec<String>) -> Self {
        Self(written.iter().map(|kind| Pattern::new(kind)).collect())
    }
}
