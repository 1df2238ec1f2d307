//! Asks GitHub whether a person is among some approvers, and asks each question only once.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::github::Client;
use crate::policy::people::as_team;
use crate::report::People;
use crate::report::prose::code;

#[derive(Clone, Default)]
pub struct Membership {
    writers: HashMap<String, bool>,
    /// By team and login.
    members: HashMap<(String, String), bool>,
}

impl Membership {
    pub async fn is_among(
        &mut self,
        client: &Client,
        login: &str,
        people: &People,
    ) -> Result<bool> {
        let is_among = async {
            if self.is_named(client, login, &people.from).await? {
                return anyhow::Ok(true);
            }
            let only_needs_access = match &people.code_owners {
                Some(owners) => self.is_named(client, login, owners).await?,
                None => people.from.is_empty(),
            };
            Ok(only_needs_access && self.can_write(client, login).await?)
        };
        is_among.await.with_context(|| format!("cannot tell whether {} may approve", code(login)))
    }

    pub async fn can_write(&mut self, client: &Client, login: &str) -> Result<bool> {
        if !self.writers.contains_key(login) {
            self.writers.insert(login.to_owned(), client.can_write(login).await?);
        }
        Ok(self.writers[login])
    }

    async fn is_named(&mut self, client: &Client, login: &str, names: &[String]) -> Result<bool> {
        if names.iter().any(|name| name.eq_ignore_ascii_case(login)) {
            return Ok(true);
        }
        for name in names {
            let Some((organization, slug)) = as_team(name) else { continue };
            let question = (name.clone(), login.to_owned());
            if !self.members.contains_key(&question) {
                let answer = client.is_in_team(organization, slug, login).await?;
                self.members.insert(question.clone(), answer);
            }
            if self.members[&question] {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What to tell a person who is among none of these approvers.
pub fn refusal(approvers: &[People]) -> String {
    if approvers.iter().all(People::are_all_writers) {
        return "Approving needs write access to this repository.".to_owned();
    }
    let mut names: Vec<_> = approvers.iter().map(People::in_words).collect();
    names.sort();
    names.dedup();
    let mut text = format!(
        "Only the users and teams in `approval.from` can approve. Here that is {}.",
        names.join("; ")
    );
    if approvers.iter().any(People::has_a_team) {
        text += TEAMS_ARE_HIDDEN;
    }
    text
}

pub const TEAMS_ARE_HIDDEN: &str = " If you are in one of those teams, either its name is misspelt, or plangate's token cannot see your membership. `GITHUB_TOKEN` cannot read teams, so ask a maintainer to set the Action's input `token` to the token of a GitHub App with the permission Members: read.";
