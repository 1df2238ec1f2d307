//! Reads the facts that the file from `plan -out` has and the plan's JSON lacks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use prost::Message;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{MAX_BYTES, Mode, StateVersion, volatile_attributes};
use crate::{digest, unzip};

pub enum Saved {
    Readable(SavedPlan),
    /// OpenTofu's plan encryption. Only the engine, with the key, can read it.
    Encrypted,
    /// The `cloud` backend saves only a pointer to a remote run.
    RemotePointer,
}

pub struct SavedPlan {
    pub state: StateVersion,
    /// The digest is equal for two plans whose refreshes found exactly the same values.
    pub resources_digest: String,
    pub workspace: Option<String>,
    pub errored: bool,
    pub destroy_mode: bool,
    /// `-refresh-only` or `-invoke`: changes to the code are left out.
    pub ignores_code: bool,
    pub targeted: bool,
    pub excluded: bool,
}

/// The fields on which both engines agree. Others are skipped.
#[derive(Message)]
#[prost(skip_debug)]
struct Header {
    #[prost(string, repeated, tag = "5")]
    targets: Vec<String>,
    #[prost(string, repeated, tag = "6")]
    excludes: Vec<String>,
    #[prost(message, optional, tag = "13")]
    backend: Option<Backend>,
    #[prost(int32, tag = "17")]
    mode: i32,
    #[prost(bool, tag = "20")]
    errored: bool,
}

#[derive(Message)]
#[prost(skip_debug)]
struct Backend {
    #[prost(string, tag = "3")]
    workspace: String,
}

#[derive(Deserialize)]
struct Resources<'a> {
    #[serde(borrow, default)]
    resources: Vec<StoredResource<'a>>,
}

#[derive(Deserialize)]
struct StoredResource<'a> {
    #[serde(default)]
    mode: Mode,
    #[serde(default, rename = "type")]
    kind: String,
    #[serde(borrow, default)]
    instances: Vec<Instance<'a>>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

const DESTROY_MODE: i32 = 1;
const REFRESH_ONLY_MODE: i32 = 2;

/// Both JSON forms of a saved plan are flat and name themselves early.
#[derive(Deserialize)]
struct Envelope {
    encrypted_data: Option<IgnoredAny>,
    lineage: Option<IgnoredAny>,
    remote_plan_format: Option<IgnoredAny>,
}

impl Saved {
    /// `None` when the bytes are no kind of saved plan.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        if bytes.starts_with(b"PK") {
            return match read_zip(bytes) {
                Ok(plan) => Ok(Some(Self::Readable(plan))),
                Err(error) if error.is::<unzip::TooLarge>() => Err(error),
                Err(error) => Err(error.context(
                    "it is a zip file, but truncated or not a saved plan. \
                 Save a plan with `tofu plan -out=tfplan` (or the same with `terraform`); \
                 for a plangate bundle, use `plangate verify`",
                )),
            };
        }
        // This spares a large `show -json` file a second pass. serde would read a list as an envelope too.
        if bytes.starts_with(b"{\"format_version\"") || !bytes.trim_ascii_start().starts_with(b"{")
        {
            return Ok(None);
        }
        Ok(match serde_json::from_slice(bytes) {
            Ok(Envelope { encrypted_data: Some(_), lineage: None, .. }) => Some(Self::Encrypted),
            Ok(Envelope { remote_plan_format: Some(_), .. }) => Some(Self::RemotePointer),
            Ok(_) | Err(_) => None,
        })
    }

    pub fn readable(&self) -> Option<&SavedPlan> {
        if let Self::Readable(plan) = self { Some(plan) } else { None }
    }
}

impl StoredResource<'_> {
    /// The JSON of each instance's attributes, without the volatile attribute.
    fn attributes(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let without_volatile_attribute = |text| {
            let volatile = volatile_attributes::attribute_of(&self.kind)?;
            let mut all: BTreeMap<&str, &RawValue> = serde_json::from_str(text).ok()?;
            all.remove(volatile);
            serde_json::to_string(&all).ok()
        };
        let texts = self.instances.iter().map(|one| one.attributes.map_or("", RawValue::get));
        texts.map(move |text| {
            without_volatile_attribute(text).map_or(Cow::Borrowed(text), Cow::Owned)
        })
    }
}

fn read_zip(bytes: &[u8]) -> Result<SavedPlan> {
    let members = unzip::members(bytes, MAX_BYTES, |name| ["tfplan", "tfstate"].contains(&name))?;
    let member = |name: &str| members.get(name).with_context(|| format!("it has no `{name}`"));
    let header = Header::decode(&member("tfplan")?[..])?;
    let stored = member("tfstate")?;
    let state = serde_json::from_slice(stored)
        .map_err(|_| anyhow!("its state has no serial and lineage"))?;
    let Resources { resources } =
        serde_json::from_slice(stored).map_err(|_| anyhow!("its state is damaged"))?;
    let managed = resources
        .iter()
        .filter(|resource| resource.mode == Mode::Managed)
        .flat_map(StoredResource::attributes);
    Ok(SavedPlan {
        state,
        resources_digest: digest::of_parts(managed),
        workspace: header.backend.map(|backend| backend.workspace),
        errored: header.errored,
        destroy_mode: header.mode == DESTROY_MODE,
        ignores_code: header.mode == REFRESH_ONLY_MODE,
        targeted: !header.targets.is_empty(),
        excluded: !header.excludes.is_empty(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_volatile_attribute_is_left_out_of_the_resources() {
        let seen = |kind: &str, time: u8, size: u8| {
            let attributes = format!(r#"{{"latest_restorable_time":{time},"size":{size}}}"#);
            let json =
                format!(r#"{{"type":"{kind}","instances":[{{"attributes":{attributes}}}]}}"#);
            serde_json::from_str::<StoredResource>(&json).unwrap().attributes().collect::<String>()
        };
        assert_eq!(seen("aws_db_instance", 1, 1), seen("aws_db_instance", 2, 1));
        assert_ne!(seen("aws_db_instance", 1, 1), seen("aws_db_instance", 1, 2));
        assert_ne!(seen("other", 1, 1), seen("other", 2, 1));
    }
}
