//! A saved plan in its own private directory, so that no other file can be mistaken for it.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{Failure, Workdir};
use crate::files;
use crate::plan::events::{Diagnostic, Event};
use crate::plan::{MAX_BYTES, Plan};

pub struct PlanFile {
    dir: tempfile::TempDir,
    pub path: PathBuf,
}

pub struct Planning {
    /// The engine's warnings. A failure carries the partial plan, which tells what is secret.
    pub result: Result<Vec<Diagnostic>>,
    /// The addresses of the data sources that have read another stack's outputs.
    pub outputs_read: Vec<String>,
}

impl PlanFile {
    pub fn unwritten() -> Result<Self> {
        let dir = files::private_scratch()?;
        Ok(Self { path: dir.path().join("plan.tfplan"), dir })
    }

    pub fn with(bytes: &[u8]) -> Result<Self> {
        let file = Self::unwritten()?;
        files::write_private(&file.path, bytes).map(|()| file)
    }

    /// When the plan's directory was created, by the file system's clock.
    pub fn created(&self) -> Result<SystemTime> {
        Ok(self.dir.path().metadata()?.modified()?)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        files::read(&self.path, MAX_BYTES)
    }

    pub async fn json(&self, workdir: &Workdir) -> Result<String> {
        files::into_text(workdir.show(&self.path).await?)
    }

    pub async fn plan(&self, workdir: &Workdir, mut progress: impl FnMut(&str, &str)) -> Planning {
        let mut outputs_read = Vec::new();
        let planned = workdir.plan(&self.path, |event| match event {
            Event::Progress { address, doing } => progress(&address, doing),
            Event::OutputsRead { address } => outputs_read.push(address),
            Event::Step(_) | Event::Diagnostic(_) => {}
        });
        let mut planned = planned.await;
        if let Err(error) = &mut planned
            && let Some(failure) = error.downcast_mut::<Failure>()
            && self.path.exists()
        {
            failure.partial_plan = self.json(workdir).await.ok();
        }
        Planning { result: planned, outputs_read }
    }
}

pub fn parse_shown_plan(json: &str) -> Result<Plan<'_>> {
    Plan::parse(json).context("cannot read what the engine's `show -json` printed")
}
