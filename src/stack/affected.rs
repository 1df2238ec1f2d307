//! Finds the stacks that a set of changed files affects. In case of doubt, a stack counts as
//! affected.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::mentions::{self, Mention};
use super::references::Reference;
use super::survey::StackCode;
use super::{Stack, Survey};
use crate::paths::{
    LOCK_FILE, TERRAGRUNT_FILES, WORKFLOWS, ancestors, fixed_start, is_automatic_var_file,
    is_code_path, is_usual_config, is_working_data, joined, name_of, parent_dir,
};
use crate::report::prose::code;

/// These files choose the engine's version for the stacks in and below their directory.
const VERSION_FILES: [&str; 6] = [
    ".terraform-version",
    ".opentofu-version",
    ".terragrunt-version",
    ".tool-versions",
    "mise.toml",
    ".mise.toml",
];

pub struct Changed<'s> {
    survey: &'s Survey,
    /// The changed paths, and the symbolic links that lead to them.
    paths: BTreeSet<String>,
    /// Links to directories that have a change inside.
    linked_dirs: BTreeSet<String>,
    /// Every component of every changed path. This quickly rules out most strings in the code.
    steps: HashSet<String>,
    /// The changed files that a plan could use, grouped by the nearest directory that has code.
    by_owner: BTreeMap<String, Vec<String>>,
    /// The variable and backend files that the stacks are given.
    given: HashSet<String>,
    matches: RefCell<HashMap<(String, bool), Option<String>>>,
}

impl<'s> Changed<'s> {
    pub fn new(survey: &'s Survey, changed: &[String], stacks: &[Stack]) -> Self {
        let real: BTreeSet<_> =
            changed.iter().filter(|path| !is_working_data(path)).cloned().collect();
        let (mut paths, mut linked_dirs) = (real.clone(), BTreeSet::new());
        for link in survey.links.all() {
            let mut passed = Vec::new();
            let target = survey.links.follow(link, &mut passed);
            if passed.iter().chain([&target]).any(|path| real.contains(path)) {
                paths.insert(link.clone());
            } else if first_below(&real, &target).is_some() {
                linked_dirs.insert(link.clone());
            }
        }
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for path in paths.iter().filter(|path| !is_unused_by_plans(path)) {
            let has_code = |dir: &&str| is_code_path(path) || survey.code_in(dir).has_code();
            let owner = ancestors(path).skip(1).find(has_code).unwrap_or(".");
            by_owner.entry(owner.to_owned()).or_default().push(path.clone());
        }
        Self {
            survey,
            steps: paths
                .iter()
                .chain(&linked_dirs)
                .flat_map(|path| path.split('/'))
                .map(str::to_owned)
                .collect(),
            given: stacks.iter().flat_map(Stack::given_files).collect(),
            paths,
            linked_dirs,
            by_owner,
            matches: RefCell::default(),
        }
    }

    /// Returns why the stack must be planned, or `None` if the change does not affect it.
    pub fn cause(&self, stack: &Stack) -> Option<String> {
        let stack_code = self.survey.stack_code(&stack.dir);
        self.in_code_dirs(stack, &stack_code)
            .or_else(|| self.in_settings(stack))
            .or_else(|| {
                let mentions = mentions::in_stack(self.survey, &stack_code, &stack.given_files());
                let read = mentions.iter().find_map(|mention| self.mentioned(mention))?;
                Some(format!("{} changed, and the stack's code refers to it", code(&read)))
            })
            .or_else(|| self.in_untraceable_inputs(stack, &stack_code))
    }

    /// Whether the stack's settings or its code name a changed file. Lying in its directory is not enough.
    pub fn is_named_by(&self, stack: &Stack) -> bool {
        let (stack_code, given) = (self.survey.stack_code(&stack.dir), stack.given_files());
        let names_files = |mention: &&Mention| {
            let Reference { glob, is_read, .. } = mention.reference.as_ref();
            *is_read || glob.contains(".tfvars")
        };
        given.iter().any(|path| self.change_at(path, false).is_some())
            || (mentions::in_stack(self.survey, &stack_code, &given).iter().filter(names_files))
                .any(|mention| self.mentioned(mention).is_some())
    }

