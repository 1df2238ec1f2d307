//! What must be there before a stack's engine starts: the right programs, and a generated unit's files.

use anyhow::{Context, Result};

use super::engine_choice::EngineChoice;
use crate::console;
use crate::engine::Cancel;
use crate::repo::Repo;
use crate::report::prose::code;
use crate::stack::Stack;

/// Gets all the stacks ready for a new plan, so that a version which does not exist is noticed before
/// any engine starts. A generated unit's dependencies are known for sure only afterwards.
pub async fn for_planning(repo: &Repo<'_>, stacks: &mut [Stack], cancel: &Cancel) -> Result<()> {
    let mut has_generated = false;
    for stack in stacks.iter() {
        let choice = EngineChoice::new(repo, stack, None)?;
        if choice.minds_the_version() {
            let found = async {
                choice.find_engine(cancel).await.and(choice.find_terragrunt(cancel).await)
            };
            found.await.with_context(|| format!("cannot plan {}", code(&stack.name)))?;
        }
        // The stack's own plan tries again, and reports the failure with its secrets hidden.
        has_generated |= generate(repo, stack, cancel).await.unwrap_or(false);
    }
    for now in if has_generated { repo.stacks().all()? } else { Vec::new() } {
        let same = stacks.iter_mut().filter(|stack| stack.name == now.name);
        same.for_each(|stack| stack.depends_on = now.depends_on.clone());
    }
    Ok(())
}

/// Generates the stack if it is a unit of a `terragrunt.stack.hcl`, and likewise the units that it
/// depends on. Returns whether there was anything to generate.
pub async fn generate(repo: &Repo<'_>, stack: &Stack, cancel: &Cancel) -> Result<bool> {
    let (survey, mut open, mut has_generated) = (repo.survey()?, vec![stack.dir.clone()], false);
    let mut seen = std::collections::BTreeSet::new();
    while let Some(dir) = open.pop() {
        let foreseen = survey.code_in(&dir);
        let stack_dir =
            foreseen.unit.as_ref().and_then(|unit| Some(unit.generated.as_ref()?.stack_dir()));
        if let Some(stack_dir) = stack_dir.filter(|stack_dir| !survey.is_generated(stack_dir)) {
            console::note(&format!("generating the units of {stack_dir}"));
            let unit = Stack { dir: dir.clone(), ..stack.clone() };
            let choice = EngineChoice::new(repo, &unit, None)?;
            let terragrunt = choice.find_terragrunt(cancel).await?.context("it is no unit")?;
            let engine = choice.find_engine(cancel).await?;
            terragrunt.generate_units(&repo.root().join(&stack_dir), &engine, cancel).await?;
            survey.note_generated(&stack_dir);
            has_generated = true;
        }
        let dependencies = survey.code_in(&dir).unit.as_ref().map(|unit| unit.dependencies.clone());
        open.extend(dependencies.into_iter().flatten().filter(|dir| seen.insert(dir.clone())));
    }
    Ok(has_generated)
}
