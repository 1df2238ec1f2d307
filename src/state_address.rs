//! Where a backend keeps a stack's state. Only the settings that choose the state count, so another
//! login, region or lock table leaves the address as it is.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use crate::digest;
use crate::paths::portable;

/// Encloses the name of a part that plangate cannot compute. Two such parts with the same name have
/// the same value within one stack, but may differ between stacks.
pub const UNKNOWN: char = '\u{e000}';

pub fn unknown<T: AsRef<str>>(made_of: impl IntoIterator<Item = T>) -> String {
    format!("{UNKNOWN}{}{UNKNOWN}", digest::of_parts(made_of))
}

/// A backend's type and settings. The setting [`UNKNOWN`] stands for settings that cannot be listed.
#[derive(Clone, Debug, PartialEq)]
pub struct BackendSettings {
    pub kind: String,
    pub settings: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateAddress {
    kind: String,
    /// Each part has the name of the setting that it mainly comes from.
    parts: BTreeMap<String, String>,
}

impl BackendSettings {
    pub fn local() -> Self {
        Self { kind: "local".to_owned(), settings: Map::new() }
    }

    pub fn is_known(&self) -> bool {
        !format!("{}{}", self.kind, Value::from(self.settings.clone())).contains(UNKNOWN)
    }

    /// Whether the backend has no workspaces to choose from.
    pub fn has_one_state(&self) -> bool {
        self.kind == "http" || self.get(&["workspaces", "name"]).is_some()
    }

    /// `path` is a name, or the names of a block and of a setting in it.
    fn get(&self, path: &[&str]) -> Option<String> {
        let mut value = self.settings.get(path[0])?;
        for name in &path[1..] {
            value = match value.get(0).unwrap_or(value) {
                Value::String(text) => return Some(unknown([text.as_str(), name])),
                block => block.get(name)?,
            };
        }
        match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        }
    }

    /// `dir` is where the engine runs, as a path from `root`.
    pub fn address(&self, workspace: &str, root: &Path, dir: &str) -> StateAddress {
        let or = |name: &str, default: &str| self.get(&[name]).unwrap_or(default.to_owned());
        // A required setting that the code leaves out comes from the job's environment.
        let required = |name: &str| self.get(&[name]).unwrap_or_else(|| unknown([name]));
        let named = Some(workspace).filter(|name| *name != "default");
        let suffix = |start: &str| named.map(|name| format!("{start}{name}")).unwrap_or_default();
        let below = |prefix: String, key: String| match named {
            Some(name) => format!("{prefix}/{name}/{key}").trim_start_matches('/').to_owned(),
            None => key,
        };
        let mut kind = self.kind.as_str();
        let parts = match kind {
            "local" => {
                let workspaces = or("workspace_dir", "terraform.tfstate.d");
                let file = named.map_or(or("path", "terraform.tfstate"), |name| {
                    format!("{workspaces}/{name}/terraform.tfstate")
                });
                let start =
                    if file.starts_with(UNKNOWN) { root.to_owned() } else { root.join(dir) };
                let file = portable(&start.join(file));
                vec![("path", Path::new(&file).strip_prefix(root).map_or(file.clone(), portable))]
            }
            "s3" => {
                let endpoint = self.get(&["endpoints", "s3"]).or(self.get(&["endpoint"]));
                // A bucket's name is unique in all of AWS, whichever endpoint leads to it.
                let server = endpoint.map(|url| without_login(&url));
                let server = server.filter(|server| !server.contains(".amazonaws.com"));
                vec![
                    ("endpoint", server.unwrap_or_default()),
                    ("bucket", required("bucket")),
                    ("key", below(or("workspace_key_prefix", "env:"), required("key"))),
                ]
            }
            "azurerm" => vec![
                ("storage_account_name", required("storage_account_name")),
                ("container_name", required("container_name")),
                ("key", required("key") + &suffix("env:")),
            ],
            "gcs" => vec![
                ("bucket", required("bucket")),
                ("prefix", format!("{}/{workspace}", or("prefix", "").trim_matches('/'))),
            ],
            "oss" | "cos" => {
                let prefix = or("prefix", if kind == "oss" { "env:" } else { "" });
                let key = or("key", "terraform.tfstate");
                let key = format!("{}/{workspace}/{key}", prefix.trim_matches('/'));
                vec![("bucket", required("bucket")), ("key", key)]
            }
            "oci" => vec![
                ("namespace", required("namespace")),
                ("bucket", required("bucket")),
                (
                    "key",
                    below(
                        or("workspace_key_prefix", "tf-state-env"),
                        or("key", "terraform.tfstate"),
                    ),
                ),
            ],
            "pg" => vec![
                ("conn_str", database(&required("conn_str"))),
                ("schema_name", or("schema_name", "terraform_remote_state")),
                ("table_name", format!("{}/{workspace}", or("table_name", "states"))),
            ],
            "consul" => vec![
                ("address", without_login(&required("address"))),
                ("datacenter", or("datacenter", "")),
                ("path", required("path") + &suffix("-env:")),
            ],
            "http" => vec![("address", without_login(&required("address")))],
            "kubernetes" => vec![
                ("host", self.get(&["host"]).unwrap_or(unknown([or("config_context", "")]))),
                ("namespace", or("namespace", "default")),
                ("secret_suffix", format!("{workspace}-{}", required("secret_suffix"))),
            ],
            "cloud" | "remote" => {
                kind = "cloud";
                let prefix = self.get(&["workspaces", "prefix"]).unwrap_or_default();
                let chosen = named.map_or(unknown(["workspace"]), |name| prefix + name);
                vec![
                    ("hostname", or("hostname", "app.terraform.io")),
                    ("organization", required("organization")),
                    ("workspaces", self.get(&["workspaces", "name"]).unwrap_or(chosen)),
                ]
            }
            _ => {
                let all = Value::from(self.settings.clone()).to_string();
                vec![("settings", unknown([all.as_str(), workspace]))]
            }
        };
        let unlisted = self.get(&[&UNKNOWN.to_string()]).map(|all| ("settings", all));
        let parts = parts.into_iter().chain(unlisted).map(|(name, part)| (name.to_owned(), part));
        StateAddress { kind: kind.to_owned(), parts: parts.collect() }
    }
}

