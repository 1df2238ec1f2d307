//! The files that planning wrote and apply needs, such as a function's zip.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::sources;
use crate::files;
use crate::freshness::Sources;
use crate::paths::{LOCK_FILE, is_working_data, parent_dir, portable};
use crate::plan::{Action, MAX_BYTES, Plan, Value};
use crate::unzip::Members;

/// Collects the files that were written since `start` and that the plan mentions. They stop being
/// inputs. A file that the plan names by an absolute path cannot move to another checkout, so that
/// path becomes an input.
pub fn collect(
    root: &Path,
    code_dir: &Path,
    plan: &Plan,
    start: SystemTime,
    sources: &mut Sources,
) -> Result<Members> {
    let is_new = |file: &Path| {
        file.metadata()
            .is_ok_and(|about| about.is_file() && about.modified().is_ok_and(|time| time >= start))
    };
    let mut found = BTreeSet::new();
    for path in file_names(plan)? {
        let file = PathBuf::from(portable(&code_dir.join(&path)));
        if is_new(&file) {
            if Path::new(&path).is_absolute() || !file.starts_with(root) {
                sources
                    .inputs
                    .extend(sources::digest_of(&file)?.map(|digest| (portable(&file), digest)));
            }
            found.insert(file);
        }
    }
    for dir in sources.code.keys().map(|path| parent_dir(path)).collect::<BTreeSet<_>>() {
        let dir = PathBuf::from(portable(&root.join(dir)));
        let mut walk = ignore::WalkBuilder::new(&dir);
        walk.standard_filters(false).filter_entry(|entry| {
            entry.file_name() != "node_modules"
                && !is_working_data(&entry.file_name().to_string_lossy())
        });
        // A log that is being written beside the code is new too.
        let is_mentioned = |file: &PathBuf| {
            let mut steps = file.strip_prefix(&dir).into_iter().flatten();
            steps.any(|step| plan.json.contains(&*step.to_string_lossy()))
        };
        found.extend(
            walk.build()
                .flatten()
                .map(ignore::DirEntry::into_path)
                .filter(|file| is_new(file))
                .filter(is_mentioned),
        );
    }
    let mut produced = Members::new();
    for (file, path) in
        found.iter().filter_map(|file| Some((file, portable(file.strip_prefix(root).ok()?))))
    {
        if !path.contains(".tfstate")
            && !path.ends_with(LOCK_FILE)
            && !sources.code.contains_key(&path)
        {
            sources.inputs.remove(&path);
            produced.insert(path, files::read(file, MAX_BYTES)?);
        }
    }
    Ok(produced)
}

/// The strings that apply would be given in attributes that sound like paths.
fn file_names(plan: &Plan) -> Result<BTreeSet<String>> {
    const PATH_WORDS: [&str; 5] = ["file", "path", "source", "input", "zip"];
    fn add(value: &Value, is_path: bool, found: &mut BTreeSet<String>) {
        let value = value.unmarked();
        found.extend(value.as_str().filter(|text| is_path && text.len() < 4096).map(str::to_owned));
        value.items().iter().for_each(|item| add(item, is_path, found));
        for (name, entry) in value.entries() {
            add(entry, PATH_WORDS.iter().any(|word| name.contains(word)), found);
        }
    }
    let mut found = BTreeSet::new();
    for resource in plan.resources.iter().filter(|one| one.change.action != Action::NoOp) {
        add(&resource.change.after()?, false, &mut found);
    }
    Ok(found)
}
