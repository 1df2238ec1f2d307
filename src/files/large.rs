//! Reads a large plan into huge pages. With ordinary ones, faults take a tenth of a `check`'s time.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::MmapMut;

use super::MIB;

const HUGE_PAGE: u64 = 2 * MIB;

pub type Bytes = Box<dyn Deref<Target = [u8]>>;

pub fn read(path: &Path, limit: u64) -> Result<Bytes> {
    let size = path.metadata().map_or(0, |about| about.len());
    if !(HUGE_PAGE..=limit).contains(&size) {
        return Ok(Box::new(super::read(path, limit)?));
    }
    let read = || {
        let mut memory = MmapMut::map_anon(usize::try_from(size)?)?;
        // Only advice: a kernel may have none.
        #[cfg(target_os = "linux")]
        drop(memory.advise(memmap2::Advice::HugePage));
        File::open(path)?.read_exact(&mut memory)?;
        anyhow::Ok(memory)
    };
    Ok(Box::new(read().with_context(|| format!("cannot read {}", path.display()))?))
}
