//! Which stacks a set of changed files reaches. Where that cannot be told, a stack counts as reached.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::discover::is_code_path;
use super::mentions::{self, Mention};
use super::references::Reference;
use super::survey::Reach;
use super::{Stack, Survey};
use crate::paths::{
    LOCK_FILE, WORKFLOWS, ancestors, fixed_start, folder_of, is_usual_config, is_working_data,
    joined, name_of,
};
use crate::report::prose::code;

/// In a stack's folder or above it, these choose its engine.
const VERSION_FILES: [&str; 4] =
    [".terraform-version", ".opentofu-version", ".terragrunt-version", ".tool-versions"];

pub struct Changed<'s> {
    survey: &'s Survey,
    /// With each link that leads to one of them.
    paths: BTreeSet<String>,
    /// Links to folders that have a change inside.
    linked_folders: BTreeSet<String>,
    /// Every step of every path. Most strings in the code end in none of them.
    steps: HashSet<String>,
    /// All but prose, by the nearest folder that has code.
    by_owner: BTreeMap<String, Vec<String>>,
    /// The variable and backend files that the stacks are given.
    given: HashSet<String>,
    matches: RefCell<HashMap<(String, bool), Option<String>>>,
}

impl<'s> Changed<'s> {
    pub fn new(survey: &'s Survey, changed: &[String], stacks: &[Stack]) -> Self {
        let real: BTreeSet<_> =
            changed.iter().filter(|path| !is_working_data(path)).cloned().collect();
        let (mut paths, mut linked_folders) = (real.clone(), BTreeSet::new());
        for link in survey.links.all() {
            let mut passed = Vec::new();
            let target = survey.links.follow(link, &mut passed);
            if passed.iter().chain([&target]).any(|path| real.contains(path)) {
                paths.insert(link.clone());
            } else if below(&real, &target).is_some() {
                linked_folders.insert(link.clone());
            }
        }
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for path in paths.iter().filter(|path| !is_prose(path)) {
            let has_code = |dir: &&str| is_code_path(path) || survey.folder(dir).has_code();
            let owner = ancestors(path).skip(1).find(has_code).unwrap_or(".");
            by_owner.entry(owner.to_owned()).or_default().push(path.clone());
        }
        Self {
            survey,
            steps: paths
                .iter()
                .chain(&linked_folders)
                .flat_map(|path| path.split('/'))
                .map(str::to_owned)
                .collect(),
            given: stacks.iter().flat_map(Stack::given_files).collect(),
            paths,
            linked_folders,
            by_owner,
            matches: RefCell::default(),
        }
    }

    /// Why this stack must be planned, if it must.
    pub fn cause(&self, stack: &Stack) -> Option<String> {
        let reach = self.survey.reach(&stack.dir);
        self.in_folders(stack, &reach)
            .or_else(|| self.in_settings(stack))
            .or_else(|| {
                let mentions = mentions::of(self.survey, &reach, &stack.given_files());
                let read = mentions.iter().find_map(|mention| self.mentioned(mention))?;
                Some(format!("{} changed, and its code reads or names that", code(&read)))
            })
            .or_else(|| self.unseen(stack, &reach))
    }

    fn in_folders(&self, stack: &Stack, reach: &Reach) -> Option<String> {
        let own = stack.given_files();
        let is_another_stacks = |path: &String| {
            self.given.contains(path)
                && !own.contains(path)
                && !super::variables::is_automatic(name_of(path))
        };
        let owned = reach.folders.keys().find_map(|dir| {
            let path = self.by_owner.get(dir)?.iter().find(|path| !is_another_stacks(path))?;
            Some(match *dir == stack.dir {
                true => format!("{} changed", code(path)),
                false => format!("{} changed, in the module {}", code(path), code(dir)),
            })
        });
        // A link that leads elsewhere now, or a submodule at another commit.
        let on_the_way =
            || reach.folders.keys().chain(&reach.links).find_map(|dir| self.at_or_above(dir));
        owned.or_else(|| {
            on_the_way().map(|path| format!("{} changed, and holds its code", code(path)))
        })
    }

    fn in_settings(&self, stack: &Stack) -> Option<String> {
        let pins = VERSION_FILES.iter().filter(|name| self.steps.contains(**name));
        let pins = pins.flat_map(|name| ancestors(&stack.dir).map(|dir| joined(dir, name)));
        let named =
            stack.given_files().into_iter().chain(pins).find_map(|path| self.at(&path, false));
        let watched = || {
            stack.watch.iter().find_map(|pattern| {
                self.matching(pattern, false).or_else(|| self.at(pattern, true))
            })
        };
        named.map(|path| format!("{} changed", code(&path))).or_else(|| {
            watched().map(|path| format!("{} changed, and `watch` names that", code(&path)))
        })
    }