/// A URL without its scheme, user and password.
fn without_login(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let host_end = rest.find(['/', '?']).unwrap_or(rest.len());
    let start = rest[..host_end].rfind('@').map_or(0, |at| at + 1);
    rest[start..].trim_end_matches('/').to_owned()
}

/// The server and the database in a PostgreSQL connection string, which is a URL or a list of settings.
fn database(connection: &str) -> String {
    let (place, settings) = match connection.split_once('?') {
        _ if !connection.contains("://") && connection.contains('=') => ("", connection),
        split => split.unwrap_or((connection, "")),
    };
    let chooses =
        |setting: &&str| ["host=", "port=", "dbname="].iter().any(|name| setting.starts_with(name));
    let mut chosen: Vec<_> = settings.split(['&', ' ']).filter(chooses).collect();
    chosen.sort_unstable();
    format!("{} {}", without_login(place).replace(":5432/", "/"), chosen.join(" "))
}

impl StateAddress {
    pub fn is_known(&self) -> bool {
        !self.parts.values().chain([&self.kind]).any(|part| part.contains(UNKNOWN))
    }

    /// An address with an unknown part equals no other stack's address.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.is_known() && self == other
    }

    /// The names of the settings in which the two differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        if self.kind != other.kind {
            return vec!["backend".to_owned()];
        }
        let mut names: Vec<_> = self.parts.keys().chain(other.parts.keys()).cloned().collect();
        names.sort();
        names.dedup();
        names.retain(|name| self.parts.get(name) != other.parts.get(name));
        names
    }

    /// The path of a local state from the repository root, if it is inside the repository.
    pub fn file_in_repository(&self) -> Option<&str> {
        let path = self.parts.get("path").filter(|_| self.kind == "local")?;
        Path::new(path).is_relative().then_some(path)
    }

    /// The record finds a state by this digest, so it never changes. The stack's name stands in for
    /// the parts that are not known.
    pub fn digest(&self, stack: &str) -> String {
        let parts = self.parts.iter().flat_map(|(name, part)| [name.as_str(), part]);
        let stand_in = (!self.is_known()).then_some(stack);
        digest::of_parts([self.kind.as_str()].into_iter().chain(parts).chain(stand_in))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `KIND WORKSPACE SETTINGS`, with the settings as the inside of a YAML map.
    fn address(text: &str) -> StateAddress {
        let [kind, workspace, settings] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            unreachable!("{text}")
        };
        let settings = serde_saphyr::from_str(&format!("{{{settings}}}")).unwrap();
        BackendSettings { kind: kind.to_owned(), settings }.address(
            workspace,
            Path::new("/r"),
            "app",
        )
    }

    #[test]
    fn only_a_setting_that_chooses_the_state_changes_the_address() {
        let s3 = "s3 default bucket: b, key: k";
        let azure = "azurerm default storage_account_name: a, container_name: c, key: k";
        let pg = "pg default conn_str: 'postgres://a:old@db/states'";
        for (one, other, differences) in [
            (s3, "s3 default bucket: b, key: k, region: eu, use_lockfile: true, profile: p", ""),
            (s3, "s3 default bucket: b, key: k, workspace_key_prefix: other", ""),
            (s3, "s3 default bucket: b, key: k, endpoint: 'https://s3-fips.amazonaws.com'", ""),
            (s3, "s3 default bucket: b, key: k, endpoints: {s3: 'https://minio'}", "endpoint"),
            (s3, "s3 default bucket: c, key: other", "bucket key"),
            (s3, "s3 prod bucket: b, key: k", "key"),
            (s3, "gcs default bucket: b", "backend"),
            ("s3 prod bucket: b, key: k", "s3 default bucket: b, key: 'env:/prod/k'", ""),
            (
                "s3 prod bucket: b, key: k",
                "s3 prod bucket: b, key: k, workspace_key_prefix: w",
                "key",
            ),
            (azure, &format!("{azure}, use_azuread_auth: true, resource_group_name: g"), ""),
            (azure, &azure.replace("name: c", "name: d"), "container_name"),
            ("gcs default bucket: b, prefix: p", "gcs default bucket: b, prefix: p/", ""),
            ("gcs default bucket: b, prefix: p", "gcs default bucket: b", "prefix"),
            (pg, "pg default conn_str: 'postgresql://b:new@db:5432/states?sslmode=require'", ""),
            (pg, "pg default conn_str: 'postgres://a:old@db/other'", "conn_str"),
            (pg, &format!("{pg}, schema_name: app"), "schema_name"),
            ("pg default conn_str: 'host=a user=x'", "pg default conn_str: 'user=y host=a'", ""),
            ("pg default conn_str: 'host=a'", "pg default conn_str: 'host=b'", "conn_str"),
            ("http default address: 'https://a:b@h/s'", "http default address: 'https://h/s'", ""),
            (
                "http default address: 'https://h/s'",
                "http default address: 'https://h/t'",
                "address",
            ),
            ("consul default path: a", "consul default path: b, gzip: true", "path"),
            ("local default ", "local default path: ../app/./terraform.tfstate", ""),
            ("local default ", "local default path: /r/app/terraform.tfstate", ""),
            ("local default ", "local dev ", "path"),
            (
                "remote default organization: o, workspaces: [{name: w}]",
                "cloud w organization: o, workspaces: {name: w}, token: t",
                "",
            ),
            (
                "remote dev organization: o, workspaces: {prefix: a-}",
                "remote dev organization: o, workspaces: {prefix: b-}",
                "workspaces",
            ),
        ] {
            assert_eq!(address(one).differences(&address(other)).join(" "), differences, "{other}");
        }
    }

    #[test]
    fn an_address_with_an_unknown_part_belongs_to_one_stack() {
        let (known, partial) =
            (address("s3 default bucket: b, key: k"), address("s3 default key: k"));
        assert!(known.is_shared_with(&known) && !partial.is_shared_with(&partial));
        assert_eq!(known.digest("a"), known.digest("b"));
        assert_ne!(partial.digest("a"), partial.digest("b"));
    }

    #[test]
    fn the_digests_in_stored_records_stay_the_same() {
        assert_eq!(
            address("s3 default bucket: b, key: k").digest("app"),
            "80902466b9b622140a037b86027f4f0b"
        );
    }
}
