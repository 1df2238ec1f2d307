//! Reads a zip file in memory, and refuses one that is too large before it unpacks anything.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};

/// The content of each file, by name.
pub type Members = BTreeMap<String, Vec<u8>>;

#[derive(Debug, thiserror::Error)]
#[error("it expands past the limit of {} MiB", .0 >> 20)]
pub struct TooLarge(u64);

/// Unpacks the files that are `wanted`. Together they may have at most `limit` bytes.
pub fn members(zip: &[u8], limit: u64, wanted: impl Fn(&str) -> bool) -> Result<Members> {
    const DAMAGED: &str = "it is damaged";
    let mut archive = zip::ZipArchive::new(Cursor::new(zip)).context(DAMAGED)?;
    let (mut chosen, mut total) = (Vec::new(), 0_u64);
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).context(DAMAGED)?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        if !file.is_dir() && wanted(&name) {
            total = total.saturating_add(file.size());
            ensure!(total <= limit, TooLarge(limit));
            chosen.push((index, name, file.size()));
        }
    }
    let read = |(index, name, size): (usize, String, u64)| {
        let mut content = Vec::new();
        let file = archive.by_index(index).context(DAMAGED)?;
        file.take(size + 1).read_to_end(&mut content).context(DAMAGED)?;
        ensure!(content.len() as u64 == size, DAMAGED);
        Ok((name, content))
    };
    chosen.into_iter().map(read).collect()
}
