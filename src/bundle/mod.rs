//! One stack's saved plan, with everything needed to check and apply it later. `docs/formats.md`
//! has the format. Unless it is sealed, a bundle holds every secret of the plan in clear text.

mod archive;
mod artifact;
mod plan_dir;
mod seal;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub use self::artifact::Artifact;
pub use self::plan_dir::{PlanDir, unseal};
pub use self::seal::Keys;

use crate::checks::Checked;
use crate::digest;
use crate::freshness::{Snapshot, Sources};
use crate::paths::LOCK_FILE;
use crate::policy::StateFinding;
use crate::report::{self, Origin};
use crate::unzip::Members;

const VERSION: u32 = 1;
const WRONG_STACK: &str = "it is another stack's bundle";
const PRODUCED: &str = "files/";

pub struct Bundle {
    pub manifest: Manifest,
    pub plan: Vec<u8>,
    /// The stack's report from plan time.
    pub report: report::Stack,
    /// The lock file as `init` left it. The apply needs exactly this file.
    pub lock_file: Option<Vec<u8>>,
    /// The files that planning wrote, by their path from the repository root.
    pub produced: Members,
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub origin: Option<Origin>,
    /// The commit of the base branch that the planned code has in it.
    pub base_commit: Option<String>,
    pub stack: String,
    pub dir: String,
    /// `tofu` or `terraform`.
    pub engine: String,
    pub engine_version: Option<String>,
    pub backend_config: Vec<String>,
    /// The arguments of the engine's `plan`.
    pub arguments: Vec<String>,
    /// The plan's `TF_VAR_*` values, except for ephemeral variables.
    pub environment: BTreeMap<String, String>,
    /// The secrets that the plan does not mark as sensitive, so that a later run hides them too.
    pub secrets: Vec<String>,
    /// The workspace that was selected when the plan was told to use another.
    pub overridden_workspace: Option<String>,
    /// The workspace that the stack was given, if its unit or its backend then chose another.
    #[serde(default)]
    pub given_workspace: Option<String>,
    /// The name of the stack's own subdirectory of `.terraform`, if stacks share a directory.
    #[serde(default)]
    pub own_data: Option<String>,
    /// The plan was made with Terragrunt's `mock_outputs`.
    #[serde(default)]
    pub mocked: bool,
    /// The digest of the state's address, by which the record finds the stack.
    #[serde(default)]
    pub state_address: Option<String>,
    #[serde(default)]
    pub state_findings: Vec<StateFinding>,
    /// What the team's checks have said about the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// The id of the last attempt that had changed the stack when the plan was made.
    #[serde(default)]
    pub last_attempt: Option<String>,
    #[serde(flatten)]
    pub snapshot: Snapshot,
    pub sources: Sources,
}

/// The manifest as it is stored, with the format's version and the plan's checksum.
#[derive(Serialize, Deserialize)]
struct Stored<M> {
    version: u32,
    plan_sha256: String,
    #[serde(flatten)]
    manifest: M,
}

impl Bundle {
    /// A short id that is unique to this saved plan.
    pub fn id(&self) -> String {
        format!("{:.16}", digest::of_bytes(&self.plan))
    }

    /// The result is sealed if there is a key.
    pub fn to_bytes(&self, keys: &Keys) -> Result<Vec<u8>> {
        let stored = Stored {
            version: VERSION,
            plan_sha256: digest::of_bytes(&self.plan),
            manifest: &self.manifest,
        };
        let (manifest, report) =
            (serde_json::to_vec_pretty(&stored)?, serde_json::to_vec(&self.report)?);
        let fixed =
            [("manifest.json", &manifest), ("plan.tfplan", &self.plan), ("report.json", &report)];
        let fixed = fixed.into_iter().chain(self.lock_file.iter().map(|lock| (LOCK_FILE, lock)));
        let produced =
            self.produced.iter().map(|(path, content)| (format!("{PRODUCED}{path}"), &content[..]));
        let zip = archive::pack(
            fixed.map(|(name, content)| (name.to_owned(), &content[..])).chain(produced),
        )?;
        if keys.is_set() { keys.seal(&zip) } else { Ok(zip) }
    }

    pub fn from_bytes(bytes: &[u8], keys: &Keys) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let mut members = if keys.is_set() || seal::is_sealed(bytes) {
            archive::unpack(&keys.open(bytes)?)
        } else {
            archive::unpack(bytes)
        }?;
        let mut member =
            |name: &str| members.remove(name).with_context(|| format!("it has no `{name}`"));
        let manifest = member("manifest.json")?;
        let Versioned { version } = parse(&manifest, "manifest")?;
        ensure!(version == VERSION, "it has format {version}, which needs a newer plangate");
        let Stored::<Manifest> { plan_sha256, manifest, .. } = parse(&manifest, "manifest")?;
        ensure!(
            crate::files::stays_inside(&manifest.dir)
                && manifest
                    .own_data
                    .iter()
                    .flat_map(|name| name.bytes())
                    .all(|byte| byte.is_ascii_hexdigit()),
            "its stack's directory is outside the repository"
        );
        let (plan, report, lock_file) = (
            member("plan.tfplan")?,
            parse(&member("report.json")?, "report")?,
            member(LOCK_FILE).ok(),
        );
        ensure!(
            digest::of_bytes(&plan) == plan_sha256,
            "its plan is not the one that its manifest describes"
        );
        let produced = members
            .into_iter()
            .filter_map(|(name, content)| Some((name.strip_prefix(PRODUCED)?.to_owned(), content)));
        Ok(Self { manifest, plan, report, lock_file, produced: produced.collect() })
    }
}

/// A file name that is readable, safe on any file system, and different for `a/b` and `a-b`.
fn file_stem(stack: &str) -> String {
    let words = stack.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    format!(
        "{:.60}-{:.12}",
        if slug.is_empty() { "stack" } else { &slug },
        digest::of_parts([stack])
    )
}

/// The parse error is dropped, since serde's message could quote a secret.
fn parse<T: serde::de::DeserializeOwned>(json: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| anyhow!("its {what} is damaged"))
}
