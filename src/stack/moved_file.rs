//! The file in a stack to which `plangate fix` adds `moved` blocks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::module::MAX_FILE_BYTES;
use crate::files;
use crate::paths::joined;

pub struct MovedFile {
    dir: String,
    name: &'static str,
    on_disk: PathBuf,
    /// `None` if there was no such file.
    original: Option<Vec<u8>>,
    blocks: Vec<String>,
}

impl MovedFile {
    pub fn open(root: &Path, dir: &str) -> Result<Self> {
        // OpenTofu ignores `moved.tf` if there is a `moved.tofu`.
        let name =
            if root.join(dir).join("moved.tofu").exists() { "moved.tofu" } else { "moved.tf" };
        let on_disk = root.join(dir).join(name);
        ensure!(
            !on_disk.is_symlink(),
            "{} is a link, so other stacks may share it. Add the blocks that `plangate plan` shows by hand",
            joined(dir, name)
        );
        let original =
            on_disk.exists().then(|| files::read(&on_disk, MAX_FILE_BYTES)).transpose()?;
        Ok(Self { dir: dir.to_owned(), name, on_disk, original, blocks: Vec::new() })
    }

    /// The path from the repository's root.
    pub fn path(&self) -> String {
        joined(&self.dir, self.name)
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Adds the blocks of a hint, each once. A blank line separates them.
    pub fn add(&mut self, hcl: &str) {
        for block in hcl.split("\n\n").map(|block| format!("{}\n", block.trim_end())) {
            if !self.blocks.contains(&block) {
                self.blocks.push(block);
            }
        }
    }

    /// Keeps every byte that the file had, and its line endings.
    pub fn write(&self) -> Result<()> {
        let original = self.original.as_deref().unwrap_or_default();
        let gap = match original.last() {
            None => "",
            Some(b'\n') => "\n",
            Some(_) => "\n\n",
        };
        let line_ending = if original.contains(&b'\r') { "\r\n" } else { "\n" };
        let added = (gap.to_owned() + &self.blocks.join("\n")).replace('\n', line_ending);
        self.put(&[original, added.as_bytes()].concat())
    }

    pub fn restore(&self) -> Result<()> {
        match &self.original {
            Some(original) => self.put(original),
            None => files::remove_if_present(&self.on_disk),
        }
    }

    fn put(&self, bytes: &[u8]) -> Result<()> {
        std::fs::write(&self.on_disk, bytes)
            .with_context(|| format!("cannot write {}", self.path()))
    }
}
