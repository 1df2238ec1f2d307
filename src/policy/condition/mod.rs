//! A rule's `when`: a CEL expression over one change.
//!
//! CEL's own errors print their operands, secrets included, so none of their text is ever kept.

mod guard;
mod strict;
mod values;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail, ensure};
use cel::common::functions::Function;
use cel::common::types::{CelBool, DYN_TYPE};
use cel::{Context, Env, ExecutionError, IdedExpr};

use super::subject::Subject;
use crate::plan::Value;

const LONGEST: usize = 4096;

pub struct Condition {
    expression: IdedExpr,
    pub(super) reads: Reads,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Address,
    Type,
    Action,
    Stack,
    Before,
    After,
    Changed,
    Unknown,
}

/// The variables and attributes that conditions read. Only these are converted to CEL values.
#[derive(Default)]
pub struct Reads {
    variables: BTreeSet<Variable>,
    attributes: BTreeSet<String>,
    every_attribute: bool,
}

/// The variables of one change, on which any number of conditions can be evaluated.
pub struct Bindings<'v>(Context<'v, 'v>);

/// Why a condition could not be evaluated.
pub type EvaluationError = &'static str;

fn environment() -> Result<Arc<Env>> {
    static ENVIRONMENT: OnceLock<Option<Arc<Env>>> = OnceLock::new();
    let build = || {
        let mut env = Env::stdlib();
        env.add_extension(cel::extensions::strings).ok()?;
        env.add_overload(guard::OPEN, guard::OPEN, vec![DYN_TYPE], values::open).ok()?;
        env.add_overload(guard::KNOWN, guard::KNOWN, vec![DYN_TYPE], values::known).ok()?;
        let stand_ins: [(_, Function); 4] = [
            (strict::EQUALS, strict::equals),
            (strict::WITHIN, strict::within),
            (strict::HAS_PATH, strict::has_path),
            (strict::MATCHES, strict::matches),
        ];
        stand_ins
            .into_iter()
            .try_for_each(|(name, function)| {
                env.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function)
            })
            .ok()?;
        Some(Arc::new(env))
    };
    ENVIRONMENT.get_or_init(build).clone().ok_or_else(|| anyhow!("cannot set up CEL"))
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self> {
        ensure!(source.len() <= LONGEST, "it is longer than the limit of {LONGEST} bytes");
        let program = match environment()?.compile(source) {
            Ok(program) => program,
            Err(errors) => match errors.errors.first() {
                Some(error) => bail!(
                    "{:.200} (at character {} of the condition). Conditions are written in CEL: use `==`, `&&` and `||`, and test for a key that has a dash with `\"a-b\" in after.tags`",
                    error.msg,
                    error.pos.1.max(1)
                ),
                None => bail!("it cannot be parsed"),
            },
        };
        let (expression, reads) = guard::rewrite(program.expression().clone())?;
        Ok(Self { expression, reads })
    }

    pub fn holds(&self, bindings: &Bindings) -> Result<bool, EvaluationError> {
        match cel::Value::resolve_val(&self.expression, &bindings.0) {
            Ok(value) => value
                .downcast_ref::<CelBool>()
                .map(|flag| *flag.inner())
                .ok_or("the condition's result is not true or false"),
            Err(ExecutionError::FunctionError { function, .. }) if function == guard::KNOWN => {
                Err("the condition reads a value that is known only after apply")
            }
            Err(ExecutionError::NoSuchKey(_)) => Err(
                "the condition reads an attribute that is missing; test for the attribute with `has`",
            ),
            Err(_) => Err(
                "the condition uses a value that is null or has the wrong type; test for null with `has`, and convert with `int`, `double` or `string`",
            ),
        }
    }
}

impl Variable {
    const ALL: [Self; 8] = [
        Self::Address,
        Self::Type,
        Self::Action,
        Self::Stack,
        Self::Before,
        Self::After,
        Self::Changed,
        Self::Unknown,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Type => "type",
            Self::Action => "action",
            Self::Stack => "stack",
            Self::Before => "before",
            Self::After => "after",
            Self::Changed => "changed",
            Self::Unknown => "unknown",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|variable| variable.name() == name)
    }
}

impl Reads {
    pub fn add(&mut self, other: &Self) {
        self.variables.extend(&other.variables);
        self.attributes.extend(other.attributes.iter().cloned());
        self.every_attribute |= other.every_attribute;
    }

    pub fn has_values(&self) -> bool {
        use Variable::{After, Before, Changed, Unknown};
        [Before, After, Changed, Unknown].iter().any(|variable| self.variables.contains(variable))
    }
}

impl<'v> Bindings<'v> {
    pub fn new(
        subject: &'v Subject,
        stack: &'v str,
        sides: &'v [Value<'v>; 2],
        reads: &Reads,
    ) -> Result<Self> {
        let mut context = Context::with_env(environment()?);
        let [before, after] = sides;
        let wanted = |name: &str| reads.every_attribute || reads.attributes.contains(name);
        for variable in &reads.variables {
            let value = match variable {
                Variable::Address => values::text(subject.address),
                Variable::Type => values::text(subject.kind),
                Variable::Action => values::text(subject.action.name()),
                Variable::Stack => values::text(stack),
                Variable::Before => values::from_value(before, &wanted),
                Variable::After => values::from_value(after, &wanted),
                Variable::Changed => {
                    values::paths(before, after, |old, new| old.unmarked() != new.unmarked())
                }
                Variable::Unknown => values::paths(before, after, |_, new| new.has_unknown()),
            };
            context.add_variable_as_val(variable.name(), value);
        }
        Ok(Self(context))
    }
}
