//! `plangate stacks`: which stacks there are, and which of them a change affects. No engine is run.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::project::Project;
use super::selection::Selection;
use super::vanished::Vanished;
use super::{Outcome, Scope};
use crate::bundle::Folder;
use crate::engine::{Flavor, Pin};
use crate::github::{Event, runner};
use crate::report::{Listed, Listing, Needs, Question, Report};
use crate::stack::Stack;
use crate::{console, render};

pub struct Options {
    pub scope: Scope,
    /// With the number of stacks in a shard.
    pub matrix: Option<usize>,
    /// For the report on all that no shard covers.
    pub out: Option<PathBuf>,
}

pub fn run(options: &Options, project: Result<&Project>) -> Result<Outcome> {
    let listed = project.and_then(|project| {
        let listing = list(project, &options.scope)?;
        let shards = options.matrix.map(|size| listing.shards(size)).transpose()?;
        Ok((project.repository_entry(!listing.stacks.is_empty()), listing, shards))
    });
    if let Some(out) = &options.out {
        let mut report = match &listed {
            Ok((entry, listing, _)) => Report {
                changed_since: listing.changed_since.clone(),
                ..Report::new(Question::Gate, Vec::from_iter(entry.clone()))
            },
            Err(error) => Report::failed(Question::Gate, &anyhow!("{error:#}")),
        };
        report.origin = Event::current()?.as_ref().and_then(Event::origin);
        let folder = Folder(out.clone());
        folder.prepare(true)?;
        folder.write_report(&render::json(&report)?)?;
    }
    let (_, listing, shards) = listed?;
    let Some(shards) = shards else { return Ok(Outcome::Listed(listing)) };
    let matrix = render::listing::matrix(&shards);
    runner::set_outputs(&[("matrix", matrix.clone()), ("shards", shards.len().to_string())])?;
    Ok(Outcome::Text(matrix + "\n"))
}

fn list(project: &Project, scope: &Scope) -> Result<Listing> {
    project.refuse_committed_working_data()?;
    let all = project.stacks(&Selection::default())?;
    let (total, change) = (all.len(), project.change().filter(|_| !scope.all));
    let chosen: Vec<_> = match change {
        Some(change) => project
            .affected(change, all)?
            .into_iter()
            .map(|(stack, cause)| (stack, Some(cause)))
            .collect(),
        None => all.into_iter().map(|stack| (stack, None)).collect(),
    };
    let listed = |(stack, affected_by): (Stack, _)| {
        let needs = needs(project, &stack)?;
        let Stack { name, dir, workspace, depends_on, destroy, ground: why, .. } = stack;
        Ok(Listed { name, dir, workspace, depends_on, destroy, why, affected_by, needs })
    };
    Ok(Listing {
        version: 1,
        changed_since: change.map(|change| change.start.clone()),
        vanished: change.map(|change| Vanished::by(change).names).unwrap_or_default(),
        unaffected: total - chosen.len(),
        stacks: chosen.into_iter().map(listed).collect::<Result<_>>()?,
    })
}

pub fn needs(project: &Project, stack: &Stack) -> Result<Needs> {
    let folder = project.survey()?.folder(&stack.dir);
    if !folder.has_code() {
        console::note(&format!("warning: the folder of {} has no code", stack.name));
    }
    let chosen = project.common.engine.as_ref().or(project.config.engine.as_ref());
    let named = chosen.into_iter().chain(folder.unit.iter().flat_map(|unit| &unit.binary));
    let wanted = named
        .filter_map(|name| Flavor::named(name))
        .next()
        .or(folder.module.has_tofu_files().then_some(Flavor::Tofu));
    let pin = Pin::of(&project.root.join(&stack.dir), &project.root, wanted);
    Ok(Needs {
        environment: stack.environment.clone(),
        engine: pin.as_ref().map(|pin| pin.flavor.name().to_owned()),
        engine_version: pin.and_then(|pin| pin.version),
        terragrunt: folder.unit.is_some(),
    })
}
