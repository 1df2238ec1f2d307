//! Puts the harm in a change into words, without its secrets.

use super::{Differ, Redactor};
use crate::harm::{Detail, Evidence, Found, Remark, Scalar};
use crate::plan::Value;
use crate::report::prose::{code, listed};
use crate::report::{Hazard, SENSITIVE};

/// A longer value is left to the diff.
const LONGEST_VALUE: usize = 48;

pub struct Wording<'w> {
    pub sides: [&'w Value<'w>; 2],
    pub redactor: &'w Redactor<'w>,
}

impl Wording<'_> {
    pub fn hazard(&self, found: &Found) -> Hazard {
        let is_secret = found.shown_paths.iter().any(|path| self.is_secret(path));
        let phrase = |Evidence { path, detail }: &Evidence| {
            let words = self.detail(detail).filter(|_| !is_secret);
            let fallback = match detail {
                Detail::Is(_) => "is set",
                Detail::Stays(_) => "stays the same",
                Detail::Swap(..) | Detail::Gains(_) | Detail::Loses(_) | Detail::Words(_) => {
                    "changes"
                }
            };
            format!("{} {}", code(path), words.as_deref().unwrap_or(fallback))
        };
        let phrases: Vec<_> = found.evidence.iter().map(phrase).collect();
        let evidence = if phrases.is_empty() { String::new() } else { listed(&phrases, 4) + ". " };
        Hazard {
            rule: found.rule,
            effect: found.rule.default_effect(),
            message: evidence + found.consequence,
            fix: found.fix.to_owned(),
            rests_on_a_secret: found.shown_paths.iter().any(|path| self.is_declared_secret(path)),
        }
    }

    pub fn remains(&self, remarks: &[Remark]) -> Option<String> {
        let words = |Remark { words, value }: &Remark| {
            let Some((path, value)) = value else { return (*words).to_owned() };
            let shown = self.plain(value, usize::MAX).filter(|_| !self.is_secret(path));
            words.replace("{}", shown.as_deref().unwrap_or(SENSITIVE))
        };
        remarks.iter().map(words).reduce(|all, words| all + ", and " + &words)
    }

    fn detail(&self, detail: &Detail) -> Option<String> {
        let shown = |values: &[Scalar]| {
            let all = values.iter().map(|value| self.plain(value, LONGEST_VALUE));
            let all = all.collect::<Option<Vec<_>>>()?;
            Some(if all.is_empty() { "unset".to_owned() } else { listed(&all, 3) })
        };
        Some(match detail {
            Detail::Swap(old, new) if new.is_empty() && shown(old).is_none() => {
                "is removed".to_owned()
            }
            Detail::Swap(old, new) => format!("{} → {}", shown(old)?, shown(new)?),
            Detail::Is(values) => format!("is {}", shown(values)?),
            Detail::Stays(values) => format!("stays {}", shown(values)?),
            Detail::Gains(values) => format!("gains {}", shown(values)?),
            Detail::Loses(values) => format!("loses {}", shown(values)?),
            Detail::Words(words) => self.redactor.message(words),
        })
    }

    /// Only a single word is shown, since the diff knows best which parts of a script or a document
    /// are secret.
    fn plain(&self, scalar: &Scalar, longest: usize) -> Option<String> {
        let (value, shown) = match scalar {
            Scalar::Bare(text) => (Value::Number(text), text.clone()),
            Scalar::Text(text) => (Value::String(text.into()), code(text)),
            Scalar::Other => return None,
        };
        let is_word = |text: &str| {
            text.len() <= longest
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/*@".contains(c))
        };
        let is_flag = matches!(shown.as_str(), "true" | "false");
        let is_visible = || !Differ::new(self.redactor).literal(&value).contains(SENSITIVE);
        (is_flag || (value.scalar_text().is_some_and(is_word) && is_visible())).then_some(shown)
    }

    fn is_secret(&self, path: &str) -> bool {
        self.is_declared_secret(path)
            || path.split('.').any(|step| self.redactor.is_secret_attribute(step))
    }

    /// Whether the plan or the configuration hides the value at `path`, or a part of it.
    fn is_declared_secret(&self, path: &str) -> bool {
        self.sides.iter().any(|side| has_mark(side, path))
            || path.split('.').any(|step| self.redactor.is_configured_attribute(step))
    }
}

fn has_mark(value: &Value, path: &str) -> bool {
    match value {
        Value::Sensitive(_) => true,
        Value::Map(_) if !path.is_empty() => {
            let (step, rest) = path.split_once('.').unwrap_or((path, ""));
            has_mark(value.get(step), rest)
        }
        value => value.children().any(|child| has_mark(child, path)),
    }
}
