//! The clouds whose login `init` can write.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Aws,
    Azure,
    Google,
}

impl Cloud {
    /// `name` is the name of a provider or a backend.
    pub fn from_service(name: &str) -> Option<Self> {
        match name {
            "aws" | "awscc" | "s3" => Some(Self::Aws),
            "azurerm" | "azuread" | "azapi" => Some(Self::Azure),
            "google" | "google-beta" | "gcs" => Some(Self::Google),
            _ => None,
        }
    }

    /// What the workflows' login step needs.
    pub(super) fn setup(self) -> &'static str {
        match self {
            Self::Aws => {
                "Make two AWS roles that trust GitHub's OIDC provider: one that can only read, to plan, and one that can write, to apply. \
                Set the maximum session duration of the second to 6 hours, since the apply job asks for credentials that last that long. \
                The audience is `sts.amazonaws.com`, and a subject with `*` needs the condition `StringLike`. \
                Set the variables AWS_PLAN_ROLE, AWS_APPLY_ROLE and AWS_REGION."
            }
            Self::Azure => {
                "Make two Azure identities with federated credentials for GitHub: one that can only read, to plan, and one that can write, to apply. \
                On the state's container, give the first the role Storage Blob Data Reader, and the second Storage Blob Data Contributor. \
                The audience is `api://AzureADTokenExchange`, and a subject with `*` needs a flexible federated credential. \
                Set the variables AZURE_PLAN_CLIENT_ID, AZURE_APPLY_CLIENT_ID, AZURE_TENANT_ID and AZURE_SUBSCRIPTION_ID."
            }
            Self::Google => {
                "Make two Google service accounts for workload identity federation: one that can only read, to plan, and one that can write, to apply. \
                Map `google.subject` to `assertion.sub`, and give each subject the role Workload Identity User on its account. \
                Google takes no `*` in a subject, so for a merge queue limit the provider to this repository, map an attribute from `assertion.event_name`, and grant the role by that attribute. \
                Set the variables GOOGLE_PLAN_ACCOUNT, GOOGLE_APPLY_ACCOUNT and GOOGLE_IDENTITY_PROVIDER."
            }
        }
    }
}
