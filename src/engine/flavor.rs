//! The two engines: OpenTofu and Terraform.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Tofu,
    Terraform,
}

impl Flavor {
    pub const ALL: [Self; 2] = [Self::Tofu, Self::Terraform];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|flavor| flavor.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tofu => "tofu",
            Self::Terraform => "terraform",
        }
    }

    /// Where the setup action keeps the real binary, when it has installed its wrapper.
    pub(super) fn setup_action_binary(self) -> Option<PathBuf> {
        let dir = std::env::var_os(format!("{}_CLI_PATH", self.name().to_uppercase()))?;
        which::which(Path::new(&dir).join(format!("{}-bin", self.name()))).ok()
    }
}
