//! The programs that plangate can install.

use super::Flavor;

pub const TERRAGRUNT: &str = "terragrunt";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Engine(Flavor),
    Terragrunt,
}

impl Tool {
    pub fn program(self) -> &'static str {
        match self {
            Self::Engine(flavor) => flavor.name(),
            Self::Terragrunt => TERRAGRUNT,
        }
    }

    /// Its name in mise and in version files.
    pub(super) fn package(self) -> &'static str {
        if self == Self::Engine(Flavor::Tofu) { "opentofu" } else { self.program() }
    }
}
