//! Finds the root modules that are deployed several times, from their variable files and backend files.

use std::collections::{BTreeMap, BTreeSet};

use super::environments::{in_dir, in_name, tier};
use super::layout::{Each, Entry, Layout};
use crate::paths::{self, ancestors, is_var_file, joined, name_of, parent_dir, relative, stem_of};
use crate::pattern::Pattern;
use crate::report::prose::{code, listed};

/// Files of these names have values for every environment.
const COMMON: [&str; 7] = ["common", "shared", "global", "globals", "base", "default", "defaults"];

/// Files with one of these words in their name are there to be copied.
const SAMPLES: [&str; 4] = ["template", "example", "sample", "skeleton"];

/// The backends' settings that say where a state is.
const STATE_PLACES: [&str; 8] = [
    "bucket",
    "key",
    "prefix",
    "path",
    "address",
    "conn_str",
    "container_name",
    "storage_account_name",
];

pub struct Root {
    pub dir: String,
    pub variables: BTreeSet<String>,
    /// HCP Terraform names its workspaces across the whole organization.
    pub is_on_hcp: bool,
    pub has_workspaces: bool,
}

/// A repository's root modules, and its files outside modules, examples and fixtures.
pub struct Files {
    pub roots: Vec<Root>,
    pub paths: Vec<String>,
    /// The names of the variables that each variable file sets.
    pub variables: BTreeMap<String, BTreeSet<String>>,
}

fn has_word(path: &str, words: &[&str]) -> bool {
    stem_of(path).split(['-', '_', '.']).any(|word| words.contains(&word))
}

fn is_named_like_a_backend_file(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default();
    let names_it = name_of(path).contains("backend")
        || name_of(&parent_dir(path)).starts_with("backend-")
        || path.split('/').any(|step| ["backends", "backend_config"].contains(&step));
    let is_in_backend_dir = name_of(&parent_dir(path)) == "backend" && extension != "tfvars";
    ["tfbackend", "backend"].contains(&extension)
        || ((names_it || is_in_backend_dir)
            && ["hcl", "conf", "config", "tfvars"].contains(&extension)
            && !name_of(path).starts_with(['.'])
            && !name_of(path).starts_with("terragrunt"))
}

impl Files {
    fn owner_of(&self, path: &str) -> Option<&Root> {
        ancestors(path).skip(1).find_map(|dir| self.roots.iter().find(|root| root.dir == dir))
    }

    /// The variables of a service such as `mobile-backend` are no settings for the state.
    fn is_backend_file(&self, path: &str) -> bool {
        let sets_a_place =
            |set: &BTreeSet<String>| STATE_PLACES.iter().any(|key| set.contains(*key));
        is_named_like_a_backend_file(path) && self.variables.get(path).is_none_or(sets_a_place)
    }

    fn is_roots_name(&self, name: &str) -> bool {
        self.roots.iter().any(|root| name_of(&root.dir) == name)
    }

    /// The pattern from the repository root that the file would have in the root module's `each`, and its
    /// value of `{each}`.
    fn place_in(&self, root: &Root, path: &str) -> Option<(String, String)> {
        let (dir, stem, own) = (parent_dir(path), stem_of(path), name_of(&root.dir));
        let by_stem =
            |dir: &str| (joined(dir, &name_of(path).replacen(stem, "*", 1)), stem.to_owned());
        let by_dir = |file: &str| {
            (format!("{}/{file}", joined(&parent_dir(&dir), "*")), name_of(&dir).to_owned())
        };
        let is_in_environment = dir != root.dir && in_name(name_of(&dir)).is_some();
        match self.owner_of(path) {
            Some(owner) if owner.dir != root.dir => None,
            Some(_) if dir == root.dir && paths::is_automatic_var_file(name_of(path)) => None,
            Some(_) if is_in_environment && in_name(stem).is_none() => Some(by_dir(name_of(path))),
            Some(_) => Some(by_stem(&dir)),
            None if stem == own && is_in_environment => {
                Some(by_dir(&name_of(path).replacen(own, "{dir}", 1)))
            }
            None if name_of(&dir) == own => Some(by_stem(&joined(&parent_dir(&dir), "{dir}"))),
            None => {
                let set = self.variables.get(path)?;
                let is_for_it =
                    !set.is_empty() && set.intersection(&root.variables).count() * 2 >= set.len();
                (is_for_it && tier(stem).is_some() && !self.is_roots_name(name_of(&dir)))
                    .then(|| by_stem(&dir))
            }
        }
    }

