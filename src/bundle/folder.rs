//! The folder that `plan` writes and other commands read: `report.json` and a bundle for each stack.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Bundle;
use crate::plan::MAX_BYTES;
use crate::report::Report;
use crate::{digest, files};

const REPORT: &str = "report.json";
const EXTENSION: &str = "bundle";

pub struct Folder(pub PathBuf);

impl Folder {
    /// Makes the folder, private if it is new, and removes the last run's report. A plan of
    /// `every_stack` leaves no earlier bundle either.
    pub fn prepare(&self, every_stack: bool) -> Result<()> {
        let is_new = !self.0.is_dir();
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.0);
        created.with_context(|| format!("cannot create {}; check `--out`", self.0.display()))?;
        self.keep_from_git(if is_new { "*" } else { "*.bundle" })?;
        let bundles = if every_stack { self.bundle_paths() } else { Vec::new() };
        bundles
            .iter()
            .chain([&self.report_path()])
            .try_for_each(|path| files::remove_if_present(path))
    }

    fn keep_from_git(&self, pattern: &str) -> Result<()> {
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

    /// The reports in this folder and below it, as downloading several artifacts lays them out.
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
        files::remove_if_present(&self.bundle_path(stack))
    }

    pub fn write_bundle(&self, bundle: &Bundle) -> Result<()> {
        files::write_private(&self.bundle_path(&bundle.manifest.stack), &bundle.to_bytes()?)
    }

    pub fn bundle(&self, stack: &str) -> Result<Bundle> {
        let path = self.bundle_path(stack);
        ensure!(
            path.exists(),
            "{} has no saved plan for this stack; run `plangate plan`",
            self.0.display()
        );
        let bundle = open(&path)?;
        ensure!(
            bundle.manifest.stack == stack,
            "{} is another stack's bundle; plan again",
            path.display()
        );
        Ok(bundle)
    }

    /// Every bundle, by file name.
    pub fn bundles(&self) -> Result<Vec<Bundle>> {
        self.bundle_paths().iter().map(|path| open(path)).collect()
    }

    /// Only files named as [`Self::bundle_path`] names them: `--out` may be a folder with other files.
    fn bundle_paths(&self) -> Vec<PathBuf> {
        let is_ours = |path: &PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let hash = stem.rsplit('-').next().unwrap_or_default();
            path.extension().is_some_and(|extension| extension == EXTENSION)
                && hash.len() == 12
                && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_ours).collect();
        paths.sort();
        paths
    }

    /// Readable, safe on any file system, and different for `a/b` and `a-b`.
    fn bundle_path(&self, stack: &str) -> PathBuf {
        let words =
            stack.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let slug = words.collect::<Vec<_>>().join("-");
        let slug = if slug.is_empty() { "stack" } else { &slug };
        self.0.join(format!("{slug:.60}-{:.12}.{EXTENSION}", digest::of_parts([stack])))
    }
}

/// The reports in an artifact. Nothing is written to disk.
pub fn reports_in_zip(bytes: &[u8]) -> Result<Vec<Report>> {
    let read = || {
        let mut archive = zip::ZipArchive::new(std::io::Cursor::new(bytes))?;
        let report = files::read_from(archive.by_name(REPORT)?, 0, MAX_BYTES)?;
        Report::parse(&files::decode(&report)?)
    };
    Ok(vec![read().context("cannot read the report in the plan run's artifact")?])
}

fn open(path: &Path) -> Result<Bundle> {
    Bundle::from_bytes(&files::read(path, MAX_BYTES)?)
        .with_context(|| format!("cannot use the bundle {}; plan again", path.display()))
}
