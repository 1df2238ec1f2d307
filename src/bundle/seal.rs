//! Encrypts and authenticates a file under `PLANGATE_KEY`. `docs/formats.md` has the format.

use anyhow::{Context, Result, anyhow, ensure};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use hkdf::Hkdf;
use sha2::Sha256;

const MAGIC: &[u8] = b"plangate sealed ";
const VERSION: &[u8] = b"1\n";
const SALT_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;
const HEADER_BYTES: usize = MAGIC.len() + VERSION.len() + SALT_BYTES + NONCE_BYTES;
const PURPOSE: &[u8] = b"plangate seal 1";

/// The first key encrypts, and any of the keys can decrypt. The list is empty if no key is set.
pub struct Keys(Vec<[u8; 32]>);

pub fn is_sealed(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(bytes)
}

fn cipher(key: &[u8], salt: &[u8]) -> Result<XChaCha20Poly1305> {
    let mut derived = [0; 32];
    Hkdf::<Sha256>::new(Some(salt), key)
        .expand(PURPOSE, &mut derived)
        .map_err(|_| anyhow!("cannot derive a key"))?;
    Ok(XChaCha20Poly1305::new(&derived.into()))
}

impl Keys {
    pub fn generate() -> Result<String> {
        Ok(hex::encode(random::<32>()?))
    }

    pub fn from_environment() -> Result<Self> {
        Self::parse(&std::env::var_os("PLANGATE_KEY").unwrap_or_default().to_string_lossy())
    }

    /// A passphrase is refused: HKDF does nothing to slow down guessing.
    pub fn parse(text: &str) -> Result<Self> {
        let written = text
            .split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace())
            .filter(|key| !key.is_empty());
        let keys = written.map(|key| hex::decode(key).ok()?.try_into().ok()).collect::<Option<_>>();
        keys.map(Self).context("PLANGATE_KEY must be one or more keys from `plangate keygen`, with commas between them")
    }

    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn seal(&self, clear: &[u8]) -> Result<Vec<u8>> {
        let key = self.0.first().context("PLANGATE_KEY is not set")?;
        let (salt, nonce) = (random::<SALT_BYTES>()?, random::<NONCE_BYTES>()?);
        let header = [MAGIC, VERSION, &salt, &nonce].concat();
        let sealed =
            cipher(key, &salt)?.encrypt(&nonce.into(), Payload { msg: clear, aad: &header });
        Ok([header, sealed.map_err(|_| anyhow!("cannot seal it"))?].concat())
    }

    pub fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        ensure!(
            is_sealed(sealed),
            "it is not sealed, or is damaged; with PLANGATE_KEY set, only a sealed file is trusted"
        );
        ensure!(self.is_set(), "it is sealed; set PLANGATE_KEY to the key that sealed it");
        let (header, body) = sealed.split_at_checked(HEADER_BYTES).context("it is truncated")?;
        let rest = header[MAGIC.len()..]
            .strip_prefix(VERSION)
            .context("it is damaged, or has a format that needs a newer plangate")?;
        let (salt, nonce) = rest.split_at(SALT_BYTES);
        let nonce = XNonce::try_from(nonce)?;
        let opened = self.0.iter().find_map(|key| {
            cipher(key, salt).ok()?.decrypt(&nonce, Payload { msg: body, aad: header }).ok()
        });
        opened.context(
            "no key in PLANGATE_KEY can decrypt it: the key is wrong, or the file was changed",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_opens_as_it_was_sealed_or_not_at_all(clear: Vec<u8>, at: prop::sample::Index, bit in 0..8) {
            let [old, new] = ["11", "22"].map(|byte| byte.repeat(32));
            let mut sealed = Keys::parse(&old).unwrap().seal(&clear).unwrap();
            let rotated = Keys::parse(&format!("{new}, {old}\r\n")).unwrap();
            prop_assert_eq!(&rotated.open(&sealed).unwrap(), &clear);
            prop_assert!(Keys::parse(&new).unwrap().open(&sealed).is_err());
            prop_assert!(Keys::parse(&old).unwrap().open(&rotated.seal(&clear).unwrap()).is_err());
            prop_assert!(rotated.open(&sealed[..at.index(sealed.len())]).is_err());
            *at.get_mut(&mut sealed) ^= 1_u8 << bit;
            prop_assert!(rotated.open(&sealed).is_err());
        }
    }
}
