//! Users, and what they may do.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::Client;
use super::client::segment;
use super::exchange::{Request, unless_refused};

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: u64,
    #[serde(default)]
    pub login: String,
    #[serde(default, rename = "type")]
    kind: String,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]")
    }
}

impl Client {
    /// `maintain` shows as `write`. A stranger may show as `read`, or not be found.
    pub async fn can_write(&self, login: &str) -> Result<bool> {
        let request = Request::get(
            self.path(&format!("collaborators/{}/permission", segment(login))),
            "contents: read",
        );
        let reply = unless_refused(self.send(&request).await, &[404])?
            .map(|reply| reply.json::<Value>())
            .transpose()?;
        Ok(reply
            .is_some_and(|reply| reply["permission"] == "admin" || reply["permission"] == "write"))
    }

    /// Also returns false if the token cannot see the team.
    pub async fn is_in_team(&self, organization: &str, slug: &str, login: &str) -> Result<bool> {
        let [organization, slug, login] = [organization, slug, login].map(segment);
        let request = Request::get(
            self.api_path(&format!("orgs/{organization}/teams/{slug}/memberships/{login}")),
            "members: read",
        );
        let reply = unless_refused(self.send(&request).await, &[403, 404])?
            .map(|reply| reply.json::<Value>())
            .transpose()?;
        Ok(reply.is_some_and(|reply| reply["state"] == "active"))
    }
}
