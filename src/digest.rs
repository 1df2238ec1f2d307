//! SHA-256 digests as hexadecimal text.

use sha2::{Digest as _, Sha256};

pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A 128-bit digest of a list of texts. Each is framed by its length, so no two lists collide by
/// moving a boundary.
pub struct Parts {
    hash: Sha256,
    /// Most parts are a few bytes long, and hashing them in batches is faster.
    batch: Vec<u8>,
}

const BATCH_BYTES: usize = 512;

impl Default for Parts {
    fn default() -> Self {
        Self { hash: Sha256::new(), batch: Vec::with_capacity(2 * BATCH_BYTES) }
    }
}

impl Parts {
    pub fn add(&mut self, part: &str) {
        self.batch.extend_from_slice(&(part.len() as u64).to_le_bytes());
        self.batch.extend_from_slice(part.as_bytes());
        if self.batch.len() >= BATCH_BYTES {
            self.hash.update(&self.batch);
            self.batch.clear();
        }
    }

    pub fn finish(self) -> String {
        let digest = self.hash.chain_update(self.batch).finalize();
        format!("{:032x}", u128::from_be_bytes(std::array::from_fn(|at| digest[at])))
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
    }

    #[test]
    fn it_is_the_start_of_the_digest_of_the_framed_parts() {
        for count in 0..300 {
            let framed = b"\x02\0\0\0\0\0\0\0ab".repeat(count);
            assert_eq!(of_parts(vec!["ab"; count]), of_bytes(&framed)[..32]);
        }
    }
}
