//! What all the stacks of one apply run have in common.

use std::path::Path;

use anyhow::Result;

use super::approval_source::ApprovalSource;
use super::decide::Source;
use super::journal::Journal;
use crate::bundle::{Bundle, Manifest};
use crate::engine::{Arguments, Cancel};
use crate::repo::Repo;
use crate::stack_run::pool::Pool;

pub struct Applier<'a> {
    pub repo: &'a Repo<'a>,
    pub approvals: ApprovalSource<'a>,
    pub journal: Journal<'a>,
    /// A person has chosen these plans, so plans without changes are applied too.
    pub plans_were_chosen: bool,
    /// Where to keep a state that the engine could not store.
    pub out: &'a Path,
    pub pool: &'a Pool,
    pub cancel: &'a Cancel,
}

impl Applier<'_> {
    pub fn is_for_queue(&self) -> bool {
        self.journal.recorder().is_some_and(|recorder| recorder.subject.source == Source::Queue)
    }

    pub fn is_before_merge(&self) -> bool {
        self.journal
            .recorder()
            .is_some_and(|recorder| recorder.subject.source.open_pull_request().is_some())
    }

    /// Whether the engine gets this plan even if it changes no resource and no output. It may still
    /// change the state, by encrypting it or renaming a provider's alias, and no plan shows that.
    ///
    /// A merge must not fail over a stack that it leaves alone, whatever has happened there.
    pub fn applies_without_changes(&self, bundle: &Bundle) -> Result<bool> {
        let Manifest { dir, sources, arguments, .. } = &bundle.manifest;
        let merged = self.repo.trust.base_changes.as_ref();
        Ok(self.plans_were_chosen
            || merged.is_some_and(|merged| !merged.touched(dir, sources).is_empty())
            || Arguments::parse(arguments.clone())?.has("refresh-only"))
    }
}
