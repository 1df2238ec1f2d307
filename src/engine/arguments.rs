//! The arguments that reach the engine's `plan`: ours, the user's, and those in `TF_CLI_ARGS`.

use anyhow::{Context, Result, bail};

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

#[derive(Clone, Default)]
pub struct Arguments {
    /// Name and value, in the order in which the engine reads them.
    flags: Vec<(String, Option<String>)>,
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
        let mut flags = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let flag = word.trim_start_matches('-');
            if flag.is_empty() || flag == word {
                bail!(
                    "engine arguments must be flags of `plan`, such as `-var=name=value`, and one is not"
                );
            }
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (flag, WITH_VALUE.contains(&flag).then(|| words.next()).flatten()),
            };
            match name {
                "out" => bail!(
                    "plangate sets the engine's `-out` itself; choose the folder with `--out`"
                ),
                "state" => bail!(
                    "with `-state` the plan's state cannot be checked; \
                     set `path` in a `local` backend instead"
                ),
                _ => flags.push((name.to_owned(), value)),
            }
        }
        Ok(Self { flags })
    }

    pub fn all(&self) -> impl Iterator<Item = String> {
        self.flags.iter().map(word)
    }

    /// Only `-var` and `-var-file`, which OpenTofu needs for every command.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        self.flags.iter().filter(|(name, _)| name == "var" || name == "var-file").map(word)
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

/// As Go reads a switch.
fn is_off(value: Option<&str>) -> bool {
    matches!(value, Some("0" | "f" | "F" | "false" | "False" | "FALSE"))
}

fn word((name, value): &(String, Option<String>)) -> String {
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
