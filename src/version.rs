//! The versions of the engines and of Terragrunt, and the constraints on them.

/// A version or a constraint, and where it is asked for.
#[derive(Clone, Debug)]
pub struct Pinned {
    pub text: String,
    pub source: String,
}

/// A pin that only moves to another line is the same pin.
impl PartialEq for Pinned {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// Which releases of a program a stack can run on.
#[derive(Clone, Default, PartialEq)]
pub struct Wanted {
    /// A version, the start of one such as `1.11`, or `latest`.
    pub version: Option<Pinned>,
    /// The values of `required_version`.
    pub constraints: Vec<Pinned>,
}

/// The text is checked strictly, since it goes into a workflow and the version file may be a link
/// to any file.
pub fn is_version(text: &str) -> bool {
    let is_plain =
        text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    text == "latest"
        || (is_plain && text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('.'))
}

/// Returns `None` for a pre-release, and for anything that is no version.
pub fn numbers(version: &str) -> Option<Vec<u64>> {
    version.trim().trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect()
}

/// Whether a constraint in the syntax of `required_version` allows this version. A constraint that
/// cannot be read allows any, and is left for the engine to report.
pub fn allows(constraint: &str, version: &[u64]) -> bool {
    let padded = |parts: &[u64]| [0, 1, 2].map(|at| parts.get(at).copied().unwrap_or(0));
    constraint.split(',').map(str::trim).all(|term| {
        let number = term.trim_start_matches(['=', '!', '<', '>', '~', ' ']);
        let Some(bound) = numbers(number) else { return true };
        let order = padded(version).cmp(&padded(&bound));
        match term[..term.len() - number.len()].trim() {
            "" | "=" => order.is_eq(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            "~>" => order.is_ge() && version.starts_with(&bound[..bound.len() - 1]),
            _ => true,
        }
    })
}

impl Wanted {
    /// The one release that the pin names, if it names only one.
    pub fn exact(&self) -> Option<&str> {
        let text = self.version.as_ref()?.text.as_str();
        (text.split('.').count() >= 3).then_some(text)
    }

    pub fn accepts(&self, version: &str) -> bool {
        if let Some(exact) = self.exact() {
            return exact == version;
        }
        let start = self.version.as_ref().and_then(|pin| numbers(&pin.text)).unwrap_or_default();
        numbers(version).is_some_and(|version| {
            version.starts_with(&start)
                && self.constraints.iter().all(|constraint| allows(&constraint.text, &version))
        })
    }

    /// The newest of these releases that fits, or the oldest for the pin `min-required`.
    pub fn choose<'r>(&self, releases: impl Iterator<Item = &'r str>) -> Option<&'r str> {
        let fitting = releases.filter(|release| self.accepts(release));
        match &self.version {
            Some(pin) if pin.text == "min-required" => fitting.min_by_key(|one| numbers(one)),
            _ => fitting.max_by_key(|one| numbers(one)),
        }
    }

    /// Each demand with its source, as in "`1.9.1` from .tool-versions:2".
    pub fn described(&self) -> String {
        let constraints = self.constraints.iter().filter(|_| self.exact().is_none());
        let demands = self.version.iter().chain(constraints);
        let demands: Vec<_> =
            demands.map(|one| format!("`{}` from {}", one.text, one.source)).collect();
        if demands.is_empty() { "any version".to_owned() } else { demands.join(" and ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_release_that_every_demand_allows_is_chosen() {
        let releases = ["1.5.7", "1.9.8", "1.10.0", "1.10.5", "1.15.5", "1.16.0-rc1", "2.0.0"];
        let pinned = |text: &str| Pinned { text: text.to_owned(), source: String::new() };
        for (version, constraints, chosen) in [
            ("", "", "2.0.0"),
            ("latest", "~> 1.5", "1.15.5"),
            ("", "~> 1.10.0", "1.10.5"),
            ("", "~>1", "2.0.0"),
            ("", ">= 1.9, < 1.15; != 1.10.5", "1.10.0"),
            ("", "1.9.8", "1.9.8"),
            ("", "<= 1.9", "1.5.7"),
            ("", "> 2", ""),
            ("1.10", "", "1.10.5"),
            ("1.1", "", ""),
            ("min-required", ">= 1.6", "1.9.8"),
            ("1.16.0-rc1", "", "1.16.0-rc1"),
        ] {
            let wanted = Wanted {
                version: Some(pinned(version)).filter(|_| !version.is_empty()),
                constraints: constraints.split(';').map(pinned).collect(),
            };
            let found = wanted.choose(releases.into_iter()).unwrap_or_default();
            assert_eq!(found, chosen, "{version} {constraints}");
        }
    }
}
