//! The directory that `plan` writes and other commands read: `report.json` and a bundle for each stack.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Bundle, Keys, WRONG_STACK, archive, file_stem};
use crate::files;
use crate::plan::MAX_BYTES;
use crate::report::Report;

pub(super) const REPORT: &str = "report.json";
pub(super) const SEALED: &str = "sealed";
const CLEAR: &str = "bundle";
/// The extension of the file that records how far the apply of a bundle got.
const RECEIPT: &str = "applied";

pub struct PlanDir(pub PathBuf);

impl PlanDir {
    /// Creates the directory, and removes the last run's report. With `every_stack`, it also
    /// removes all earlier bundles.
    pub fn prepare(&self, every_stack: bool) -> Result<()> {
        self.create()?;
        let bundles = if every_stack { self.bundle_paths()? } else { Vec::new() };
        bundles
            .iter()
            .chain([&self.report_path()])
            .try_for_each(|path| files::remove_if_present(path))
    }

    /// Creates the directory with private permissions, and makes git ignore the secrets in it.
    pub fn create(&self) -> Result<()> {
        let pattern = if self.0.is_dir() { "*.bundle" } else { "*" };
        files::create_private_dir(&self.0)?;
        let path = self.0.join(".gitignore");
        let old = if path.exists() { files::read_text(&path, files::MIB)? } else { String::new() };
        if old.lines().any(|line| line == "*" || line == pattern) {
            return Ok(());
        }
        let lines: Vec<_> = old.lines().chain([pattern, ""]).collect();
        files::write_private(&path, lines.join("\n").as_bytes())
    }

    pub fn report_path(&self) -> PathBuf {
        self.0.join(REPORT)
    }

    pub fn write_report(&self, json: &str) -> Result<()> {
        files::write_private(&self.report_path(), json.as_bytes())
    }

    /// Copies the report and the sealed bundles. An unsealed bundle has every secret of its plan in
    /// clear.
    pub fn copy_all_but_secrets(&self, to: &Path) -> Result<()> {
        files::create_private_dir(to)?;
        for path in self.bundles_ending_in(SEALED)?.into_iter().chain([self.report_path()]) {
            std::fs::copy(&path, to.join(path.file_name().unwrap_or_default()))
                .with_context(|| format!("cannot copy {} to {}", path.display(), to.display()))?;
        }
        Ok(())
    }

    pub fn remove_unsealed_bundles(&self) -> Result<()> {
        self.bundles_ending_in(CLEAR)?.iter().try_for_each(|path| files::remove_if_present(path))
    }

    fn bundles_ending_in(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let mut paths = self.bundle_paths()?;
        paths.retain(|path| path.extension().is_some_and(|own| own == extension));
        Ok(paths)
    }

    /// The reports in this directory and below it, as downloading several artifacts lays them out.
    pub fn reports(&self) -> Result<Vec<Report>> {
        let mut walk = ignore::WalkBuilder::new(&self.0);
        walk.standard_filters(false).max_depth(Some(3)).sort_by_file_name(Ord::cmp);
        let mut reports = Vec::new();
        for entry in self.0.exists().then(|| walk.build()).into_iter().flatten() {
            let entry = entry.with_context(|| format!("cannot list {}", self.0.display()))?;
            if entry.file_name() == REPORT {
                let report = Report::parse(&files::read_text(entry.path(), MAX_BYTES)?);
                reports.push(
                    report.with_context(|| format!("cannot use {}", entry.path().display()))?,
                );
            }
        }
        Ok(reports)
    }

    pub fn remove_bundle(&self, stack: &str) -> Result<()> {
        [SEALED, CLEAR, RECEIPT]
            .iter()
            .try_for_each(|extension| files::remove_if_present(&self.path(stack, extension)))
    }

    pub fn write_bundle(&self, bundle: &Bundle, keys: &Keys) -> Result<()> {
        files::write_private(
            &self.path(&bundle.manifest.stack, if keys.is_set() { SEALED } else { CLEAR }),
            &bundle.to_bytes(keys)?,
        )
    }

    /// The bundle that [`Self::write_bundle`] has written with the same keys.
    pub fn bundle(&self, stack: &str, keys: &Keys) -> Result<Bundle> {
        let path = self.path(stack, if keys.is_set() { SEALED } else { CLEAR });
        Bundle::from_bytes(&files::read(&path, MAX_BYTES)?, keys)
    }

    /// Every bundle, by its stack's name.
    pub fn bundles(&self, keys: &Keys) -> Result<BTreeMap<String, Bundle>> {
        let open = |path: &PathBuf| {
            let bundle = Bundle::from_bytes(&files::read(path, MAX_BYTES)?, keys)?;
            let stack = bundle.manifest.stack.clone();
            ensure!(path.file_stem().is_some_and(|stem| *stem == *file_stem(&stack)), WRONG_STACK);
            Ok((stack, bundle))
        };
        let cannot_use = |path: &PathBuf| format!("cannot use the bundle {}", path.display());
        self.bundle_paths()?
            .iter()
            .map(|path| open(path).with_context(|| cannot_use(path)))
            .collect()
    }

    pub fn receipt(&self, stack: &str) -> Result<Option<String>> {
        let path = self.path(stack, RECEIPT);
        path.exists().then(|| files::read_text(&path, files::MIB)).transpose()
    }

    pub fn write_receipt(&self, stack: &str, text: &str) -> Result<()> {
        files::write_private(&self.path(stack, RECEIPT), text.as_bytes())
    }

    /// Seals a state that the engine could not store, under a name that does not overwrite an
    /// earlier state.
    pub fn keep_state(&self, stack: &str, state: &[u8], keys: &Keys) -> Result<PathBuf> {
        self.create()?;
        let path =
            self.path(stack, &format!("{:.8}.tfstate.{SEALED}", crate::digest::of_bytes(state)));
        let zip = archive::pack([("errored.tfstate".to_owned(), state)])?;
        files::write_private(&path, &keys.seal(&zip)?)?;
        Ok(path)
    }

    /// Lists only files that are named like a bundle, since `--out` may be a directory with other
    /// files.
    fn bundle_paths(&self) -> Result<Vec<PathBuf>> {
        let is_ours = |path: &PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let hash = stem.rsplit('-').next().unwrap_or_default();
            path.extension().is_some_and(|extension| extension == SEALED || extension == CLEAR)
                && hash.len() == 12
                && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let paths = files::names_in(&self.0)?.into_iter().map(|name| self.0.join(name));
        let mut paths: Vec<_> = paths.filter(is_ours).collect();
        paths.sort();
        Ok(paths)
    }

    fn path(&self, stack: &str, extension: &str) -> PathBuf {
        self.0.join(format!("{}.{extension}", file_stem(stack)))
    }
}

/// Writes what a sealed file holds into a new directory, and returns the paths.
pub fn unseal(file: &Path, into: &PlanDir, keys: &Keys) -> Result<Vec<PathBuf>> {
    let members = keys.open(&files::read(file, MAX_BYTES)?).and_then(|zip| archive::unpack(&zip));
    let members = members.with_context(|| format!("cannot open {}", file.display()))?;
    ensure!(
        !into.0.exists(),
        "{} exists; remove it, or name a new directory with `--out`",
        into.0.display()
    );
    into.create()?;
    members
        .iter()
        .map(|(name, content)| {
            files::write_inside(&into.0, name, content).map(|()| into.0.join(name))
        })
        .collect()
}
