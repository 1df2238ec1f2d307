//! Gathers the secrets that are known before there is a plan.

use std::path::Path;

use crate::config::Config;
use crate::engine::{self, Arguments};
use crate::review::Secrets;
use crate::stack::{Module, variables};

/// A name that ends in one of these holds a secret, in the environment and in a backend's settings.
const SECRET_ENDINGS: [&str; 15] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIALS",
    "ACCESS_KEY",
    "SECRET_KEY",
    "API_KEY",
    "PRIVATE_KEY",
    "CUSTOMER_KEY",
    "ENCRYPTION_KEY",
    "PLANGATE_KEY",
    "CONNECTION_STRING",
    "CONN_STR",
];

/// A shorter value under such a name is more likely a switch than a secret.
const SHORTEST_GUESS: usize = 8;

fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    value.len() >= SHORTEST_GUESS
        && (name.starts_with("TF_TOKEN_")
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}

fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// The environment's credentials that `redact` does not name.
pub fn guessed(config: &Config) -> Vec<String> {
    environment()
        .filter(|(name, value)| !config.redact.env.contains(name) && looks_secret(name, value))
        .map(|(_, value)| value)
        .collect()
}

/// What `redact` names, and the environment's credentials.
pub fn of_run(config: &Config) -> Secrets {
    let redact = &config.redact;
    let named = environment()
        .filter(|(name, value)| redact.env.contains(name) || looks_secret(name, value));
    Secrets {
        values: named.map(|(_, value)| value).collect(),
        patterns: redact.patterns.clone(),
        attributes: redact.attributes.clone(),
    }
}

/// The values of sensitive variables, and the backend's credentials.
pub fn of_stack(
    dir: &Path,
    module: &Module,
    arguments: &Arguments,
    backend_config: &[String],
) -> Vec<String> {
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    let from_environment = engine::variables(|_| true).into_iter();
    let given = from_environment
        .chain(arguments.values_of("var").filter_map(|pair| pair.split_once('=')).map(owned));
    let var_files: Vec<_> = arguments.values_of("var-file").map(str::to_owned).collect();
    let mut values = variables::sensitive_values(dir, module, &var_files, given.collect());
    for setting in backend_config {
        let settings = match setting.split_once('=') {
            Some((name, value)) => vec![(name.to_owned(), vec![value.to_owned()])],
            None => variables::settings_in(&dir.join(setting)),
        };
        for (name, texts) in settings {
            values.extend(texts.into_iter().filter(|text| looks_secret(&name, text)));
        }
    }
    values
}
