//! Zip files, held in memory: bundles, rescued states and GitHub's artifacts.

use std::io::{Cursor, Write};

use anyhow::{Result, ensure};
use zip::write::SimpleFileOptions;

use crate::files;
use crate::plan::MAX_BYTES;
use crate::unzip::{self, Members};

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

/// Each name is a path that stays below any directory that it is joined to.
pub fn unpack(bytes: &[u8]) -> Result<Members> {
    let members = unzip::members(bytes, MAX_BYTES, |_| true)?;
    ensure!(
        members.keys().all(|name| files::stays_inside(name)),
        "it has a file whose name leads outside its directory"
    );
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
