//! Reads a CODEOWNERS file as GitHub does. The last pattern that matches a path names its owners.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::people;

/// GitHub uses the first of these that exists.
pub const PATHS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Default)]
pub struct CodeOwners {
    lines: Vec<(GlobSet, Vec<String>)>,
}

impl CodeOwners {
    /// GitHub skips a line that it cannot read. An owner that is given by an e-mail address is left
    /// out, since no login can be told from it.
    pub fn parse(text: &str) -> Self {
        let line = |line: &str| {
            let line = line.replace("\\ ", "\0");
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let paths = matcher(&words.next()?.replace('\0', " "))?;
            let owners = words.filter(|word| word.starts_with('@')).filter_map(people::name_in);
            Some((paths, owners.collect()))
        };
        Self { lines: text.lines().filter_map(line).collect() }
    }

    pub fn of_file(&self, path: &str) -> &[String] {
        let last = self.lines.iter().rfind(|(paths, _)| paths.is_match(path));
        last.map_or(&[], |(_, owners)| owners)
    }

    pub fn everyone(&self) -> Vec<String> {
        let mut all: Vec<_> = self.lines.iter().flat_map(|(_, owners)| owners.clone()).collect();
        all.sort();
        all.dedup();
        all
    }
}

/// The patterns are git's, except that `!` and `[ ]` do not work, and `DIR/*` stops at one level.
fn matcher(pattern: &str) -> Option<GlobSet> {
    if pattern.starts_with('!') {
        return None;
    }
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let escape = |c: char| if "[]{}".contains(c) { format!("[{c}]") } else { c.to_string() };
    let bare: String = pattern.trim_matches('/').chars().map(escape).collect();
    let path = if is_anchored { bare } else { format!("**/{bare}") };
    let below = (!pattern.ends_with("/*")).then(|| format!("{}/**", path.trim_end_matches('/')));
    let mut set = GlobSetBuilder::new();
    for glob in below.into_iter().chain((!pattern.ends_with('/')).then_some(path)) {
        set.add(GlobBuilder::new(&glob).literal_separator(true).build().ok()?);
    }
    set.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_matching_line_names_the_owners() {
        for (line, path, owners) in [
            ("/envs/prod/ @a @acme/b", "envs/prod/db/main.tf", "a @acme/b"),
            ("envs/prod @a # and @b", "envs/prod/main.tf", "a"),
            ("envs/prod @a", "old/envs/prod/main.tf", "all"),
            ("prod/ @a", "envs/prod/main.tf", "a"),
            ("/prod/ @a", "envs/prod/main.tf", "all"),
            ("envs/* @a", "envs/main.tf", "a"),
            ("envs/* @a", "envs/prod/main.tf", "all"),
            ("envs/**/db @a", "envs/prod/eu/db/main.tf", "a"),
            ("*.tf @a", "envs/prod/main.tf", "a"),
            ("/Envs/ @a", "envs/main.tf", "all"),
            ("/envs/", "envs/main.tf", ""),
            ("/envs/ a@example.com", "envs/main.tf", ""),
            ("my\\ app/ @a", "my app/main.tf", "a"),
            ("env[sx]/ @a", "envs/main.tf", "all"),
            ("!envs @a", "!envs/main.tf", "all"),
            ("# envs/ @a", "envs/main.tf", "all"),
        ] {
            let file = CodeOwners::parse(&format!("* @all\r\n{line}\r\n"));
            assert_eq!(file.of_file(path).join(" "), owners, "{line} for {path}");
        }
    }
}
