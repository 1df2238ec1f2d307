//! A pull request's labels.

use anyhow::Result;
use http::Method;
use serde_json::json;

use super::client::segment;
use super::exchange::{Request, unless_refused};
use super::{Client, PullRequest};

const PERMISSION: &str = "pull-requests: write";

impl Client {
    /// Adds `wanted`, and removes the other labels in `family`. GitHub creates a label that does
    /// not exist.
    pub async fn set_label(&self, pull: &PullRequest, family: &[&str], wanted: &str) -> Result<()> {
        let path = self.path(&format!("issues/{}/labels", pull.number));
        let has =
            |name: &str| pull.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name));
        if !has(wanted) {
            let body = json!({"labels": [wanted]});
            self.send(&Request::new(Method::POST, path.clone(), Some(body), PERMISSION)).await?;
        }
        for name in family.iter().filter(|name| **name != wanted && has(name)) {
            let path = format!("{path}/{}", segment(name));
            let request = Request::new(Method::DELETE, path, None, PERMISSION);
            unless_refused(self.send(&request).await, &[404])?;
        }
        Ok(())
    }
}
