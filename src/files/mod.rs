//! Reading and writing files: bounded reads, text as people save it, and private atomic writes.

use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub const MIB: u64 = 1 << 20;

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        within(size, limit)?;
        read_from(file, size, limit)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Returns an empty list if there is no such directory.
pub fn names_in(dir: &Path) -> Result<Vec<String>> {
    if !dir.is_dir() {
        return Ok(Vec::new());
    }
    let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let names = std::fs::read_dir(dir).and_then(|all| all.map(|one| one.map(name)).collect());
    names.with_context(|| format!("cannot list {}", dir.display()))
}

/// Resolves symbolic links. On Windows, the result is in the form that other programs accept.
pub fn canonical_dir(dir: &Path) -> Result<PathBuf> {
    let found = dunce::canonicalize(dir)
        .with_context(|| format!("cannot open the directory {}", dir.display()))?;
    ensure!(found.is_dir(), "{} is a file; give the stack's directory", dir.display());
    Ok(found)
}

pub fn read_stdin(limit: u64) -> Result<Vec<u8>> {
    read_from(std::io::stdin().lock(), 0, limit).context("cannot read standard input")
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read(path, limit)?;
    let text = decode(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.into_owned())
}

/// Accepts UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not UTF-8 text; save it as UTF-8");
    Ok(text)
}

pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn into_text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).ok().context("the engine printed something that is not UTF-8 text")
}

/// Whether a path with `/` stays below any directory that it is joined to, and out of `.git`.
pub fn stays_inside(path: &str) -> bool {
    let is_plain = |step| {
        matches!(step, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"))
            || step == Component::CurDir
    };
    !path.contains('\\') && Path::new(path).components().all(is_plain)
}

/// Writes a private file below `dir`.
pub fn write_inside(dir: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    let file = inside(dir, path)?;
    file.parent().map(create_private_dir).transpose()?;
    write_private(&file, bytes)
}

/// Writes an ordinary file below `dir`, whole or not at all. Returns false if the path exists
/// already.
pub fn create_inside(dir: &Path, path: &str, text: &str) -> Result<bool> {
    let file = inside(dir, path)?;
    let create = || {
        file.parent().map(std::fs::create_dir_all).transpose()?;
        match File::create_new(&file) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            opened => opened?
                .write_all(text.as_bytes())
                .map(|()| true)
                .inspect_err(|_| drop(std::fs::remove_file(&file))),
        }
    };
    create().with_context(|| format!("cannot write {}", file.display()))
}

/// Joins `path` to `dir`, and fails if it leads outside or through a symbolic link.
fn inside(dir: &Path, path: &str) -> Result<PathBuf> {
    let file = dir.join(path);
    let has_link = file.ancestors().skip(1).take_while(|step| *step != dir).any(Path::is_symlink);
    ensure!(stays_inside(path) && !has_link, "{path} leads outside {}", dir.display());
    Ok(file)
}

pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .with_context(|| format!("cannot create the directory {}", path.display()))
}

/// Writes a file that only its owner can read. A reader sees all of it or none.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// A new directory that only its owner can enter, removed when dropped.
pub fn private_scratch() -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("plangate-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().context("cannot create a temporary directory; check TMPDIR")
}

fn read_from(source: impl Read, expected: u64, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected.min(limit))? + 1)?;
    source.take(limit + 1).read_to_end(&mut bytes)?;
    within(bytes.len() as u64, limit)?;
    Ok(bytes)
}

fn within(size: u64, limit: u64) -> Result<()> {
    ensure!(size <= limit, "it is larger than the limit of {} MiB", limit / MIB);
    Ok(())
}
