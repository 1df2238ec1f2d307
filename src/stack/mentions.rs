//! The paths that a stack's code, variables and templates name.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use super::references::{Reference, References};
use super::survey::StackCode;
use super::{Survey, variables};
use crate::files;
use crate::paths::joined;

/// A path, and the directory that it is relative to.
pub struct Mention<'r> {
    pub base: &'r str,
    pub reference: Cow<'r, Reference>,
}

/// `given` are the stack's variable and backend files, from the root.
pub fn in_stack<'r>(
    survey: &Survey,
    stack_code: &'r StackCode,
    given: &[String],
) -> Vec<Mention<'r>> {
    let (root, mut found) = (&survey.disk.root, Vec::new());
    let everywhere = |reference: Cow<'r, Reference>| {
        stack_code.bases.iter().map(move |base| Mention { base, reference: reference.clone() })
    };
    for (dir, module) in stack_code.modules() {
        for reference in module.references.found.iter().map(Cow::Borrowed) {
            match reference.from_module {
                true => found.push(Mention { base: dir, reference }),
                false => found.extend(everywhere(reference)),
            }
        }
    }
    for (base, unit) in stack_code.units() {
        let references = unit.references.found.iter().map(Cow::Borrowed);
        found.extend(references.map(|reference| Mention { base, reference }));
    }
    let automatic = stack_code.bases.iter().flat_map(|dir| variables::automatic_files(root, dir));
    let settings = automatic
        .chain(given.iter().cloned())
        .flat_map(|file| variables::settings_in(&root.join(file)));
    for text in settings.flat_map(|(_, texts)| texts) {
        found.extend(everywhere(Cow::Owned(Reference {
            literal: Some(text),
            ..Reference::default()
        })));
    }
    let read = found.iter().filter(|one| one.reference.is_read);
    let templates: BTreeSet<_> =
        read.filter_map(|one| Some(joined(one.base, one.reference.literal.as_ref()?))).collect();
    for template in templates.iter().filter(|file| survey.tracked.contains(*file)) {
        found.extend(read_by_template(&root.join(template)).map(Cow::Owned).flat_map(everywhere));
    }
    found
}

pub fn read_by_template(file: &Path) -> impl Iterator<Item = Reference> + use<> {
    let mut inside = References::default();
    let text = files::read_text(file, files::MIB);
    text.iter()
        .filter(|text| text.contains("file") && text.contains("${"))
        .for_each(|text| inside.add_template(text));
    inside.found.into_iter().filter(|reference| reference.is_read)
}
