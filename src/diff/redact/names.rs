//! Recognises a credential by its name.

/// A name that ends in one of these holds a secret, in the environment and in a backend's settings.
const SECRET_ENDINGS: [&str; 15] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIALS",
    "ACCESS_KEY",
    "SECRET_KEY",
    "API_KEY",
    "PRIVATE_KEY",
    "CUSTOMER_KEY",
    "ENCRYPTION_KEY",
    "PLANGATE_KEY",
    "CONNECTION_STRING",
    "CONN_STR",
];

/// A shorter value under such a name is more likely a switch than a secret.
const SHORTEST_GUESS: usize = 8;

pub fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    value.len() >= SHORTEST_GUESS
        && (name.starts_with("TF_TOKEN_")
            || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}
