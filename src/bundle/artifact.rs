//! What a plan run uploads: the report, and a sealed bundle for each stack. Nothing is written to disk.

use anyhow::{Context, Result, ensure};

use super::plan_dir::{REPORT, SEALED};
use super::{Bundle, Keys, WRONG_STACK, archive, file_stem};
use crate::files;
use crate::report::{Origin, Report};
use crate::unzip::Members;

pub struct Artifact(Members);

impl Artifact {
    pub fn open(zip: &[u8]) -> Result<Self> {
        archive::unpack(zip).map(Self).context("cannot read the plan run's artifact")
    }

    pub fn report(&self) -> Result<Report> {
        self.reports()
            .and_then(Report::merged)
            .context("cannot read the report in the plan run's artifact")
    }

    pub fn reports(&self) -> Result<Vec<Report>> {
        self.named(REPORT).map(|bytes| Report::parse(&files::decode(bytes)?)).collect()
    }

    /// Each shard has a directory of its own.
    fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Vec<u8>> {
        self.0
            .iter()
            .filter(move |(path, _)| path.rsplit('/').next() == Some(name))
            .map(|(_, bytes)| bytes)
    }

    /// Only the sealed manifest is trusted to say what the bundle was made for, and not the
    /// artifact's name or the report.
    pub fn bundle(&self, stack: &str, origin: &Origin, keys: &Keys) -> Result<Bundle> {
        ensure!(
            keys.is_set(),
            "PLANGATE_KEY is not set. Make a key with `plangate keygen`, and give it to the plan job and the apply job"
        );
        let bytes = self.named(&format!("{}.{SEALED}", file_stem(stack))).next();
        let bytes = bytes.context(
            "the plan run uploaded no saved plan for this stack: planning failed, or the run had no PLANGATE_KEY",
        )?;
        const CANNOT: &str = "cannot use the uploaded bundle";
        let bundle = Bundle::from_bytes(bytes, keys).context(CANNOT)?;
        ensure!(bundle.manifest.stack == stack, "{CANNOT}: {WRONG_STACK}");
        ensure!(
            bundle.manifest.origin.as_ref().is_some_and(|made_for| made_for.is_same_head(origin)),
            "the uploaded bundle was made for another commit or pull request"
        );
        Ok(bundle)
    }
}
