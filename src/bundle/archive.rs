//! Zip files, held in memory: bundles, rescued states and GitHub's artifacts.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use anyhow::{Context, Result, ensure};
use zip::write::SimpleFileOptions;

use crate::files;
use crate::plan::MAX_BYTES;

/// By name. Each name is a path that stays below any folder that it is joined to.
pub type Members = BTreeMap<String, Vec<u8>>;

pub fn pack<'m>(members: impl IntoIterator<Item = (String, &'m [u8])>) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut size = 0;
    for (name, content) in members {
        size += content.len() as u64;
        ensure!(
            size <= MAX_BYTES,
            "with {name} the bundle is larger than the limit of {} MiB",
            MAX_BYTES >> 20
        );
        archive.start_file(name, SimpleFileOptions::default().unix_permissions(0o600))?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}

pub fn unpack(bytes: &[u8]) -> Result<Members> {
    let mut archive =
        zip::ZipArchive::new(Cursor::new(bytes)).context("it is damaged; plan again")?;
    let (mut members, mut room) = (Members::new(), MAX_BYTES);
    for index in 0..archive.len() {
        let file = archive.by_index(index).context("it is damaged")?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        if file.is_dir() {
            continue;
        }
        ensure!(files::stays_inside(&name), "it has a file whose name leads outside its folder");
        ensure!(file.size() <= room, "it expands past the limit of {} MiB", MAX_BYTES >> 20);
        let content = files::read_from(file, 0, room).context("it is damaged")?;
        room -= content.len() as u64;
        members.insert(name, content);
    }
    Ok(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_outside() {
        let opens = |name: &str| unpack(&pack([(name.to_owned(), &b"x"[..])]).unwrap()).is_ok();
        assert!(opens("files/build/a.zip"));
        for name in [
            "../a",
            "files/../../a",
            "/etc/a",
            "a\\..\\..\\b",
            "files/.git/hooks/post-checkout",
            "files/.GIT/config",
        ] {
            assert!(!opens(name), "{name}");
        }
    }
}