    /// The root module's largest set of alike variable files: their pattern, and each one's name.
    fn variants_of(&self, root: &Root, layout: &mut Layout) -> Option<(String, Vec<String>)> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for path in
            self.paths.iter().filter(|path| is_var_file(path) && !self.is_backend_file(path))
        {
            let Some((pattern, name)) = self.place_in(root, path) else { continue };
            if has_word(path, &SAMPLES) {
                layout.ignore.insert(path.clone());
            } else if !COMMON.contains(&stem_of(path)) {
                sets.entry(pattern).or_default().push(name);
            }
        }
        sets.into_iter().max_by_key(|(_, names)| names.len())
    }

    /// Whether the files make up one deployment together. They do if they are beside the code, and no
    /// two of them set the same variable or have an environment's name.
    fn are_layers(&self, root: &Root, pattern: &str, names: &[String]) -> bool {
        let files = names.iter().map(|name| pattern.replace('*', name));
        let set = Vec::from_iter(files.filter_map(|file| self.variables.get(&file)).flatten());
        let is_disjoint = set.iter().collect::<BTreeSet<_>>().len() == set.len()
            && names.iter().all(|name| in_name(name).is_none());
        parent_dir(pattern) == root.dir && (names.len() == 1 || (is_disjoint && !set.is_empty()))
    }

    /// The files beside those of the pattern that every variant is given first.
    fn common_files(&self, root: &Root, pattern: &str, names: &[String]) -> Vec<String> {
        let dir = parent_dir(pattern).replace('*', "{each}");
        let exists = |file: &String| {
            let file = file.replace("{dir}", name_of(&root.dir));
            names.iter().all(|name| self.paths.contains(&file.replace("{each}", name)))
        };
        let dirs = if dir.contains("{each}") { vec![parent_dir(&dir), dir] } else { vec![dir] };
        let files =
            dirs.iter().flat_map(|dir| COMMON.map(|stem| joined(dir, &format!("{stem}.tfvars"))));
        files.filter(exists).map(|file| relative(&root.dir, &file)).collect()
    }

    fn backend_files(&self, root: &Root) -> Vec<String> {
        let own = name_of(&root.dir);
        let is_its_own = |path: &&String| match self.owner_of(path) {
            Some(owner) => owner.dir == root.dir,
            None => self.roots.len() == 1 || path.split('/').any(|step| stem_of(step) == own),
        };
        let from_root = |path: &String| match self.owner_of(path) {
            Some(_) => relative(&root.dir, path),
            None => {
                let steps = path.split('/').map(|step| match stem_of(step) == own {
                    true => step.replacen(own, "{dir}", 1),
                    false => step.to_owned(),
                });
                relative(&root.dir, &Vec::from_iter(steps).join("/"))
            }
        };
        self.all_backend_files().filter(is_its_own).map(from_root).collect()
    }

    fn all_backend_files(&self) -> impl Iterator<Item = &String> {
        self.paths.iter().filter(|path| self.is_backend_file(path) && !has_word(path, &SAMPLES))
    }

    fn entries_for(&self, root: &Root, layout: &mut Layout) -> Vec<Entry> {
        let (backends, mut entry) =
            (self.backend_files(root), Entry { dir: root.dir.clone(), ..Entry::default() });
        let names = match self.variants_of(root, layout) {
            Some((pattern, names)) if self.are_layers(root, &pattern, &names) => {
                entry.var_files = self.common_files(root, &pattern, &names);
                let files = names.iter().map(|name| name_of(&pattern).replace('*', name));
                entry.var_files.extend(files);
                Vec::new()
            }
            Some((pattern, names)) => {
                entry.var_files = self.common_files(root, &pattern, &names);
                entry.each = Some(Each::Files(relative(&root.dir, &pattern)));
                names
            }
            None => {
                let words = backends.iter().filter_map(|file| {
                    file.split(['/', '.', '-', '_']).find(|word| tier(word).is_some())
                });
                let names = Vec::from_iter(words.map(str::to_owned).collect::<BTreeSet<_>>());
                entry.each = (!names.is_empty()).then(|| Each::Names(names.clone()));
                names
            }
        };
        let with_backend: Vec<_> = names
            .iter()
            .filter_map(|name| {
                let exact = backends.iter().find_map(|file| named_after(file, name));
                Some((name, exact.or_else(|| by_another_spelling(&backends, name))?))
            })
            .collect();
        if let ([only], []) = (&backends[..], &with_backend[..]) {
            entry.backend_config.push(only.clone());
        }
        if names.is_empty() {
            return Vec::from_iter(
                (entry != Entry { dir: root.dir.clone(), ..Entry::default() }).then_some(entry),
            );
        }
        // With `{each}`, a new file cannot become a stack that is in no environment and waits for nothing.
        let is_environment = |name: &String| tier(name).is_some() && *name == name.to_lowercase();
        if in_dir(&root.dir).is_none()
            && (names.iter().all(is_environment)
                || names.iter().any(|name| in_name(name).is_none()))
        {
            entry.environment = Some("{each}".to_owned());
        }
        if with_backend.len() == names.len()
            && with_backend.iter().all(|(_, file)| *file == with_backend[0].1)
        {
            entry.backend_config.push(with_backend[0].1.clone());
            return vec![entry];
        }
        entry.workspace = (root.has_workspaces && with_backend.len() < names.len())
            .then(|| if root.is_on_hcp { "{dir}-{each}" } else { "{each}" }.to_owned());
        let own_backend = |(name, file): &(&String, String)| {
            let mut own = Entry {
                each: Some(Each::Names(vec![(*name).clone()])),
                backend_config: vec![file.clone()],
                ..entry.clone()
            };
            if let Some(Each::Files(pattern)) = &entry.each {
                own.var_files.push(pattern.replace('*', "{each}"));
            }
            own
        };
        let exceptions: Vec<_> = with_backend.iter().map(own_backend).collect();
        let is_listed =
            exceptions.len() == names.len() || matches!(entry.each, Some(Each::Names(_)));
        (!is_listed).then_some(entry).into_iter().chain(exceptions).collect()
    }

    /// Adds an entry for each root module that needs one. Neighbours with alike entries share a pattern.
    pub fn add_entries(&self, layout: &mut Layout) {
        let by_root: Vec<_> =
            self.roots.iter().map(|root| self.entries_for(root, layout)).collect();
        let as_pattern = |entries: &[Entry]| match entries {
            [entry @ Entry { each: Some(Each::Files(_)), .. }] if entry.dir != "." => {
                Some(Entry { dir: joined(&parent_dir(&entry.dir), "*"), ..entry.clone() })
            }
            _ => None,
        };
        let patterns: Vec<_> = by_root.iter().map(|entries| as_pattern(entries)).collect();
        let count =
            |pattern: &Entry| patterns.iter().flatten().filter(|other| *other == pattern).count();
        for (entries, pattern) in by_root.iter().zip(&patterns) {
            // Only one pattern can stand for a directory's neighbours, and the others must name theirs.
            let usual = pattern.as_ref().filter(|pattern| {
                let rivals = patterns.iter().flatten().filter(|other| other.dir == pattern.dir);
                count(pattern) > 1 && rivals.max_by_key(|other| count(other)) == Some(pattern)
            });
            for entry in usual.map_or(&entries[..], std::slice::from_ref) {
                if !layout.entries.contains(entry) {
                    layout.guesses.push(guess_in_words(entry));
                    layout.entries.push(entry.clone());
                }
            }
        }
        self.name_unused_backend_files(&by_root, layout);
    }

    fn name_unused_backend_files(&self, by_root: &[Vec<Entry>], layout: &mut Layout) {
        let pattern_of = |entry: &Entry, file: &String| {
            let file = file.replace("{dir}", name_of(&entry.dir)).replace("{each}", "*");
            Pattern::new(&joined(&entry.dir, &file))
        };
        let entries = by_root.iter().flatten();
        let used = Vec::from_iter(entries.flat_map(|entry| {
            entry.backend_config.iter().map(move |file| pattern_of(entry, file))
        }));
        let unused =
            self.all_backend_files().filter(|file| !used.iter().any(|one| one.matches(file)));
        let unused = Vec::from_iter(unused.map(|file| code(file)));
        if !unused.is_empty() && !self.roots.is_empty() {
            layout.guesses.push(format!(
                "No stack uses the backend settings in {}. If one should, add the file to its `backend-config`.",
                listed(&unused, 6)
            ));
        }
    }
}

