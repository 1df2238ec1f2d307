//! The checkout on disk: its root, its files, and where its configuration is.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::config::{self, Checkout, Config, Tree};
use crate::files::{self, canonical_dir};
use crate::git::{self, Commit, Tracked};
use crate::report::prose::code;
use crate::stack::Survey;
use crate::{engine, paths};

pub struct WorkTree {
    pub root: PathBuf,
    config_file: ConfigFile,
    survey: OnceCell<Survey>,
}

#[derive(Clone)]
enum ConfigFile {
    /// `.plangate.yml` or `.plangate.yaml`.
    Usual,
    /// From `--config`, as a path from the root.
    Inside(String),
    /// From `--config`, and outside the repository.
    Outside(PathBuf),
}

impl WorkTree {
    pub fn find(dir: Option<&Path>, config: Option<&Path>) -> Result<Self> {
        let root = root_of(dir)?;
        let config_file = match config {
            None => ConfigFile::Usual,
            Some(path) => path_from_root(&root, path)?
                .map_or_else(|| ConfigFile::Outside(path.to_owned()), ConfigFile::Inside),
        };
        Ok(Self { root, config_file, survey: OnceCell::new() })
    }

    /// Another checkout of the same repository.
    pub fn at(&self, root: &Path) -> Result<Self> {
        Ok(Self {
            root: canonical_dir(root)?,
            config_file: self.config_file.clone(),
            survey: OnceCell::new(),
        })
    }

    pub fn has_outside_config(&self) -> bool {
        matches!(self.config_file, ConfigFile::Outside(_))
    }

    pub fn is_config(&self, path: &str) -> bool {
        matches!(&self.config_file, ConfigFile::Inside(given) if given == path)
            || paths::is_usual_config(path)
    }

    pub fn config(&self) -> Result<Config> {
        let checkout = Checkout(&self.root);
        match &self.config_file {
            ConfigFile::Usual => config::load(&checkout, None),
            ConfigFile::Inside(path) => config::load(&checkout, Some(path)),
            ConfigFile::Outside(path) => {
                let text = files::read_text(path, config::MAX_BYTES)?;
                config::parse(&path.display().to_string(), &text, &checkout)
            }
        }
    }

    /// A commit that lacks the file which `--config` names has its configuration in the usual place.
    pub fn config_in(&self, commit: &Commit) -> Result<Config> {
        match &self.config_file {
            ConfigFile::Inside(path) if !commit.files_under(path)?.is_empty() => {
                config::load(commit, Some(path))
            }
            _ => config::load(commit, None),
        }
    }

    pub fn survey(&self) -> Result<&Survey> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let Tracked { files, links } = git::tracked(&self.root)?;
        Ok(self.survey.get_or_init(|| Survey::new(&self.root, files, &links)))
    }

    /// A directory's path from the root.
    pub fn relative(&self, dir: &Path) -> Result<String> {
        Ok(paths::portable(canonical_dir(dir)?.strip_prefix(&self.root)?))
    }

    /// Files in `.terraform` pick the workspace and the backend, and a reviewer would not look there.
    pub fn refuse_committed_terraform_dir(&self) -> Result<()> {
        match self.survey()?.tracked.iter().find(|file| engine::selects_state(file)) {
            Some(file) => bail!(
                "{} is committed, and it would decide which state the plan uses. Remove it from \
                 git, and set `workspace` or `backend-config` for the stack instead",
                code(file)
            ),
            None => Ok(()),
        }
    }
}

/// The git repository around `dir`. Without one it is the nearest directory with a configuration,
/// or else the working directory.
fn root_of(dir: Option<&Path>) -> Result<PathBuf> {
    let here = canonical_dir(Path::new("."))?;
    let dir = dir.map_or_else(|| Ok(here.clone()), canonical_dir)?;
    let outside_git = if dir.starts_with(&here) { &here } else { &dir };
    let configured = || {
        dir.ancestors().find(|dir| config::find(&Checkout(dir)).is_ok_and(|found| found.is_some()))
    };
    Ok(git::root_of(&dir).or_else(configured).unwrap_or(outside_git).to_owned())
}

/// Returns `None` for a path outside the root. Symbolic links inside the repository are not
/// followed, since a pull request can change them.
fn path_from_root(root: &Path, path: &Path) -> Result<Option<String>> {
    let absolute = PathBuf::from(paths::portable(&canonical_dir(Path::new("."))?.join(path)));
    let base = absolute
        .ancestors()
        .skip(1)
        .filter(|base| canonical_dir(base).is_ok_and(|base| base == root))
        .last();
    Ok(base.and_then(|base| absolute.strip_prefix(base).ok()).map(paths::portable))
}
