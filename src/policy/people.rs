//! How users and teams are named.

/// Reads `name`, `@name` or `@organization/team`. The result has the `@` only for a team.
pub fn name_in(text: &str) -> Option<String> {
    let is_name = |name: &str| {
        !name.is_empty()
            && !name.starts_with('.')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let bare = text.strip_prefix('@').unwrap_or(text);
    match bare.split_once('/') {
        None => is_name(bare).then(|| bare.to_owned()),
        Some((organization, team)) => {
            (is_name(organization) && is_name(team)).then(|| format!("@{bare}"))
        }
    }
}

/// The organization and the team, if the name is a team's.
pub fn as_team(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix('@')?.split_once('/')
}
