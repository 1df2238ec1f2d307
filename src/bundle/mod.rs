//! One stack's saved plan with all that is needed to judge it later. `docs/formats.md` has the
//! format. A bundle holds every secret of the plan in clear.

mod folder;

use std::io::{Cursor, Write};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;

pub use folder::{Folder, reports_in_zip};

use crate::freshness::Snapshot;
use crate::plan::MAX_BYTES;
use crate::report::{self, Origin};
use crate::{digest, files};

const VERSION: u32 = 1;

pub struct Bundle {
    pub manifest: Manifest,
    pub plan: Vec<u8>,
    /// As it was at plan time.
    pub report: report::Stack,
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub origin: Option<Origin>,
    pub stack: String,
    pub dir: String,
    /// `tofu` or `terraform`.
    pub engine: String,
    pub engine_version: Option<String>,
    pub backend_config: Vec<String>,
    /// The `-var` and `-var-file` arguments of the plan.
    pub variables: Vec<String>,
    /// The workspace that was selected when the plan was told to use another.
    pub overridden_workspace: Option<String>,
    #[serde(flatten)]
    pub snapshot: Snapshot,
}

/// What only the container cares about.
#[derive(Serialize, Deserialize)]
struct Stored<M> {
    version: u32,
    plan_sha256: String,
    #[serde(flatten)]
    manifest: M,
}

impl Bundle {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let stored = Stored {
            version: VERSION,
            plan_sha256: digest::of_bytes(&self.plan),
            manifest: &self.manifest,
        };
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in [
            ("manifest.json", &serde_json::to_vec_pretty(&stored)?),
            ("plan.tfplan", &self.plan),
            ("report.json", &serde_json::to_vec(&self.report)?),
        ] {
            archive.start_file(name, SimpleFileOptions::default().unix_permissions(0o600))?;
            archive.write_all(content)?;
        }
        Ok(archive.finish()?.into_inner())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        let mut member = |name: &str| {
            let file = archive.by_name(name).map_err(|_| anyhow!("it has no `{name}`"))?;
            files::read_from(file, 0, MAX_BYTES)
                .with_context(|| format!("cannot read its `{name}`"))
        };
        let manifest = member("manifest.json")?;
        let Versioned { version } = parse(&manifest, "manifest")?;
        ensure!(version == VERSION, "it has format {version}, which needs a newer plangate");
        let Stored { plan_sha256, manifest, .. } = parse(&manifest, "manifest")?;
        let plan = member("plan.tfplan")?;
        ensure!(
            digest::of_bytes(&plan) == plan_sha256,
            "its plan is not the one that its manifest describes"
        );
        Ok(Self { manifest, plan, report: parse(&member("report.json")?, "report")? })
    }
}

/// serde's own message could quote a secret.
fn parse<T: serde::de::DeserializeOwned>(json: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| anyhow!("its {what} is damaged"))
}
