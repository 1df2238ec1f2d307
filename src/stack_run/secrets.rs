//! Gathers the secrets that are known before there is a plan.

use std::collections::BTreeMap;
use std::path::Path;

use crate::config::Config;
use crate::diff::{Redactor, Secrets, looks_secret};
use crate::engine::{self, Arguments};
use crate::stack::{Module, variables};

fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// Values in the environment that look like credentials, but that `redact.env` does not name.
pub fn guessed_credentials(config: &Config) -> Vec<String> {
    environment()
        .filter(|(name, value)| !config.redact.env.contains(name) && looks_secret(name, value))
        .map(|(_, value)| value)
        .collect()
}

/// The secrets that `redact` configures, and values in the environment that look like credentials.
pub fn in_environment(config: &Config) -> Secrets {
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
pub fn in_stack_inputs(
    dir: &Path,
    module: &Module,
    arguments: &Arguments,
    backend_config: &[String],
    env: &BTreeMap<String, String>,
) -> Vec<String> {
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    let from_environment = engine::variables(|_| true).into_iter().chain(
        env.iter().filter_map(|(name, value)| Some(owned((name.strip_prefix("TF_VAR_")?, value)))),
    );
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
    let is_secret = |(name, value): &(&String, &String)| looks_secret(name, value);
    values.extend(env.iter().filter(is_secret).map(|(_, value)| value.clone()));
    values
}

/// Whether one of `texts` has one of `secrets` in any form that redaction finds, such as a digest.
pub fn occur_in(secrets: &[String], texts: &[String]) -> bool {
    let known = Secrets { values: secrets.to_vec(), ..Secrets::default() };
    texts.iter().any(|text| secrets.iter().any(|secret| text.contains(secret)))
        || Redactor::with_locals(&known, &[], Vec::new())
            .map_or(true, |redactor| texts.iter().any(|text| redactor.holds_secret(text)))
}