    fn mentioned(&self, Mention { base, reference }: &Mention) -> Option<String> {
        let Reference { glob, literal, is_read, .. } = reference.as_ref();
        let Some(literal) = literal else {
            // A computed part may be several steps long.
            if glob.starts_with("**/") {
                let last = name_of(glob);
                return (last.contains(['*', '?', '[', '{']) || self.steps.contains(last))
                    .then(|| self.matching(glob, true))?;
            }
            let glob = joined(&globset::escape(base), glob);
            return self
                .matching(&glob, false)
                .or_else(|| self.matching(&format!("{glob}/**"), true));
        };
        let last = name_of(literal.trim_end_matches('/'));
        let may_be_linked =
            self.survey.links.all().next().is_some() && (*is_read || literal.contains('/'));
        if !(self.steps.contains(last)
            || last == ".."
            || may_be_linked
            || (*is_read && literal.contains('/')))
        {
            return None;
        }
        let path = joined(base, literal);
        self.at(&path, false).or_else(|| {
            self.at(&path, literal.contains('/'))
                .filter(|_| !self.survey.folder(&path).has_code())?;
            // Such as the folder that all modules are in.
            self.matching(&joined(&globset::escape(&path), "**"), !is_read)
        })
    }

    fn unseen(&self, stack: &Stack, reach: &Reach) -> Option<String> {
        let changed = || self.by_owner.values().flatten();
        let hides_code = reach.modules().any(|(_, module)| module.hides_calls())
            || reach.units().any(|(_, unit)| {
                unit.incomplete
                    || unit.source.as_ref().is_some_and(|dir| !self.survey.folder(dir).has_code())
            });
        let hides_data = reach.modules().any(|(_, module)| module.references.reads_unseen)
            || reach.units().any(|(_, unit)| unit.references.reads_unseen);
        let is_data = |path: &&String| !is_code_path(path) && name_of(path) != LOCK_FILE;
        let own = self.survey.folder(&stack.dir);
        let mut own = own
            .module
            .files
            .iter()
            .map(|name| joined(&stack.dir, name))
            .chain(own.unit.iter().map(|unit| unit.configs[0].clone()));
        if !own.any(|file| self.survey.tracked.contains(&file)) {
            return Some("git does not have its code, so it may have changed".to_owned());
        }
        let (path, what) = match (hides_code, hides_data) {
            (true, _) => (changed().next()?, "which code it uses"),
            (false, true) => (changed().find(is_data)?, "which files it reads"),
            (false, false) => return None,
        };
        Some(format!("{} changed, and only a plan can tell {what}", code(path)))
    }

    fn at_or_above(&self, path: &str) -> Option<&String> {
        ancestors(path).find_map(|path| self.paths.get(path))
    }

    /// A change to what `path` leads to, or to what is in it.
    fn at(&self, path: &str, or_inside: bool) -> Option<String> {
        let mut passed = Vec::new();
        let real = self.survey.links.follow(path, &mut passed);
        let found = passed.iter().chain([&real]).find_map(|path| self.at_or_above(path));
        let inside = || below(&self.paths, &real).or_else(|| below(&self.linked_folders, &real));
        found.or_else(|| or_inside.then(inside).flatten()).cloned()
    }

    fn matching(&self, pattern: &str, is_data: bool) -> Option<String> {
        let find = || {
            let fixed = fixed_start(pattern);
            let (rest, mut passed) = (pattern[fixed.len()..].trim_start_matches('/'), Vec::new());
            let start =
                self.survey.links.follow(if fixed.is_empty() { "." } else { fixed }, &mut passed);
            let inside = self.at(&start, true)?;
            if passed.iter().chain([&start]).any(|path| self.at_or_above(path).is_some()) {
                return Some(inside);
            }
            // One that is broken fails the plan, which is then worth seeing.
            let Ok(glob) = globset::Glob::new(&joined(&globset::escape(&start), rest)) else {
                return Some(inside);
            };
            let (glob, is_any_name) = (glob.compile_matcher(), name_of(pattern) == "*");
            let fits = |path: &&String| {
                glob.is_match(path)
                    && !(is_any_name && is_about_the_code(path))
                    && !(is_data && is_code_path(path))
            };
            self.paths
                .iter()
                .find(fits)
                .or_else(|| {
                    below(&self.linked_folders, &start)
                        .filter(|link| folder_of(link) == start && rest.contains("**"))
                })
                .cloned()
        };
        self.matches.borrow_mut().entry((pattern.to_owned(), is_data)).or_insert_with(find).clone()
    }
}

fn below<'p>(paths: &'p BTreeSet<String>, folder: &str) -> Option<&'p String> {
    let start = if folder == "." { String::new() } else { format!("{folder}/") };
    paths.range(start.clone()..).next().filter(|path| path.starts_with(&start))
}

/// No plan depends on it, unless code names it.
pub(super) fn is_prose(path: &str) -> bool {
    let name = name_of(path).to_lowercase();
    let endings = [
        ".md",
        ".markdown",
        ".rst",
        ".adoc",
        ".tftest.hcl",
        ".tofutest.hcl",
        ".gitignore",
        ".editorconfig",
    ];
    endings.iter().any(|ending| name.ends_with(ending))
        || is_about_the_code(path)
        || sets_up_the_gate(path)
}

/// A stack at the root does not own these. What the configuration says of a stack is compared apart.
fn sets_up_the_gate(path: &str) -> bool {
    is_usual_config(path) || (folder_of(path) == WORKFLOWS && path.ends_with("ml"))
}

/// Not even a computed name means one of these.
fn is_about_the_code(path: &str) -> bool {
    let name = name_of(path).to_lowercase();
    ["readme", "license", "changelog", "codeowners", "notice"]
        .contains(&name.trim_end_matches(".txt").trim_end_matches(".md"))
}
