//! The arguments that reach the engine's `plan`: ours, the user's, those in `TF_CLI_ARGS`, and those
//! of a Terragrunt unit.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Flags that take their value as the next argument, unless it is given with `=`.
const WITH_VALUE: [&str; 12] = [
    "var",
    "var-file",
    "target",
    "exclude",
    "replace",
    "out",
    "state",
    "parallelism",
    "lock-timeout",
    "target-file",
    "exclude-file",
    "invoke",
];

type Flag = (String, Option<String>);

#[derive(Clone, Default)]
pub struct Arguments {
    /// Name and value, in the order in which the engine reads them.
    flags: Vec<Flag>,
    /// How many of the first flags Terragrunt adds to a plan by itself.
    from_unit: usize,
}

impl Arguments {
    /// `TF_CLI_ARGS` and `TF_CLI_ARGS_plan` are taken in here and hidden from the engine, so they
    /// can neither act unseen nor break the other commands.
    pub fn new(var_files: &[String], given: &[String]) -> Result<Self> {
        let mut words = Vec::new();
        for name in ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"] {
            let value = std::env::var(name).unwrap_or_default();
            words.extend(
                shlex::split(&value).with_context(|| format!("{name} has an unclosed quote"))?,
            );
        }
        words.extend(var_files.iter().map(|file| format!("-var-file={file}")));
        words.extend_from_slice(given);
        Self::parse(words)
    }

    pub fn parse(words: Vec<String>) -> Result<Self> {
        let arguments = Self::parse_allowing_out(words)?;
        ensure!(
            !arguments.flags.iter().any(|(name, _)| name == "out"),
            "plangate sets the engine's `-out` itself; choose the directory with `--out`"
        );
        Ok(arguments)
    }

    /// A unit may set `-out`, since plangate's own comes later and wins.
    pub(super) fn parse_allowing_out(words: Vec<String>) -> Result<Self> {
        let mut flags = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = word.trim_start_matches('-');
            if flag.is_empty() || flag == word {
                bail!(
                    "one of the engine arguments is not a flag. Each must be a flag of `plan`, such as `-var=name=value`"
                );
            }
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (flag, WITH_VALUE.contains(&flag).then(|| words.next()).flatten()),
            };
            ensure!(
                name != "state",
                "plangate cannot check the state of a plan that uses `-state`; set `path` in a `local` backend instead"
            );
            flags.push((name.to_owned(), value));
        }
        Ok(Self { flags, from_unit: 0 })
    }

    pub(super) fn set_unit_flags(&mut self, unit: Self) {
        let count = unit.flags.len();
        self.flags.splice(..self.from_unit, unit.flags);
        self.from_unit = count;
    }

    /// The flags that plangate passes to `plan`. Terragrunt adds a unit's flags itself.
    pub fn all(&self) -> impl Iterator<Item = String> {
        self.flags.iter().skip(self.from_unit).map(word)
    }

    /// The arguments for a plan that only refreshes, with the same variables.
    pub fn for_refresh(&self, refresh_only: bool) -> Self {
        let (unit, own) = self.flags.split_at(self.from_unit);
        let kept = own.iter().filter(|flag| is_variable(flag) || flag.0 == "parallelism");
        let mut flags: Vec<_> = unit.iter().chain(kept).cloned().collect();
        flags.push(("refresh".to_owned(), Some("true".to_owned())));
        flags.extend(refresh_only.then(|| ("refresh-only".to_owned(), None)));
        Self { flags, from_unit: self.from_unit }
    }

    /// Only `-var` and `-var-file`.
    pub(super) fn variables(&self) -> impl Iterator<Item = String> {
        self.flags.iter().filter(|flag| is_variable(flag)).map(word)
    }

    pub(super) fn without_variables(&self) -> impl Iterator<Item = String> {
        self.flags.iter().filter(|flag| !is_variable(flag)).map(word)
    }

    /// The variables for a command other than `plan` and `apply`. A unit's variable file is left out
    /// if it is not in `dir`, since a hook may write it only for those two.
    pub(super) fn variables_in(&self, dir: &Path) -> Vec<String> {
        let is_missing = |(name, file): &Flag| {
            name == "var-file" && file.as_ref().is_some_and(|file| !dir.join(file).exists())
        };
        let (unit, own) = self.flags.split_at(self.from_unit);
        let flags = unit.iter().filter(|flag| !is_missing(flag)).chain(own);
        flags.filter(|flag| is_variable(flag)).map(word).collect()
    }

    /// The variables of the stack in `dir`, for a command that runs in another directory.
    pub(super) fn variables_from_anywhere(&self, dir: &Path, automatic: &[String]) -> Vec<String> {
        let file_flag = |file: &str| format!("-var-file={}", dir.join(file).display());
        let given = self.variables_in(dir).into_iter();
        let given =
            given.map(|flag| flag.strip_prefix("-var-file=").map(file_flag).unwrap_or(flag));
        automatic.iter().map(|file| file_flag(file)).chain(given).collect()
    }

    pub fn values_of(&self, flag: &str) -> impl Iterator<Item = &str> {
        self.flags
            .iter()
            .filter(move |(name, _)| name == flag)
            .filter_map(|(_, value)| value.as_deref())
    }

    /// `-refresh=false` leaves no trace in the plan.
    pub fn skips_refresh(&self) -> bool {
        let last = self.flags.iter().rfind(|(name, _)| name == "refresh");
        last.is_some_and(|(_, value)| is_off(value.as_deref()))
    }

    pub fn has(&self, flag: &str) -> bool {
        let last = self.flags.iter().rfind(|(name, _)| name.trim_end_matches("-file") == flag);
        last.is_some_and(|(name, value)| {
            WITH_VALUE.contains(&name.as_str()) || !is_off(value.as_deref())
        })
    }
}

/// The flag of `TF_CLI_ARGS` that matters to the apply of a saved plan, which does not keep it.
pub(super) fn parallelism_in_environment() -> Option<String> {
    let words = shlex::split(&std::env::var("TF_CLI_ARGS").ok()?)?;
    let arguments = Arguments::parse_allowing_out(words).ok()?;
    arguments.values_of("parallelism").last().map(|count| format!("-parallelism={count}"))
}

fn is_variable((name, _): &Flag) -> bool {
    name == "var" || name == "var-file"
}

/// Parses a boolean flag as Go does.
fn is_off(value: Option<&str>) -> bool {
    matches!(value, Some("0" | "f" | "F" | "false" | "False" | "FALSE"))
}

fn word((name, value): &Flag) -> String {
    value.as_ref().map_or_else(|| format!("-{name}"), |value| format!("-{name}={value}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_is_read_as_the_engine_reads_it() {
        let parsed =
            |line: &str| Arguments::parse(line.split(' ').map(str::to_owned).collect()).unwrap();
        for (line, is_on) in [
            ("-destroy", true),
            ("-destroy=0", false),
            ("-destroy -destroy=False", false),
            ("-destroy=f -destroy=T", true),
        ] {
            assert_eq!(parsed(line).has("destroy"), is_on, "{line}");
            assert_eq!(
                parsed(&line.replace("destroy", "refresh")).skips_refresh(),
                !is_on,
                "{line}"
            );
        }
        assert!(parsed("-target-file false").has("target"));
    }
}
