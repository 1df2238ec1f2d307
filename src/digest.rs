//! SHA-256 digests as hexadecimal text.

use sha2::{Digest as _, Sha256};

pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A 128-bit digest of a list of texts. Each is framed by its length, so no two lists collide by
/// moving a boundary.
#[derive(Default)]
pub struct Parts(Sha256);

impl Parts {
    pub fn add(&mut self, part: &str) {
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub fn finish(self) -> String {
        hex::encode(&self.0.finalize()[..16])
    }
}

pub fn of_parts<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut all = Parts::default();
    parts.into_iter().for_each(|part| all.add(part.as_ref()));
    all.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_boundary_changes_the_digest() {
        assert_ne!(of_parts(["ab", "c"]), of_parts(["a", "bc"]));
        assert_eq!(of_parts(["ab", "c"]).len(), 32);
    }
}