    fn in_code_dirs(&self, stack: &Stack, stack_code: &StackCode) -> Option<String> {
        let own = stack.given_files();
        let is_another_stacks = |path: &String| {
            self.given.contains(path)
                && !own.contains(path)
                && !is_automatic_var_file(name_of(path))
        };
        let owned = stack_code.dirs.keys().find_map(|dir| {
            let path = self.by_owner.get(dir)?.iter().find(|path| !is_another_stacks(path))?;
            Some(match *dir == stack.dir {
                true => format!("{} changed", code(path)),
                false => format!("{} changed, in the module {}", code(path), code(dir)),
            })
        });
        // A link may have a new target, or a submodule may be at another commit.
        let on_the_way = || {
            stack_code
                .dirs
                .keys()
                .chain(&stack_code.links)
                .find_map(|dir| self.change_at_or_above(dir))
        };
        owned.or_else(|| {
            on_the_way()
                .map(|path| format!("{} changed, and the stack's code is inside it", code(path)))
        })
    }

    fn in_settings(&self, stack: &Stack) -> Option<String> {
        let pins = VERSION_FILES.iter().filter(|name| self.steps.contains(**name));
        let pins = pins.flat_map(|name| ancestors(&stack.dir).map(|dir| joined(dir, name)));
        let named = stack
            .given_files()
            .into_iter()
            .chain(pins)
            .find_map(|path| self.change_at(&path, false));
        let watched = || {
            stack.watch.iter().find_map(|pattern| {
                self.matching(pattern, false).or_else(|| self.change_at(pattern, true))
            })
        };
        named.map(|path| format!("{} changed", code(&path))).or_else(|| {
            watched().map(|path| {
                format!("{} changed, and it matches the stack's `watch` list", code(&path))
            })
        })
    }