/// The only file that has the environment's name in other letter case, or another word for it.
fn by_another_spelling(files: &[String], name: &str) -> Option<String> {
    let start = |word: &str| word.to_lowercase().chars().take(2).collect::<String>();
    let is_same =
        |word: &str| tier(word).is_some() && tier(word) == tier(name) && start(word) == start(name);
    let mut fitting = files.iter().filter(|file| file.split(['/', '.', '_']).any(is_same));
    fitting.next().filter(|_| fitting.next().is_none()).cloned()
}

/// The file's path with `{each}` for the name, if the name is a whole word of it.
fn named_after(file: &str, name: &str) -> Option<String> {
    let is_edge = |c: Option<char>| c.is_none_or(|c| "/._".contains(c));
    let (start, _) = file.match_indices(name).find(|(start, _)| {
        let (before, after) = (&file[..*start], &file[start + name.len()..]);
        (is_edge(before.chars().last()) || before.ends_with("backend-"))
            && (is_edge(after.chars().next()) || after.starts_with("-backend"))
    })?;
    Some(format!("{}{{each}}{}", &file[..start], &file[start + name.len()..]))
}

fn guess_in_words(entry: &Entry) -> String {
    let names = |names: &[String]| listed(&Vec::from_iter(names.iter().map(|name| code(name))), 6);
    let what = match &entry.each {
        Some(Each::Files(pattern)) => format!("has a stack for each file {}", code(pattern)),
        Some(Each::Names(each)) => format!("has a stack for {}", names(each)),
        None => "is one stack".to_owned(),
    };
    let details = [
        (!entry.var_files.is_empty())
            .then(|| format!("the variables in {}", names(&entry.var_files))),
        (!entry.backend_config.is_empty())
            .then(|| format!("the backend in {}", names(&entry.backend_config))),
        entry.workspace.as_ref().map(|name| format!("the workspace {}", code(name))),
        entry.environment.as_ref().map(|_| "the environment `{each}`".to_owned()),
    ];
    format!(
        "{} {what}, with {}.{}",
        code(&entry.dir),
        listed(&Vec::from_iter(details.into_iter().flatten()), 9),
        if entry.workspace.is_some() {
            " Check that your workspaces have those names."
        } else {
            ""
        }
    )
}
