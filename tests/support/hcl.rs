//! Terraform code that several tests use.

use std::path::Path;

pub fn adds(name: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{}}")
}

/// The plain output `host` and the sensitive output `login`.
pub fn database_outputs(login: &str) -> String {
    format!(
        "output \"host\" {{ value = \"db.internal\" }}
        output \"login\" {{\n value = \"{login}\"\n sensitive = true\n}}\n"
    )
}

/// Reads the outputs of a local state into `local.db`. `more` goes into the data block.
pub fn remote_state(state: &Path, more: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"db\" {{\nbackend = \"local\"\nconfig = {{ path = {state:?} }}\n{more}\n}}
locals {{ db = data.terraform_remote_state.db.outputs }}\n"
    )
}
