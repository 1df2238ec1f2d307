//! `plangate keygen` and `plangate unseal`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::bundle::{self, Keys, PlanDir};

#[derive(clap::Args)]
pub struct UnsealArgs {
    /// A sealed file, which plangate encrypted with a key in PLANGATE_KEY
    file: PathBuf,
    /// The directory to create [default: the file's name with the extension .unsealed]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn keygen() -> Result<Output> {
    Ok(Output::Text(Keys::generate()? + "\n"))
}

pub fn unseal(UnsealArgs { file, out }: &UnsealArgs) -> Result<Output> {
    let out = out.clone().unwrap_or_else(|| file.with_extension("unsealed"));
    let written = bundle::unseal(file, &PlanDir(out), &Keys::from_environment()?)?;
    Ok(Output::Text(written.iter().map(|path| format!("{}\n", path.display())).collect()))
}
