//! A saved plan in a private folder of its own, so that no other file can pass for it.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::{Failure, Workdir};
use crate::files;
use crate::plan::MAX_BYTES;
use crate::plan::events::Diagnostic;

pub struct PlanFile {
    folder: tempfile::TempDir,
    pub path: PathBuf,
}

impl PlanFile {
    pub fn unwritten() -> Result<Self> {
        let folder = files::private_scratch()?;
        Ok(Self { path: folder.path().join("plan.tfplan"), folder })
    }

    pub fn with(bytes: &[u8]) -> Result<Self> {
        let file = Self::unwritten()?;
        files::write_private(&file.path, bytes).map(|()| file)
    }

    /// When it was set aside, by the file system's clock.
    pub fn created(&self) -> Result<SystemTime> {
        Ok(self.folder.path().metadata()?.modified()?)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        files::read(&self.path, MAX_BYTES)
    }

    pub async fn json(&self, workdir: &Workdir) -> Result<String> {
        files::into_text(workdir.show(&self.path).await?)
    }

    /// Returns the engine's warnings. A failure carries the partial plan, which tells what is secret.
    pub async fn plan(
        &self,
        workdir: &Workdir,
        progress: impl FnMut(&str, &str),
    ) -> Result<Vec<Diagnostic>> {
        let mut planned = workdir.plan(&self.path, progress).await;
        if let Some(failure) = planned
            .as_mut()
            .err()
            .and_then(anyhow::Error::downcast_mut::<Failure>)
            .filter(|_| self.path.exists())
        {
            failure.partial_plan = self.json(workdir).await.ok();
        }
        planned
    }
}