    fn mentioned(&self, Mention { base, reference }: &Mention) -> Option<String> {
        let Reference { glob, literal, is_read, .. } = reference.as_ref();
        let Some(literal) = literal else {
            // A computed part may span several path components.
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
        self.change_at(&path, false).or_else(|| {
            self.change_at(&path, literal.contains('/'))
                .filter(|_| !self.survey.code_in(&path).has_code())?;
            // The path is a directory without code, such as the parent of all modules.
            self.matching(&joined(&globset::escape(&path), "**"), !is_read)
        })
    }

    fn in_untraceable_inputs(&self, stack: &Stack, stack_code: &StackCode) -> Option<String> {
        let changed = || self.by_owner.values().flatten();
        let hides_code = stack_code.modules().any(|(_, module)| module.hides_calls())
            || stack_code.units().any(|(_, unit)| {
                unit.incomplete
                    || unit.source.as_ref().is_some_and(|dir| !self.survey.code_in(dir).has_code())
            });
        let hides_data = stack_code.modules().any(|(_, module)| module.references.reads_unseen)
            || stack_code.units().any(|(_, unit)| unit.references.reads_unseen);
        let is_data = |path: &&String| !is_code_path(path) && name_of(path) != LOCK_FILE;
        let own = self.survey.code_in(&stack.dir);
        let mut own = own.module.files.iter().map(|name| joined(&stack.dir, name)).chain(
            own.unit.iter().map(|unit| {
                unit.generated.as_ref().map_or(&unit.configs, |generated| &generated.stack_files)[0]
                    .clone()
            }),
        );
        if !own.any(|file| self.survey.tracked.contains(&file)) {
            return Some("the stack's code is not committed, so it may have changed".to_owned());
        }
        let (path, what) = match (hides_code, hides_data) {
            (true, _) => (changed().next()?, "which code the stack uses"),
            (false, true) => (changed().find(is_data)?, "which files the stack reads"),
            (false, false) if stack_code.units().any(|(_, unit)| unit.is_unseen) => {
                let is_in_reach = |path: &&String| !self.belongs_to_other_units(path, &stack.dir);
                (changed().find(is_in_reach)?, "which files the unit's remote source reads")
            }
            (false, false) => return None,
        };
        Some(format!("{} changed, and only a plan can tell {what}", code(path)))
    }

    /// Whether the file is in a branch of the tree that leads away from `dir` and has units of its own.
    fn belongs_to_other_units(&self, path: &str, dir: &str) -> bool {
        let leads_away = |above: &&str| !ancestors(dir).any(|own| own == *above);
        ancestors(path).skip(1).take_while(leads_away).last().is_some_and(|branch| {
            let start = format!("{branch}/");
            let mut below = self
                .survey
                .tracked
                .range(start.clone()..)
                .take_while(|file| file.starts_with(&start));
            below.any(|file| TERRAGRUNT_FILES.contains(&name_of(file)))
        })
    }

    fn change_at_or_above(&self, path: &str) -> Option<&String> {
        ancestors(path).find_map(|path| self.paths.get(path))
    }

    /// Finds a change to the target of `path`, or with `or_inside` to a file below it.
    fn change_at(&self, path: &str, or_inside: bool) -> Option<String> {
        let mut passed = Vec::new();
        let real = self.survey.links.follow(path, &mut passed);
        let found = passed.iter().chain([&real]).find_map(|path| self.change_at_or_above(path));
        let inside =
            || first_below(&self.paths, &real).or_else(|| first_below(&self.linked_dirs, &real));
        found.or_else(|| or_inside.then(inside).flatten()).cloned()
    }

    fn matching(&self, pattern: &str, is_data: bool) -> Option<String> {
        let find = || {
            let fixed = fixed_start(pattern);
            let (rest, mut passed) = (pattern[fixed.len()..].trim_start_matches('/'), Vec::new());
            let start =
                self.survey.links.follow(if fixed.is_empty() { "." } else { fixed }, &mut passed);
            let inside = self.change_at(&start, true)?;
            if passed.iter().chain([&start]).any(|path| self.change_at_or_above(path).is_some()) {
                return Some(inside);
            }
            // An invalid pattern fails the plan, and the reviewer should see that failure.
            let Ok(glob) = globset::Glob::new(&joined(&globset::escape(&start), rest)) else {
                return Some(inside);
            };
            let (glob, is_any_name) = (glob.compile_matcher(), name_of(pattern) == "*");
            let fits = |path: &&String| {
                glob.is_match(path)
                    && !(is_any_name && is_project_document(path))
                    && !(is_data && is_code_path(path))
            };
            self.paths
                .iter()
                .find(fits)
                .or_else(|| {
                    first_below(&self.linked_dirs, &start)
                        .filter(|link| parent_dir(link) == start && rest.contains("**"))
                })
                .cloned()
        };
        self.matches.borrow_mut().entry((pattern.to_owned(), is_data)).or_insert_with(find).clone()
    }
}

fn first_below<'p>(paths: &'p BTreeSet<String>, dir: &str) -> Option<&'p String> {
    let start = if dir == "." { String::new() } else { format!("{dir}/") };
    paths.range(start.clone()..).next().filter(|path| path.starts_with(&start))
}

/// Whether no plan depends on this file, unless the code refers to it.
pub fn is_unused_by_plans(path: &str) -> bool {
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
        || is_project_document(path)
        || configures_plangate(path)
}

/// These files are not inputs of a stack at the root. Changes to a stack's configuration are found
/// separately.
fn configures_plangate(path: &str) -> bool {
    is_usual_config(path) || (parent_dir(path) == WORKFLOWS && path.ends_with("ml"))
}

/// A computed file name is assumed never to mean one of these documents.
fn is_project_document(path: &str) -> bool {
    let name = name_of(path).to_lowercase();
    ["readme", "license", "changelog", "codeowners", "notice"]
        .contains(&name.trim_end_matches(".txt").trim_end_matches(".md"))
}
